package axil;

import static axil.CApi.*;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;
import java.util.function.LongUnaryOperator;
import java.util.function.ToLongFunction;

/** Keeps alive the native memory that some calls into C use, even if another thread closes it. */
final class Call implements AutoCloseable {
  private final List<Runnable> releases = new ArrayList<>();

  long use(Handle handle) {
    Handle.Share share = handle.acquire();
    releases.add(share::release);
    return share.address;
  }

  /** Null stays null. */
  long use(Tensor tensor) {
    return tensor == null ? 0 : use(tensor.handle);
  }

  long[] use(Collection<Tensor> tensors) {
    return each(tensors, this::use);
  }

  /** Frees `address` when the call ends. */
  long own(long address, LongConsumer free) {
    releases.add(() -> free.accept(address));
    return address;
  }

  /** The address of a copy, which a zero follows. */
  long copy(byte[] bytes) {
    long address = own(Native.malloc(bytes.length + 1L), Native::free);
    if (address == 0) {
      throw new AxilException(AxilException.Kind.MEMORY_LIMIT, "out of memory");
    }
    Pointer memory = new Pointer(address);
    memory.write(0, bytes, 0, bytes.length);
    memory.setByte(bytes.length, (byte) 0);
    return address;
  }

  long text(String text) {
    if (text.indexOf(0) >= 0) {
      throw new AxilException("a name or path cannot hold the character NUL: \"" + text.replace("\0", "\\0") + "\"");
    }
    return copy(text.getBytes(UTF_8));
  }

  long path(Path path) {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      throw new AxilException(path.toUri() + " is not a file of the operating system; pass its bytes, or a copy");
    }
    return text(path.toString());
  }

  long[] texts(Collection<String> texts) {
    return each(texts, this::text);
  }

  @Override
  public void close() {
    releases.forEach(Runnable::run);
  }

  static <T> long[] each(Collection<T> items, ToLongFunction<T> convert) {
    long[] converted = new long[items.size()];
    int next = 0;
    for (T item : items) {
      converted[next++] = convert.applyAsLong(item);
    }
    return converted;
  }

  static int flag(boolean isSet) {
    return isSet ? 1 : 0;
  }

  static void check(long error) {
    if (error != 0) {
      String message = axil_error_message(error);
      int kind = axil_error_kind(error);
      axil_error_free(error);
      if (kind == ERROR_CANCELLED) {
        throw new CancellationException(message);
      }
      throw new AxilException(AxilException.Kind.withCode(kind), message);
    }
  }

  /** What a function leaves in its last argument. */
  static long result(ToLongFunction<long[]> function) {
    long[] result = new long[1];
    check(function.applyAsLong(result));
    return result[0];
  }

  /** The same for an axil_bytes. */
  static byte[] bytes(ToLongFunction<long[]> function) {
    return StructReader.take(result(function), CApi::axil_bytes_free, StructReader::bytes);
  }

  static String textAt(long address) {
    return new Pointer(address).getString(0, "UTF-8");
  }

  /** Reads what lies at the addresses that a function gives for 0, 1, 2 and so on, until it gives null. */
  static <T> List<T> untilNull(LongUnaryOperator addressOf, LongFunction<T> read) {
    List<T> items = new ArrayList<>();
    for (long address = addressOf.applyAsLong(0); address != 0; address = addressOf.applyAsLong(items.size())) {
      items.add(read.apply(address));
    }
    return List.copyOf(items);
  }
}
