import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.function.Supplier;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The means to state a SameDiff case in a line. */
abstract class GraphCases {
  private final Recorder recorder;
  private Map<String, INDArray> inputs;
  Random random;
  SameDiff sd;

  GraphCases(Recorder recorder) {
    this.recorder = recorder;
  }

  void one(String name, Supplier<SDVariable> build) {
    many(name, () -> all(build.get()));
  }

  void many(String name, Supplier<SDVariable[]> build) {
    record(name, build, result -> {
      Map<String, INDArray> copies = new LinkedHashMap<>();
      inputs.forEach((input, array) -> copies.put(input, array.dup()));
      return sd.outputSingle(copies, result.name()).dup();
    });
  }

  /** Also notes, in "negated", whether ND4J stops at an assertion when the first input is negated. */
  void asserting(String name, Supplier<SDVariable> build) {
    SDVariable[] result = new SDVariable[1];
    one(name, () -> result[0] = build.get());
    recorder.add("samediff/" + name, (folder, seeded) -> {
      inputs.get("x0").negi();
      String outcome = "passes";
      try {
        sd.outputSingle(inputs, result[0].name());
      } catch (RuntimeException error) {
        if (!String.valueOf(error).contains("Assertion failed")) throw error;
        outcome = "fails";
      }
      Files.writeString(folder.resolve("negated"), outcome);
    });
  }

  /** For a graph that ND4J writes but cannot run. The expected result is worked out from the inputs. */
  void stated(String name, Supplier<SDVariable> build, Function<INDArray[], INDArray> expected) {
    record(name, () -> all(build.get()), result -> expected.apply(inputs.values().toArray(INDArray[]::new)));
  }

  private void record(String name, Supplier<SDVariable[]> build, Function<SDVariable, INDArray> evaluate) {
    recorder.add("samediff/" + name, (folder, seeded) -> {
      random = seeded;
      sd = SameDiff.create();
      inputs = new LinkedHashMap<>();
      SDVariable[] results = build.get();
      sd.save(folder.resolve("model").toFile(), false);
      Recorder.save(folder, "in", inputs);
      Map<String, INDArray> outputs = new LinkedHashMap<>();
      for (SDVariable result : results) outputs.put(result.name(), evaluate.apply(result));
      Recorder.save(folder, "out", outputs);
    });
  }

  static SDVariable[] all(SDVariable... results) {
    return results;
  }

  /** A placeholder whose first size is left open. */
  SDVariable input(INDArray array) {
    long[] shape = array.shape().clone();
    if (shape.length > 1) shape[0] = -1;
    String name = "x" + inputs.size();
    inputs.put(name, array);
    return sd.placeHolder(name, array.dataType(), shape);
  }

  SDVariable within(double low, double high, long... shape) {
    return input(Recorder.uniform(random, low, high, shape));
  }

  SDVariable x(long... shape) {
    return within(-2, 2, shape);
  }

  /** Whole numbers from -2 to 2, so that some are equal and some are zero. */
  SDVariable whole(long... shape) {
    return input(Recorder.uniform(random, -2.9, 2.9, shape).castTo(DataType.INT).castTo(DataType.FLOAT));
  }

  SDVariable flags(long... shape) {
    return input(Recorder.uniform(random, -1, 1, shape).gt(0));
  }

  SDVariable indices(int... values) {
    return input(Nd4j.createFromArray(values));
  }

  SDVariable w(long... shape) {
    return sd.var(Recorder.uniform(random, -1, 1, shape));
  }

  SDVariable ints(int... values) {
    return sd.constant(Nd4j.createFromArray(values));
  }
}
