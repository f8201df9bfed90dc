package axil;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import onnx.Onnx;
import org.junit.jupiter.api.function.Executable;
import org.nd4j.shade.protobuf.TextFormat;

/** Models and recordings for the tests. */
final class Fixtures {
  static final Path SHAPES = Path.of("../examples/shapes/model.onnx");

  private Fixtures() {}

  /** An ONNX model with this graph, which is in protobuf's text format. */
  static byte[] onnx(String... graph) {
    String text =
        "ir_version: 8 opset_import {version: 17} opset_import {domain: 'ai.onnx.ml' version: 3}"
            + "metadata_props {key: 'licence' value: 'frei für alle'} graph {" + String.join(" ", graph) + "}";
    try {
      return TextFormat.parse(text, Onnx.ModelProto.class).toByteArray();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** `type` is ONNX's number for it. */
  static String input(String name, int type, Object... sizes) {
    StringBuilder shape = new StringBuilder();
    for (Object size : sizes) {
      shape.append(size instanceof String ? "dim {dim_param: '" + size + "'}" : "dim {dim_value: " + size + "}");
    }
    return "input {name: '" + name + "' type {tensor_type {elem_type: " + type + " shape {" + shape + "}}}}";
  }

  static String output(String name) {
    return "output {name: '" + name + "'}";
  }

  /** The names are separated by spaces. */
  static String node(String op, String inputs, String outputs, String... more) {
    String edges = inputs.replaceAll("(\\S+)", "input: '$1'") + outputs.replaceAll("(\\S+)", " output: '$1'");
    return "node {op_type: '" + op + "' " + edges + " " + String.join(" ", more) + "}";
  }

  /** A file that real ND4J has written for the tests of the library. */
  static byte[] recordedByNd4j(String name) throws IOException, InterruptedException {
    Process tar = new ProcessBuilder("tar", "-xOf", "../tests/python/nd4j_reference/recorded.tar.xz", name).start();
    byte[] content = tar.getInputStream().readAllBytes();
    assertEquals(0, tar.waitFor(), name);
    return content;
  }

  static Tensor npy(byte[] content) throws IOException {
    Path file = Files.write(Files.createTempFile("array", ".npy"), content);
    try {
      return NDArray.load(file.toString()).get("0").asTensor();
    } finally {
      Files.delete(file);
    }
  }

  static AxilException assertRefused(String cause, Executable call) {
    AxilException refusal = assertThrows(AxilException.class, call);
    assertTrue(refusal.getMessage().contains(cause), refusal.getMessage());
    return refusal;
  }
}
