import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Has real ND4J and DL4J write small models, and records what they compute. Each case gets a folder. */
public final class Recorder {
  interface Case {
    void record(Path folder, Random random) throws Exception;
  }

  private final Path root;
  private final String wanted;
  private final List<String> failures = new ArrayList<>();

  private Recorder(Path root, String wanted) {
    this.root = root;
    this.wanted = wanted;
  }

  /** Arguments: the folder to fill, the corpus of other people's models, and a pattern for the cases' names. */
  public static void main(String[] args) throws Exception {
    Recorder recorder = new Recorder(Path.of(args[0]), args.length > 2 ? args[2] : ".*");
    new MathCases(recorder).record();
    new ShapeCases(recorder).record();
    new NetworkCases(recorder).record();
    new FlowCases(recorder).record();
    new LayerCases(recorder).record();
    new VertexCases(recorder).record();
    new SequenceCases(recorder).record();
    new KerasCases(recorder).record();
    Exchange.record(recorder);
    new Corpus(recorder, Path.of(args[1])).record();
    recorder.failures.forEach(System.err::println);
    System.exit(recorder.failures.isEmpty() ? 0 : 1);
  }

  void add(String name, Case recording) {
    if (!name.matches(wanted)) return;
    System.out.println(name);
    try {
      recording.record(Files.createDirectories(root.resolve(name)), new Random(name.hashCode()));
    } catch (Exception error) {
      failures.add("FAILED " + name + ": " + error + " at " + error.getStackTrace()[0]);
    }
  }

  /** Multiples of 1/64, which every type of float holds and which compress well. */
  static INDArray uniform(Random random, double low, double high, long... shape) {
    double[] values = new double[(int) java.util.Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
    for (int i = 0; i < values.length; i++) values[i] = Math.round(64 * (low + (high - low) * random.nextDouble())) / 64.0;
    return Nd4j.createFromArray(values).reshape(shape).castTo(DataType.FLOAT);
  }

  /** Writes PREFIX0.npy, PREFIX1.npy and so on, and their names, one a line, to PREFIX.txt. */
  static void save(Path folder, String prefix, Map<String, INDArray> arrays) throws IOException {
    int index = 0;
    for (INDArray array : arrays.values()) Files.write(folder.resolve(prefix + index++ + ".npy"), npy(array));
    Files.write(folder.resolve(prefix + ".txt"), arrays.keySet());
  }

  /** By hand, since ND4J's own writer does not take every type, rank and view. Halves are widened. */
  static byte[] npy(INDArray array) {
    String type = switch (array.dataType()) {
      case BOOL -> "|b1";
      case INT -> "<i4";
      case LONG -> "<i8";
      case DOUBLE -> "<f8";
      case FLOAT, HALF, BFLOAT16 -> "<f4";
      default -> throw new IllegalArgumentException(array.dataType().toString());
    };
    StringBuilder shape = new StringBuilder();
    for (long size : array.shape()) shape.append(size).append(',');
    String header = "{'descr':'" + type + "','fortran_order':False,'shape':(" + shape + ")}\n";
    int count = (int) array.length();
    ByteBuffer bytes = ByteBuffer.allocate(10 + header.length() + count * (type.charAt(2) - '0'));
    bytes.order(ByteOrder.LITTLE_ENDIAN).put("\u0093NUMPY\1\0".getBytes(StandardCharsets.ISO_8859_1));
    bytes.putShort((short) header.length()).put(header.getBytes(StandardCharsets.ISO_8859_1));
    for (double value : count == 0 ? new double[0] : array.castTo(DataType.DOUBLE).dup('c').data().asDouble()) {
      switch (type) {
        case "|b1" -> bytes.put((byte) value);
        case "<i4" -> bytes.putInt((int) value);
        case "<i8" -> bytes.putLong((long) value);
        case "<f8" -> bytes.putDouble(value);
        default -> bytes.putFloat((float) value);
      }
    }
    return bytes.array();
  }
}
