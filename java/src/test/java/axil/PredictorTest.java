package axil;

import static axil.Fixtures.assertRefused;
import static axil.NDArrayTest.CPU;
import static axil.NDArrayTest.assertHolds;
import static org.junit.jupiter.api.Assertions.*;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PredictorTest {
  @TempDir Path folder;

  /** Writes the graph data -> flatten -> FullyConnected -> reshape, and returns its prefix. */
  String linear(int outputs, String shape) throws IOException {
    String graph =
        "{'nodes': [{'op': 'null', 'name': 'data', 'inputs': []}, {'op': 'null', 'name': 'fc_weight', 'inputs': []},"
            + "{'op': 'null', 'name': 'fc_bias', 'inputs': []}, {'op': 'FullyConnected', 'name': 'fc',"
            + "'attrs': {'num_hidden': '%d'}, 'inputs': [[0, 0, 0], [1, 0, 0], [2, 0, 0]]},"
            + "{'op': 'Reshape', 'name': 'y', 'attrs': {'shape': '%s'}, 'inputs': [[3, 0, 0]]}], 'heads': [[4, 0, 0]]}";
    Files.writeString(folder.resolve("net-symbol.json"), String.format(graph, outputs, shape).replace('\'', '"'));
    return folder.resolve("net").toString();
  }

  void saveWeights(int epoch, float[] weight, float... bias) {
    NDArray.save(
        folder.resolve("net-000" + epoch + ".params").toString(),
        Map.of(
            "arg:fc_weight", new NDArray(weight, new Shape(bias.length, weight.length / bias.length), CPU),
            "arg:fc_bias", new NDArray(bias, new Shape(bias.length), CPU)));
  }

  Predictor twoEpochs(DataDesc input, int epoch) throws IOException {
    saveWeights(0, new float[] {1, 2, 3, 4}, 10, 20);
    saveWeights(2, new float[] {1, 2, 3, 4}, 0, 0);
    return new Predictor(linear(2, "(0, 2)"), List.of(input), List.of(CPU.withThreads(1)), epoch);
  }

  @Test
  void interruptingTheThreadCancelsItsRun() throws IOException {
    try (Predictor predictor = twoEpochs(new DataDesc("data", new Shape(1, 2), DType.Float32(), "NC"), 0)) {
      Thread.currentThread().interrupt();
      assertThrows(CancellationException.class, () -> predictor.predict(new float[][] {{1, 1}}));
      assertTrue(Thread.interrupted());
      assertArrayEquals(new float[] {13, 27}, predictor.predict(new float[][] {{1, 1}})[0]);
    }
  }

  @Test
  void takesTheEpochAndAnyBatch() throws IOException {
    DataDesc input = new DataDesc("data", new Shape(1, 2), DType.Float32(), Layout.NT());
    try (Predictor predictor = twoEpochs(input, 0)) {
      assertArrayEquals(new float[][] {{13, 27}}, predictor.predict(new float[][] {{1, 1}}));
      assertArrayEquals(new double[][] {{11, 23}}, predictor.predict(new double[][] {{1, 0}}));
      assertEquals(List.of(List.of(12f, 24f)), predictor.predict(List.of(List.of(0f, 1f))));
      NDArray batch = NDArrayTest.counting(2, 2);
      assertHolds(predictor.predictWithNDArray(List.of(batch)).get(0), 12, 24, 18, 38);
      assertHolds(predictor.predict(Map.of("data", batch)).get("y_output"), 12, 24, 18, 38);

      assertThrows(AxilException.class, () -> predictor.predict(new float[][] {{1, 2, 3}}));
      assertThrows(AxilException.class, () -> predictor.predictWithNDArray(List.of(batch, batch)));
    }
    assertArrayEquals(new float[][] {{3, 7}}, new Predictor(folder.toString()).predict(new float[][] {{1, 1}}));
    assertTrue(assertThrows(AxilException.class, () -> twoEpochs(input, 1)).getMessage().contains("net-0001.params"));
    assertEquals(AxilException.Kind.MODEL, assertThrows(AxilException.class, () -> twoEpochs(input, 1)).kind());
  }

  @Test
  void aLayoutWithoutABatchGetsOneInFront() throws IOException {
    Predictor predictor = twoEpochs(new DataDesc("data", new Shape(2), DType.Float32, "C"), 2);
    assertEquals("[DataDesc[data,(-1,2),float32,NC]]", predictor.getInputs().toString());
    assertArrayEquals(new float[][] {{3, 7}}, predictor.predict(new float[][] {{1, 1}}));
  }

  /** A model that casts its input. */
  Predictor casting(Shape shape, DType from, DType to) throws IOException {
    String graph =
        "{'nodes': [{'op': 'null', 'name': 'data', 'inputs': []},"
            + "{'op': 'Cast', 'name': 'y', 'attrs': {'dtype': '%s'}, 'inputs': [[0, 0, 0]]}], 'heads': [[1, 0, 0]]}";
    Path file = Files.writeString(folder.resolve("cast-symbol.json"), String.format(graph, to).replace('\'', '"'));
    return new Predictor(file.toString(), List.of(new DataDesc("data", shape, from, Layout.NT)), List.of(CPU));
  }

  @Test
  void aFlatArrayDecidesOnlyOneFreeSize() throws IOException {
    float[][] four = {{1, 2, 3, 4}};
    Predictor open = casting(new Shape(Shape.ANY, Shape.ANY), DType.Float32, DType.Float32);
    assertRefused("does not tell the shape", () -> open.predict(four));
    Predictor pairs = casting(new Shape(2, Shape.ANY), DType.Float32, DType.Float32);
    assertArrayEquals(four, pairs.predict(four));
    assertRefused("3 elements do not fit", () -> pairs.predict(new float[][] {{1, 2, 3}}));
  }

  @Test
  void anElementThatItsTypeCannotHoldIsRefused() throws IOException {
    Shape one = new Shape(1, 1);
    Predictor bytes = casting(one, DType.UInt8, DType.Float32);
    assertArrayEquals(new float[][] {{0, 255}}, bytes.predict(new float[][] {{0, 255}}));
    for (float element : new float[] {300, -1, 0.5f, Float.NaN}) {
      assertRefused("does not fit uint8", () -> bytes.predict(new float[][] {{element}}));
    }
    Predictor halves = casting(one, DType.Float16, DType.Float32);
    assertEquals(0.1, halves.predict(new double[][] {{0.1}})[0][0], 1e-4);
    assertRefused("does not fit float16", () -> halves.predict(new float[][] {{1e6f}}));

    Predictor counts = casting(one, DType.Int32, DType.Int64);
    assertArrayEquals(new double[][] {{16777217}}, counts.predict(new double[][] {{16777217}}));
    NDArray odd = new NDArray(new long[] {16777217}, one, CPU);
    assertRefused("does not fit float32", () -> Fitting.convert(odd, DType.Float32, counts.getOutputs().get(0)));
  }

  @Test
  void aContextLeavesOutAStoredNormalizer() throws IOException {
    String configuration = "{'confs': [{'layer': {'activation': {'activationFunction': 'relu'}}}]}";
    Path file = folder.resolve("model.zip");
    try (ZipOutputStream archive = new ZipOutputStream(Files.newOutputStream(file))) {
      archive.putNextEntry(new ZipEntry("configuration.json"));
      archive.write(configuration.replace('\'', '"').getBytes(StandardCharsets.UTF_8));
      archive.putNextEntry(new ZipEntry("preprocessor.bin"));
      archive.write(0xac);
    }
    assertRefused("preprocessor.bin", () -> new Predictor(file.toString()));
    List<DataDesc> inputs = List.of(new DataDesc("input", new Shape(1, 2)));
    Predictor predictor = new Predictor(file.toString(), inputs, List.of(CPU.withoutNormalizer().withThreads(1)));
    assertArrayEquals(new float[][] {{0, 2}}, predictor.predict(new float[][] {{-1, 2}}));
  }

  @Test
  void opensOnnx() throws IOException {
    BufferedImage star = ObjectDetector.loadImageFromFile("../examples/shapes/picture.png");
    NDArray picture = ObjectDetector.bufferedImageToPixels(ObjectDetector.reshapeImage(star, 32, 32), new Shape(1, 3, 32, 32));
    Predictor predictor = new Predictor("../examples/shapes/model.onnx");
    assertEquals("[DataDesc[probabilities,(-1,6),float32,NC]]", predictor.getOutputs().toString());
    NDArray scores = predictor.predictWithNDArray(List.of(picture.div(255))).get(0);
    int best = NDArray.argmax_channel(scores, null)[0].toInt32Array()[0];
    assertEquals("star", Files.readAllLines(Path.of("../examples/shapes/labels.txt")).get(best));
  }

  @Test
  void closingWhileThreadsRunThrowsInThem() throws Exception {
    Predictor predictor = twoEpochs(new DataDesc("data", new Shape(1, 2)), 0);
    CountDownLatch running = new CountDownLatch(400);
    Runnable forever =
        () -> {
          while (true) {
            running.countDown();
            assertArrayEquals(new float[][] {{13, 27}}, predictor.predict(new float[][] {{1, 1}}));
          }
        };
    ExecutorService pool = Executors.newFixedThreadPool(4);
    List<Future<?>> threads = Stream.generate(() -> pool.submit(forever)).limit(4).collect(Collectors.toList());
    assertTrue(running.await(60, TimeUnit.SECONDS));
    predictor.close();
    for (Future<?> thread : threads) {
      assertInstanceOf(IllegalStateException.class, assertThrows(Exception.class, thread::get).getCause());
    }
    pool.shutdown();
  }

  /** Of three rows, the first scores the picture's red and the last its blue. The middle one is unused. */
  @Test
  void detectsAndRanksObjects() throws IOException {
    float[] weight = new float[18 * 3];
    weight[1 * 3] = weight[13 * 3 + 2] = 1f / 256;
    saveWeights(0, weight, 0, 0, 1, 2, 3, 4, -1, 9, 0, 0, 0, 0, 1, 0, 5, 6, 7, 8);
    Files.writeString(folder.resolve("synset.txt"), "\ufeffrose\r\niris\r\n");
    BufferedImage red = new BufferedImage(1, 1, BufferedImage.TYPE_INT_RGB);
    BufferedImage blue = new BufferedImage(1, 1, BufferedImage.TYPE_3BYTE_BGR);
    red.setRGB(0, 0, 0x80ff40);
    blue.setRGB(0, 0, 0x20ffc0);

    String prefix = linear(18, "(0, 3, 6)");
    for (DataDesc input :
        List.of(
            new DataDesc("data", new Shape(1, 3, 1, 1), DType.Float32, Layout.NCHW),
            new DataDesc("data", new Shape(1, 1, 1, 3), DType.Float32, "NHWC"))) {
      try (ObjectDetector detector = new ObjectDetector(prefix, List.of(input), List.of(CPU), 0)) {
        assertEquals(
            "[[rose 0.5 [1.0, 2.0, 3.0, 4.0], iris 0.25 [5.0, 6.0, 7.0, 8.0]]]",
            detector.imageObjectDetect(ObjectDetector.reshapeImage(red, 5, 3), 10).toString());
        List<List<ObjectDetectorOutput>> found = detector.imageBatchObjectDetect(List.of(red, blue), 1);
        assertEquals("[[rose 0.5 [1.0, 2.0, 3.0, 4.0]], [iris 0.75 [5.0, 6.0, 7.0, 8.0]]]", found.toString());
        ObjectDetectorOutput iris = found.get(1).get(0);
        assertEquals(List.of(5f, 6f, 7f, 8f), List.of(iris.getXMin(), iris.getYMin(), iris.getXMax(), iris.getYMax()));
      }
    }
    ObjectDetector classifier = new ObjectDetector("../examples/shapes/model.onnx");
    assertThrows(AxilException.class, () -> classifier.imageObjectDetect(red, 1));
  }
}
