package axil;

import static axil.CApi.C;
import static java.util.stream.Collectors.toList;

import com.sun.jna.Pointer;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.LongFunction;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * A model of any format that is ready to run. Any number of threads may share it. To interrupt a thread, as
 * Future.cancel(true) does, stops its run with a CancellationException.
 */
public final class Predictor implements AutoCloseable {
  private static final CApi.Question IS_INTERRUPTED = context -> Thread.currentThread().isInterrupted() ? 1 : 0;

  private final Handle handle;
  private final List<DataDesc> inputs;
  private final List<DataDesc> outputs;
  private final List<String> labels;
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
    Pointer model = load(path, weights, described, contexts.isEmpty() ? Context.cpu() : contexts.get(0));
    handle = new Handle("Predictor", model, C::axil_model_free);

    for (DataDesc input : inputDescriptors) {
      describedBatches.put(input.getName(), input.batchAxis() < 0 ? 1 : input.getShape().get(input.batchAxis()));
    }
    Map<String, DataDesc> ordered = new LinkedHashMap<>();
    described.forEach(input -> ordered.put(input.getName(), input));
    for (Pointer input : untilNull(i -> C.axil_model_input(model, i))) {
      ordered.put(C.axil_value_name(input), describe(input));
    }
    inputs = List.copyOf(ordered.values());
    outputs =
        List.copyOf(untilNull(i -> C.axil_model_output(model, i)).stream().map(Predictor::describe).collect(toList()));
    labels = List.copyOf(untilNull(i -> C.axil_model_label(model, i)));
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
    return labels;
  }

  /**
   * Takes the flat elements of each input, and returns those of each output. It refuses a count that leaves the
   * shape open, and an element that the type on the other side cannot hold.
   */
  public float[][] predict(float[][] input) {
    try (Arena arena = new Arena()) {
      BiFunction<float[], Shape, NDArray> toArray = (flat, shape) -> new NDArray(flat, shape, Context.cpu());
      return predictFlat(input, flat -> flat.length, toArray, DType.Float32, arena).stream()
          .map(NDArray::toArray)
          .toArray(float[][]::new);
    }
  }

  public double[][] predict(double[][] input) {
    try (Arena arena = new Arena()) {
      BiFunction<double[], Shape, NDArray> toArray = (flat, shape) -> new NDArray(flat, shape, Context.cpu());
      return predictFlat(input, flat -> flat.length, toArray, DType.Float64, arena).stream()
          .map(NDArray::toFloat64Array)
          .toArray(double[][]::new);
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
    String[] names = inputs.stream().map(DataDesc::getName).toArray(String[]::new);
    return run(names, input).stream().map(Map.Entry::getValue).collect(toList());
  }

  /** The same by name, in the order of the outputs. */
  public Map<String, NDArray> predict(Map<String, NDArray> input) {
    Map<String, NDArray> results = new LinkedHashMap<>();
    run(input.keySet().toArray(String[]::new), new ArrayList<>(input.values()))
        .forEach(output -> results.put(output.getKey(), output.getValue()));
    return results;
  }

  /** Runs that have begun still finish. */
  @Override
  public void close() {
    handle.close();
  }

  private List<Map.Entry<String, NDArray>> run(String[] names, List<NDArray> arrays) {
    try (Call call = new Call()) {
      return Call.arrays(
          list ->
              C.axil_model_run_until(
                  call.use(handle), names, call.use(arrays), names.length, Double.POSITIVE_INFINITY,
                  IS_INTERRUPTED, null, list));
    }
  }

  /** The results have the type in which the elements were given. */
  private <T> List<NDArray> predictFlat(
      T[] flats, ToIntFunction<T> length, BiFunction<T, Shape, NDArray> toArray, DType type, Arena arena) {
    checkCount(flats.length);
    List<NDArray> arrays = new ArrayList<>();
    for (int i = 0; i < flats.length; i++) {
      DataDesc input = inputs.get(i);
      int batch = describedBatches.getOrDefault(input.getName(), Shape.ANY);
      Shape shape = Fitting.shape(input, length.applyAsInt(flats[i]), batch);
      NDArray given = arena.own(toArray.apply(flats[i], shape));
      arrays.add(Fitting.convert(given, input.getDType(), input, arena));
    }
    List<NDArray> results = arena.own(predictWithNDArray(arrays));
    return IntStream.range(0, results.size())
        .mapToObj(i -> Fitting.convert(results.get(i), type, outputs.get(i), arena))
        .collect(toList());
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
      return new DataDesc(input.getName(), shape.with(input.batchAxis(), Shape.ANY), input.getDType(), input.getLayout());
    }
    if (shape.length() == 0) {
      return input;
    }
    List<Integer> sizes = new ArrayList<>(shape.toVector());
    sizes.add(0, Shape.ANY);
    return new DataDesc(input.getName(), new Shape(sizes), input.getDType(), "N" + input.getLayout());
  }

  private static Pointer load(String path, String weights, List<DataDesc> described, Context context) {
    Pointer options = Call.result(C::axil_options_create);
    try {
      if (weights != null) {
        Call.check(C.axil_options_set_weights(options, weights));
      }
      Call.check(C.axil_options_set_normalizer(options, context.normalizer ? 1 : 0));
      if (context.threads > 0) {
        Call.check(C.axil_options_set_threads(options, context.threads));
      }
      for (DataDesc input : described) {
        long[] shape = input.getShape().toLongs();
        Call.check(
            C.axil_options_describe_input(
                options, input.getName(), input.getDType().ordinal(), shape, shape.length, input.getLayout()));
      }
      return Call.result(model -> C.axil_model_load(path, options, model));
    } finally {
      C.axil_options_free(options);
    }
  }

  private static DataDesc describe(Pointer value) {
    int rank = C.axil_value_rank(value);
    long[] sizes = IntStream.range(0, rank).mapToLong(axis -> C.axil_value_size(value, axis)).toArray();
    String layout = C.axil_value_layout(value);
    return new DataDesc(
        C.axil_value_name(value),
        rank < 0 ? null : Shape.of(sizes),
        DType.values()[C.axil_value_dtype(value)],
        layout.length() == rank ? layout : Layout.UNDEFINED);
  }

  private static <T> List<T> untilNull(LongFunction<T> item) {
    return LongStream.iterate(0, i -> i + 1).mapToObj(item).takeWhile(Objects::nonNull).collect(toList());
  }
}
