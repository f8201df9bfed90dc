package axil;

import static axil.CApi.*;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * A model of any format that is ready to run. Any number of threads may share it. To interrupt a thread, as
 * Future.cancel(true) does, stops its run with a CancellationException.
 */
public final class Model implements AutoCloseable {
  final Handle handle;
  private final Runner runner;
  private final List<String> labels;
  private final Map<String, String> metadata;
  private final int threads;
  private final boolean independentSamples;

  /** Takes over an axil_model. */
  Model(long model) {
    handle = new Handle("model", model, CApi::axil_model_free);
    runner =
        new Runner(
            handle, i -> axil_model_input(model, i), i -> axil_model_output(model, i), CApi::axil_model_run_with);
    labels = Call.untilNull(i -> axil_model_label(model, i), Call::textAt);
    metadata = Metadata.read(i -> axil_model_metadata(model, i));
    threads = axil_model_threads(model);
    independentSamples = axil_model_independent_samples(model) != 0;
  }

  /** {@link Graph#read}, and then {@link Graph#compile}. */
  public static Model load(Path path) {
    return load(path, new ReadOptions(), new CompileOptions());
  }

  public static Model load(Path path, ReadOptions reading) {
    return load(path, reading, new CompileOptions());
  }

  public static Model load(Path path, ReadOptions reading, CompileOptions compiling) {
    try (Graph graph = Graph.read(path, reading)) {
      return graph.compile(compiling);
    }
  }

  public static Model load(byte[] bytes) {
    return load(bytes, new ReadOptions(), new CompileOptions());
  }

  public static Model load(byte[] bytes, ReadOptions reading) {
    return load(bytes, reading, new CompileOptions());
  }

  public static Model load(byte[] bytes, ReadOptions reading, CompileOptions compiling) {
    try (Graph graph = Graph.read(bytes, reading)) {
      return graph.compile(compiling);
    }
  }

  public List<Value> inputs() {
    return runner.inputs;
  }

  public List<Value> outputs() {
    return runner.outputs;
  }

  /** See {@link Graph#labels}. */
  public List<String> labels() {
    return labels;
  }

  /** See {@link Graph#metadata}. */
  public Map<String, String> metadata() {
    return metadata;
  }

  public int threads() {
    return threads;
  }

  /** See {@link Graph#independentSamples}. */
  public boolean independentSamples() {
    return independentSamples;
  }

  /** Takes a tensor for each input, in order. They are only read. The caller closes the outputs. */
  public Tensors run(Tensor... given) {
    return runner.run(given);
  }

  /** The same by name. Each is a Tensor, or a List of them for a sequence. An optional input may be left out. */
  public Tensors run(Map<String, ?> given) {
    return run(given, null);
  }

  /** Throws a CancellationException after `timeout`, unless that is null. The model stays usable. */
  public Tensors run(Map<String, ?> given, Duration timeout) {
    return runner.run(given, timeout);
  }

  /** Keeps state between runs: the pairs that the names show, as `h_out` and `h`. It may outlive the model. */
  public Session session() {
    try (Call call = new Call()) {
      return new Session(Call.result(session -> axil_session_create(call.use(handle), 0, 0, session)));
    }
  }

  /** `pairs` has each output that is state, with the input that it feeds in the next run. */
  public Session session(Map<String, String> pairs) {
    try (Call call = new Call()) {
      long array =
          StructWriter.struct(call, pairs, (all, to) -> all.forEach((output, input) -> to.text(output).text(input)));
      return new Session(Call.result(session -> axil_session_create(call.use(handle), array, pairs.size(), session)));
    }
  }

  /** Runs that have begun still finish. */
  @Override
  public void close() {
    handle.close();
  }

  @Override
  public String toString() {
    return "Model " + inputs() + " -> " + outputs();
  }
}
