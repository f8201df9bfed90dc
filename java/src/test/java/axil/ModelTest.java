package axil;

import static axil.Fixtures.*;
import static org.junit.jupiter.api.Assertions.*;

import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ModelTest {
  static final byte[] SUM_OF_RELU =
      onnx(
          input("a", 1, "N", 2), input("b", 1, 2),
          node("Relu", "a", "positive"), node("Add", "positive b", "sum"), output("sum"));

  /** Squares x again and again. */
  static final byte[] ENDLESS =
      onnx(
          input("count", 7), input("go", 9), input("x", 1, 2, 2),
          node("Loop", "count go x", "y", "attribute {name: 'body' type: GRAPH g {", input("i", 7), input("on", 9),
              input("z", 1, 2, 2), node("MatMul", "z z", "next"), node("Identity", "on", "still"), output("still"),
              output("next"), "}}"),
          output("y"));

  static Map<String, Tensor> turns(long count) {
    return Map.of(
        "count", Tensor.of(new long[] {count}), "go", Tensor.of(new boolean[] {true}),
        "x", Tensor.of(new float[] {1, 1, 0, 1}, 2, 2));
  }

  @Test
  void runsByPositionOrByName() {
    try (Model model = Model.load(SUM_OF_RELU);
        Tensor a = Tensor.of(new float[] {1, -2, -3, 4}, 2, 2);
        Tensor b = Tensor.of(new float[] {10, 20}, 2);
        Tensors outputs = model.run(a, b)) {
      assertEquals("Model [a: float32[N,2], b: float32[2]] -> [sum: float32[N,2]]", model.toString());
      assertEquals(Map.of("licence", "frei für alle"), model.metadata());
      assertArrayEquals(new float[] {11, 20, 10, 24}, outputs.get("sum").toFloatArray());
      assertArrayEquals(new long[] {2, 2}, model.run(Map.of("b", b, "a", a)).get(0).shape());

      assertRefused("got 1 tensors", () -> model.run(a));
      assertEquals(AxilException.Kind.INPUT, assertRefused("\"b\" is missing", () -> model.run(Map.of("a", a))).kind());
      assertRefused("is a float[], but must be a Tensor", () -> model.run(Map.of("a", new float[2])));
      assertRefused("among [sum]", () -> outputs.get("total"));
    }
  }

  @Test
  void seesWhatIsWrittenToAWrappedBuffer() {
    FloatBuffer buffer = TensorTest.direct(8).asFloatBuffer();
    Tensor a = Tensor.wrap(buffer, 1, 2);
    Model model = Model.load(SUM_OF_RELU, new ReadOptions().outputs("positive", "a"));
    Tensor b = Tensor.zeros(DType.Float32, 2);
    Tensors first = model.run(a, b);
    buffer.put(1, 6);
    assertEquals(List.of("positive", "a"), first.names());
    assertArrayEquals(new float[] {0, 0}, first.get("a").toFloatArray());
    assertArrayEquals(new float[] {0, 6}, model.run(a, b).get("positive").toFloatArray());
  }

  @Test
  void takesAndGivesSequencesAndStrings() {
    String texts = "input {name: 'texts' type {sequence_type {elem_type {tensor_type {elem_type: 8}}}}}";
    Model model = Model.load(onnx(texts, input("last", 8), node("SequenceInsert", "texts last", "all"), output("all")));
    Tensor word = Tensor.of(new String[] {"größe"});
    assertTrue(model.inputs().get(0).isSequence());
    List<Tensor> all = model.run(Map.of("texts", List.of(Tensor.of(new String[] {"a"})), "last", word)).sequence("all");
    assertEquals(List.of("a", "größe"), List.of(all.get(0).toStringArray()[0], all.get(1).toStringArray()[0]));
    assertEquals(1, model.run(Map.of("texts", List.of(), "last", word)).sequence("all").size());
  }

  @Test
  void aClassifierHasTheKeysOfItsClasses() {
    String names = "domain: 'ai.onnx.ml' attribute {name: 'classlabels_strings' type: STRINGS strings: ['cat', 'dog']}";
    String numbers = "domain: 'ai.onnx.ml' attribute {name: 'classlabels_int64s' type: INTS ints: [7, 3]}";
    Model model =
        Model.load(onnx(
            input("x", 1, "N", 2), node("ZipMap", "x", "named", names), node("ZipMap", "x", "numbered", numbers),
            output("named"), output("numbered")));
    assertEquals(Optional.empty(), model.inputs().get(0).keys());
    assertEquals(Optional.of(List.of("cat", "dog")), model.outputs().get(0).keys());
    assertEquals(Optional.of(List.of(7L, 3L)), model.outputs().get(1).keys());
    assertArrayEquals(new float[] {1, 2}, model.run(Tensor.of(new float[] {1, 2}, 1, 2)).get("named").toFloatArray());
  }

  @Test
  void keepsToItsMemoryLimit() {
    Model model = Model.load(SUM_OF_RELU, new ReadOptions(), new CompileOptions().memoryLimit(10_000).threads(1));
    Tensor b = Tensor.zeros(DType.Float32, 2);
    assertEquals(1, model.threads());
    assertEquals(200, model.run(Tensor.zeros(DType.Float32, 100, 2), b).get(0).size());
    AxilException refusal = assertRefused("limit", () -> model.run(Tensor.zeros(DType.Float32, 10_000, 2), b));
    assertEquals(AxilException.Kind.MEMORY_LIMIT, refusal.kind());
  }

  @Test
  void stopsAtItsTimeoutOrWhenItsThreadIsInterrupted() {
    Model model = Model.load(ENDLESS);
    assertThrows(CancellationException.class, () -> model.run(turns(Long.MAX_VALUE), Duration.ofMillis(10)));

    CompletableFuture.delayedExecutor(20, TimeUnit.MILLISECONDS).execute(Thread.currentThread()::interrupt);
    assertThrows(CancellationException.class, () -> model.run(turns(Long.MAX_VALUE)));
    assertTrue(Thread.interrupted());
    assertArrayEquals(new float[] {1, 8, 0, 1}, model.run(turns(3), Duration.ofDays(1)).get(0).toFloatArray());
    assertThrows(CancellationException.class, () -> Model.load(ENDLESS, new ReadOptions().timeout(Duration.ZERO)));
  }

  @Test
  void runsSameDiffAsNd4jDoes() throws Exception {
    Graph graph = Graph.read(recordedByNd4j("training/model"), new ReadOptions().outputs("prediction"));
    Tensor features = npy(recordedByNd4j("training/in0.npy"));
    float[] want = npy(recordedByNd4j("training/out0.npy")).toFloatArray();
    assertArrayEquals(want, graph.compile().run(Map.of("features", features)).get(0).toFloatArray(), 1e-6f);
  }

  @Test
  void masksAPaddedBatchAsDl4jDoes() throws Exception {
    String recording = "masks/bidirectional_lstm_NCW/";
    byte[] file = recordedByNd4j(recording + "model");
    assertTrue(Graph.read(file).takesMasks());
    Model model = Model.load(file, new ReadOptions().masks(true));
    Tensors outputs = model.run(npy(recordedByNd4j(recording + "in0.npy")), npy(recordedByNd4j(recording + "in1.npy")));
    assertArrayEquals(npy(recordedByNd4j(recording + "out0.npy")).toFloatArray(), outputs.get(0).toFloatArray(), 1e-5f);
  }

  @Test
  void saysWhatItCannotLoad() {
    AxilException absent = assertRefused("absent.onnx", () -> Model.load(Path.of("absent.onnx")));
    assertEquals(AxilException.Kind.MODEL, absent.kind());
    assertThrows(AxilException.class, () -> Model.load(new byte[0]));
    assertRefused("NUL", () -> Model.load(SUM_OF_RELU, new ReadOptions().outputs("sum\0more")));
    Model closed = Model.load(SUM_OF_RELU);
    closed.close();
    assertThrows(IllegalStateException.class, () -> closed.run(Map.of()));
  }
}
