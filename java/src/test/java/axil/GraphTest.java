package axil;

import static axil.Fixtures.*;
import static org.junit.jupiter.api.Assertions.*;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Random;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GraphTest {
  /** Its kernel of 3 has a stride of 2. */
  static byte[] convolution(String weights) {
    return onnx(
        input("x", 1, "N", 1, "W"),
        "initializer {name: 'w' data_type: 1 dims: [1, 1, 3] float_data: [" + weights + "]}",
        node("Conv", "x w", "features", "name: 'stem' attribute {name: 'strides' type: INTS ints: [2]}"),
        node("Relu", "features", "y"), output("y"));
  }

  static final byte[] CONVOLUTION = convolution("1, 2, 3");

  @Test
  void shapesAreFormulas() {
    List<Dim> shape;
    try (Graph graph = Graph.read(CONVOLUTION)) {
      shape = graph.outputs().get(0).shape().orElseThrow();
      assertEquals(shape, graph.values().get("features").shape().orElseThrow());
      assertEquals(TensorType.of(DType.Float32, "N", 1, shape.get(2).toString()), graph.outputs().get(0).type());
    }
    Dim width = shape.get(2);
    assertEquals("N", shape.get(0).toString());
    assertTrue(width.toString().contains("//2"), width.toString());
    assertEquals(List.of("W"), width.symbols());
    assertEquals(4, width.evaluate(Map.of("W", 10)));
    assertEquals(width, width.substitute(Map.of("N", 2)));
    assertTrue(width.substitute(Map.of("W", 9L)).isConstant());
    assertEquals(1, shape.get(1).value());
    assertRefused("W", width::value);
    assertRefused("whole number", () -> width.evaluate(Map.of("W", 1.5)));
  }

  @Test
  void tellsWhatItNeedsAndCosts() {
    Graph graph = Graph.read(CONVOLUTION);
    Constraint constraint = graph.constraints().get(0);
    assertEquals("W >= 3", constraint.formula());
    assertTrue(constraint.cause().contains("\"stem\""), constraint.cause());
    assertEquals("ONNX, opset 17", graph.format());
    assertEquals(Map.of("licence", "frei für alle"), graph.metadata());
    assertEquals(3, graph.parameterCount());
    assertArrayEquals(new float[] {1, 2, 3}, graph.weights().get("w").toFloatArray());
    assertTrue(graph.flops().evaluate(Map.of("N", 1, "W", 9)) >= 4 * 3 * 2);
    assertTrue(graph.independentSamples());
    assertEquals(OptionalLong.empty(), graph.peakMemory(Map.of("N", 1)));
    assertTrue(graph.peakMemory(Map.of("N", 1, "W", 2001)).orElseThrow() >= 4000);
    assertRefused("stem", () -> graph.peakMemory(Map.of("N", 1, "W", 2)));
    graph.close();
    assertThrows(IllegalStateException.class, graph::inputs);
  }

  @Test
  void optionsReplaceWhatTheFileStates() {
    ReadOptions options = new ReadOptions().shape("x", "batch", 1, "samples").size("batch", 4).layout("x", "NCT");
    Value input = Graph.read(CONVOLUTION, options).inputs().get(0);
    assertEquals("x: float32[4,1,samples]", input.toString());
    assertEquals("NCT", input.layout());
    assertRefused("no input \"z\"", () -> Graph.read(CONVOLUTION, new ReadOptions().shape("z", 1)));
  }

  @Test
  void listsWhatItCannotRun() {
    Graph graph = Graph.read(onnx(input("x", 1, 2), node("Frobnicate", "x", "y"), output("y")));
    assertTrue(graph.unsupported().get(0).contains("Frobnicate"));
    assertEquals(AxilException.Kind.UNSUPPORTED, assertRefused("Frobnicate", graph::compile).kind());
  }

  @Test
  void convertsAndChecksTheResult(@TempDir Path folder) throws Exception {
    Graph graph = Graph.read(recordedByNd4j("dl4j/branching/model"));
    Path file = folder.resolve("converted.onnx");
    assertEquals(Optional.empty(), graph.save(file, new SaveOptions().opset(18)));
    assertEquals("ONNX, opset 18", Graph.read(file).format());
    assertTrue(graph.verify(Graph.read(Files.readAllBytes(file))).agree());
    assertTrue(graph.save(file, new SaveOptions().standard(true).check(true)).orElseThrow().agree());
    assertThrows(AxilException.class, () -> graph.save(folder.resolve("old.onnx"), new SaveOptions().opset(7)));
    assertFalse(Files.exists(folder.resolve("old.onnx")));
  }

  @Test
  void quantisesWithSamples(@TempDir Path folder) throws Exception {
    Random random = new Random(1);
    String weights = Arrays.toString(random.doubles(64 * 32, -1, 1).toArray());
    Graph graph = Graph.read(onnx(
        input("x", 1, "N", 64), "initializer {name: 'w' data_type: 1 dims: [64, 32] float_data: " + weights + "}",
        node("MatMul", "x w", "y"), output("y")));
    float[] batch = new float[32 * 64];
    for (int i = 0; i < batch.length; i++) {
      batch[i] = random.nextFloat();
    }
    QuantizeOptions options = new QuantizeOptions().samples(List.of(Map.of("x", Tensor.of(batch, 32, 64))));
    Path file = folder.resolve("small.onnx");
    assertRefused("nothing was written", () -> graph.quantize(file, DType.Int8, options.minCosine(1)));

    QuantizeReport report = graph.quantize(file, DType.Int8, options.minCosine(0.999));
    assertEquals(Files.size(file), report.bytesAfter());
    assertEquals(OptionalLong.empty(), report.bytesBefore());
    assertEquals(
        List.of(24L, 8L, 1L), List.of(report.calibrationSamples(), report.heldOutSamples(), report.narrowedLayers()));
    assertEquals(1, report.cosine().orElseThrow(), 1e-3);
    assertEquals(Map.of(), report.floatLayers());
    assertTrue(graph.quantize(file, DType.Int8, new QuantizeOptions()).notes().get(0).startsWith("Without samples"));
  }

  @Test
  void warnsOfFloat64ThatOnnxRuntimeCannotRun(@TempDir Path folder) {
    Graph graph =
        Graph.read(onnx(input("x", 11, 1, 1, 3), input("w", 11, 1, 1, 3), node("Conv", "x w", "y"), output("y")));
    Path file = folder.resolve("converted.onnx");
    List<String> warnings = new ArrayList<>();
    Logger logger = Logger.getLogger("axil");
    logger.setFilter(warning -> !warnings.add(warning.getMessage()));
    graph.save(file);
    graph.save(file, new SaveOptions().float32(true));
    logger.setFilter(null);
    assertEquals(1, warnings.size());
    assertTrue(warnings.get(0).contains("cannot run Conv in float64"), warnings.get(0));
    assertEquals(DType.Float32, Graph.read(file).outputs().get(0).dtype());
  }

  @Test
  void verifyFindsWhereTwoModelsPart() {
    Graph graph = Graph.read(CONVOLUTION);
    Graph other = Graph.read(convolution("1, 2, 4"));
    VerifyOptions ones = new VerifyOptions().inputs(Map.of("x", Tensor.of(new float[] {1, 1, 1}, 1, 1, 3)));
    assertTrue(graph.verify().agree());

    Verification found = graph.verify(other, ones);
    Verification.Comparison output = found.outputs().get(0);
    assertEquals(List.of(false, false, "y"), List.of(found.agree(), output.agrees(), output.name()));
    assertEquals(1.0 / 6, output.difference(), 0.03);
    assertEquals(1, output.cosine().orElseThrow(), 1e-9);
    assertTrue(found.tensors().stream().anyMatch(tensor -> tensor.name().equals("features") && !tensor.agrees()));
    assertEquals(List.of("\"x\" [1,1,3]"), found.samples());
    assertEquals(Optional.empty(), found.culprit());
    assertTrue(graph.verify(other, ones.tolerance(0.5)).agree());
  }
}
