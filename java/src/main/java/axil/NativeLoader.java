package axil;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;

/** Loads the native library from the jar, or from where the property axil.library says. */
final class NativeLoader {
  private static final int RTLD_NOW = 2; // And not RTLD_GLOBAL: the bundled libraries are for Axil alone.
  private static final String PLATFORM =
      System.getProperty("os.name").toLowerCase(Locale.ROOT) + "-" + System.getProperty("os.arch");

  private NativeLoader() {}

  /** Gives the native methods of a class the functions of their names. */
  static void bind(Class<?> functions) {
    String chosen = System.getProperty("axil.library");
    try {
      Native.register(functions, chosen == null ? unpackAndOpen() : open(chosen));
    } catch (IOException e) {
      throw new UncheckedIOException("cannot unpack Axil's native library", e);
    }
  }

  private static NativeLibrary open(String path) {
    return NativeLibrary.getInstance(
        path, Map.of(Library.OPTION_STRING_ENCODING, "UTF-8", Library.OPTION_OPEN_FLAGS, RTLD_NOW));
  }

  private static NativeLibrary unpackAndOpen() throws IOException {
    String[] names;
    try (InputStream list = resource("libraries.txt")) {
      names = new String(list.readAllBytes(), UTF_8).split("\n");
    }
    Path parent = Path.of(System.getProperty("jna.tmpdir", System.getProperty("java.io.tmpdir")));
    Path folder = Files.createTempDirectory(Files.createDirectories(parent), "axil-").toAbsolutePath();
    try {
      for (String name : names) {
        try (InputStream content = resource(name)) {
          Files.copy(content, folder.resolve(name));
        }
      }
      return open(folder.resolve("libaxil.so").toString());
    } finally {
      // A library that is loaded no longer needs its file.
      for (String name : names) {
        Files.deleteIfExists(folder.resolve(name));
      }
      Files.delete(folder);
    }
  }

  private static InputStream resource(String name) {
    InputStream content = NativeLoader.class.getResourceAsStream(PLATFORM + "/" + name);
    if (content == null) {
      throw new UnsatisfiedLinkError(
          "this jar has no native library for " + PLATFORM + "; name one with -Daxil.library=PATH");
    }
    return content;
  }
}
