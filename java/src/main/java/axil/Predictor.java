package axil;

import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toUnmodifiableList;

import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/**
 * A {@link Model} of any format in the shape of MXNet's Predictor. Any number of threads may share it. To interrupt a
 * thread, as Future.cancel(true) does, stops its run with a CancellationException.
 */
@SuppressWarnings("try") // A ResourceScope does its work unmentioned.
public final class Predictor implements AutoCloseable {
  private final Model model;
  private final List<DataDesc> inputs;
  private final List<DataDesc> outputs;
  private final Map<String, Integer> describedBatches = new HashMap<>();

  /** Takes the inputs as the model states them. For MXNet's files, takes the highest epoch. */
  public Predictor(String path) {
    this(path, List.of(), List.of());
  }

  /** The same, with descriptions in place of the model's. The batch stays free, whatever size they give it. */
  public Predictor(String path, List<DataDesc> inputDescriptors, List<Context> contexts) {
    this(path, null, inputDescriptors, contexts);
  }

  /** For PREFIX-symbol.json with the weights of one epoch. Given a file or a folder, it ignores the epoch. */
  public Predictor(String modelPathPrefix, List<DataDesc> inputDescriptors, List<Context> contexts, int epoch) {
    this(modelPathPrefix, weightsOf(modelPathPrefix, epoch), inputDescriptors, contexts);
  }

  private Predictor(String path, String weights, List<DataDesc> inputDescriptors, List<Context> contexts) {
    List<DataDesc> described = inputDescriptors.stream().map(Predictor::withFreeBatch).collect(toList());
    model = load(path, weights, described, contexts.isEmpty() ? Context.cpu() : contexts.get(0));

    for (DataDesc input : inputDescriptors) {
      describedBatches.put(input.getName(), input.batchAxis() < 0 ? 1 : input.getShape().get(input.batchAxis()));
    }
    Map<String, DataDesc> ordered = new LinkedHashMap<>();
    described.forEach(input -> ordered.put(input.getName(), input));
    model.inputs().forEach(input -> ordered.put(input.name(), describe(input)));
    inputs = List.copyOf(ordered.values());
    outputs = model.outputs().stream().map(Predictor::describe).collect(toUnmodifiableList());
  }

  /** In the order that the predict methods take them: those that were described come first. */
  public List<DataDesc> getInputs() {
    return inputs;
  }

  public List<DataDesc> getOutputs() {
    return outputs;
  }

  /** The names of the classes, if they come with the model. */
  public List<String> getLabels() {
    return model.labels();
  }

  /**
   * Takes the flat elements of each input, and returns those of each output. It refuses a count that leaves the
   * shape open, and an element that the type on the other side cannot hold.
   */
  public float[][] predict(float[][] input) {
    try (ResourceScope scope = new ResourceScope()) {
      BiFunction<float[], Shape, NDArray> toArray = (flat, shape) -> new NDArray(flat, shape, Context.cpu());
      List<NDArray> results = predictFlat(input, flat -> flat.length, toArray, DType.Float32);
      float[][] flats = new float[results.size()][];
      Arrays.setAll(flats, i -> results.get(i).toArray());
      return flats;
    }
  }

  public double[][] predict(double[][] input) {
    try (ResourceScope scope = new ResourceScope()) {
      BiFunction<double[], Shape, NDArray> toArray = (flat, shape) -> new NDArray(flat, shape, Context.cpu());
      List<NDArray> results = predictFlat(input, flat -> flat.length, toArray, DType.Float64);
      double[][] flats = new double[results.size()][];
      Arrays.setAll(flats, i -> results.get(i).toFloat64Array());
      return flats;
    }
  }

  public List<List<Float>> predict(List<List<Float>> input) {
    return Arrays.stream(predict(input.stream().map(NDArray::unbox).toArray(float[][]::new)))
        .map(flat -> IntStream.range(0, flat.length).mapToObj(i -> flat[i]).collect(toList()))
        .collect(toList());
  }

  /** Takes a batch for each input, and returns one for each output. The caller closes those. */
  public List<NDArray> predictWithNDArray(List<NDArray> input) {
    checkCount(input.size());
    Map<String, Tensor> named = new HashMap<>();
    for (int i = 0; i < inputs.size(); i++) {
      named.put(inputs.get(i).getName(), input.get(i).tensor);
    }
    Tensors results = model.run(named);
    List<NDArray> arrays = new ArrayList<>();
    for (int i = 0; i < results.size(); i++) {
      arrays.add(new NDArray(results.get(i)));
    }
    return arrays;
  }

  /** The same by name, in the order of the outputs. */
  public Map<String, NDArray> predict(Map<String, NDArray> input) {
    Map<String, Tensor> named = new HashMap<>();
    input.forEach((name, array) -> named.put(name, array.tensor));
    Map<String, NDArray> results = new LinkedHashMap<>();
    model.run(named).asMap().forEach((name, tensor) -> results.put(name, new NDArray(tensor)));
    return results;
  }

  /** Runs that have begun still finish. */
  @Override
  public void close() {
    model.close();
  }

  /** The results have the type in which the elements were given. */
  private <T> List<NDArray> predictFlat(
      T[] flats, ToIntFunction<T> length, BiFunction<T, Shape, NDArray> toArray, DType type) {
    checkCount(flats.length);
    List<NDArray> arrays = new ArrayList<>();
    for (int i = 0; i < flats.length; i++) {
      DataDesc input = inputs.get(i);
      int batch = describedBatches.getOrDefault(input.getName(), Shape.ANY);
      Shape shape = Fitting.shape(input, length.applyAsInt(flats[i]), batch);
      arrays.add(Fitting.convert(toArray.apply(flats[i], shape), input.getDType(), input));
    }
    List<NDArray> results = predictWithNDArray(arrays);
    for (int i = 0; i < results.size(); i++) {
      results.set(i, Fitting.convert(results.get(i), type, outputs.get(i)));
    }
    return results;
  }

  private void checkCount(int count) {
    if (count != inputs.size()) {
      throw new AxilException("got " + count + " arrays, but the model's inputs are " + inputs);
    }
  }

  private static String weightsOf(String prefix, int epoch) {
    boolean isPrefix = new File(prefix + "-symbol.json").exists() || !new File(prefix).exists();
    return isPrefix ? String.format(Locale.ROOT, "%s-%04d.params", prefix, epoch) : null;
  }

  /** As in MXNet, a layout without N describes one sample, and the batch goes in front. */
  private static DataDesc withFreeBatch(DataDesc input) {
    Shape shape = Objects.requireNonNull(input.getShape(), "an input that is described needs a shape");
    if (input.batchAxis() >= 0) {
      Shape free = shape.with(input.batchAxis(), Shape.ANY);
      return new DataDesc(input.getName(), free, input.getDType(), input.getLayout());
    }
    if (shape.length() == 0) {
      return input;
    }
    List<Integer> sizes = new ArrayList<>(shape.toVector());
    sizes.add(0, Shape.ANY);
    return new DataDesc(input.getName(), new Shape(sizes), input.getDType(), "N" + input.getLayout());
  }

  private static Model load(String path, String weights, List<DataDesc> described, Context context) {
    ReadOptions reading = new ReadOptions().normalizer(context.normalizer);
    if (weights != null) {
      reading.weights(Path.of(weights));
    }
    for (DataDesc input : described) {
      Object[] sizes = input.getShape().toVector().stream().map(size -> size == Shape.ANY ? null : size).toArray();
      reading.type(input.getName(), TensorType.of(input.getDType(), sizes));
      if (!input.getLayout().equals(Layout.UNDEFINED)) {
        reading.layout(input.getName(), input.getLayout());
      }
    }
    CompileOptions compiling = new CompileOptions();
    if (context.threads > 0) {
      compiling.threads(context.threads);
    }
    return Model.load(Path.of(path), reading, compiling);
  }

  private static DataDesc describe(Value value) {
    Shape shape = value.shape().map(Predictor::numbersOf).orElse(null);
    boolean hasLayout = shape != null && value.layout().length() == shape.length();
    return new DataDesc(value.name(), shape, value.dtype(), hasLayout ? value.layout() : Layout.UNDEFINED);
  }

  private static Shape numbersOf(List<Dim> sizes) {
    return Shape.of(sizes.stream().mapToLong(size -> size.isConstant() ? size.value() : Shape.ANY).toArray());
  }
}
