import static java.nio.charset.StandardCharsets.UTF_8;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import axil.CompileOptions;
import axil.Context;
import axil.Graph;
import axil.Model;
import axil.Predictor;
import axil.ReadOptions;
import axil.Tensor;
import axil.Tensors;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * What one call from Java costs, beside ONNX Runtime's. The models compute next to nothing. A call makes its input,
 * runs on one thread, copies the output to a float[] and closes all. ONNX Runtime gets an array through a direct buffer
 * that is used again, since it would otherwise allocate one for each call.
 *
 * <p>usage: mvn -f java install && mvn -q -f bench/java compile exec:java
 */
public final class Calls {
  private static final int WARM_UP_ROUNDS = 10;
  private static final int ROUNDS = 15;
  private static final long NANOSECONDS_IN_A_ROUND = 50_000_000;
  private static final OrtEnvironment ORT = OrtEnvironment.getEnvironment();

  public static void main(String[] args) throws Exception {
    System.out.printf("Microseconds for a call, beside ONNX Runtime %s%n", ORT.getVersion());
    System.out.printf("%-32s %9s %9s %9s %7s%n", "", "Model", "Predictor", "ORT", "Ratio");
    race("16 bytes in and out", "'op': 'relu'", 1, 4);
    race("12 MB in", "'op': 'slice', 'attrs': {'begin': '(0, 0, 0)', 'end': '(1, 1, 1)'}", 1, 3, 1024, 1024);
    race("12 MB in and out", "'op': 'relu'", 1, 3, 1024, 1024);
  }

  private static void race(String title, String operator, long... shape) throws Exception {
    float[] array = new float[(int) Arrays.stream(shape).reduce(1, Math::multiplyExact)];
    for (int i = 0; i < array.length; i++) {
      array[i] = i % 7 - 3;
    }
    FloatBuffer direct = ByteBuffer.allocateDirect(4 * array.length).order(ByteOrder.nativeOrder()).asFloatBuffer();
    direct.put(array).rewind();

    Path file = modelOf(operator, shape);
    try (Model model = Model.load(file, new ReadOptions(), new CompileOptions().threads(1));
        Predictor predictor = new Predictor(file.toString(), List.of(), List.of(Context.cpu().withThreads(1)));
        OrtSession session = sessionOf(file)) {
      double[] copied =
          medians(
              List.of(
                  () -> run(model, Tensor.of(array, shape)),
                  () -> predictor.predict(new float[][] {array})[0],
                  () -> run(session, OnnxTensor.createTensor(ORT, direct.put(array).rewind(), shape))));
      double[] wrapped =
          medians(
              List.of(
                  () -> run(model, Tensor.wrap(direct, shape)),
                  () -> run(session, OnnxTensor.createTensor(ORT, direct, shape))));
      System.out.printf(
          "%-32s %9.1f %9.1f %9.1f %7.2f%n",
          title + ", float[]", copied[0], copied[1], copied[2], copied[0] / copied[2]);
      System.out.printf(
          "%-32s %9.1f %9s %9.1f %7.2f%n", title + ", direct", wrapped[0], "", wrapped[1], wrapped[0] / wrapped[1]);
    } finally {
      Files.delete(file);
    }
  }

  private static float[] run(Model model, Tensor input) {
    try (input;
        Tensors outputs = model.run(Map.of("x", input))) {
      return outputs.get(0).toFloatArray();
    }
  }

  private static float[] run(OrtSession session, OnnxTensor input) throws OrtException {
    try (input;
        OrtSession.Result outputs = session.run(Map.of("x", input))) {
      return ((OnnxTensor) outputs.get(0)).getFloatBuffer().array();
    }
  }

  /** The calls take turns, so that a change in the machine's load touches all alike. */
  private static double[] medians(List<Callable<float[]>> calls) throws Exception {
    for (Callable<float[]> call : calls) {
      if (!Arrays.equals(call.call(), calls.get(0).call())) {
        throw new AssertionError("the engines disagree");
      }
    }
    double[][] times = new double[calls.size()][WARM_UP_ROUNDS + ROUNDS];
    for (int round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
      for (int i = 0; i < calls.size(); i++) {
        times[i][round] = microseconds(calls.get(i));
      }
    }
    return Arrays.stream(times)
        .mapToDouble(all -> Arrays.stream(all).skip(WARM_UP_ROUNDS).sorted().toArray()[ROUNDS / 2])
        .toArray();
  }

  private static double microseconds(Callable<float[]> call) throws Exception {
    long start = System.nanoTime();
    int count = 0;
    for (; System.nanoTime() - start < NANOSECONDS_IN_A_ROUND; count++) {
      call.call();
    }
    return (System.nanoTime() - start) / 1e3 / count;
  }

  /** An ONNX file, converted from a graph of one of MXNet's operators. */
  private static Path modelOf(String operator, long[] shape) throws Exception {
    String symbol =
        "{'nodes': [{'op': 'null', 'name': 'x', 'inputs': []}, {" + operator + ", 'name': 'y', 'inputs': [[0, 0, 0]]}],"
            + "'heads': [[1, 0, 0]]}";
    ReadOptions options = new ReadOptions().shape("x", Arrays.stream(shape).boxed().toArray());
    Path file = Files.createTempFile("calls", ".onnx");
    try (Graph graph = Graph.read(symbol.replace('\'', '"').getBytes(UTF_8), options)) {
      graph.save(file);
    }
    return file;
  }

  private static OrtSession sessionOf(Path file) throws OrtException {
    try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
      options.setIntraOpNumThreads(1);
      return ORT.createSession(file.toString(), options);
    }
  }
}
