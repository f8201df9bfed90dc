package axil;

import static axil.CApi.*;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.LongFunction;

/** A model of any format as its file states it, with a formula for every shape. No weights have been read yet. */
public final class Graph implements AutoCloseable {
  private final Handle handle;

  private Graph(long graph) {
    handle = new Handle("graph", graph, CApi::axil_graph_free);
  }

  /** The format is told from the content. */
  public static Graph read(Path path) {
    return read(path, new ReadOptions());
  }

  public static Graph read(Path path, ReadOptions options) {
    try (Call call = new Call()) {
      return new Graph(Call.result(graph -> axil_graph_read(call.path(path), options.toNative(call), graph)));
    }
  }

  /** The same from memory, as for a resource in a jar. */
  public static Graph read(byte[] bytes) {
    return read(bytes, new ReadOptions());
  }

  public static Graph read(byte[] bytes, ReadOptions options) {
    try (Call call = new Call()) {
      long copy = call.copy(bytes);
      return new Graph(Call.result(graph -> axil_graph_read_bytes(copy, bytes.length, options.toNative(call), graph)));
    }
  }

  /** As in "ONNX, opset 17". */
  public String format() {
    return ask(CApi::axil_graph_format);
  }

  /** Weights are not inputs. */
  public List<Value> inputs() {
    return ask(graph -> Call.untilNull(i -> axil_graph_input(graph, i), Value::new));
  }

  public List<Value> outputs() {
    return ask(graph -> Call.untilNull(i -> axil_graph_output(graph, i), Value::new));
  }

  /** Every tensor that the file names, in order of definition. Any of them can be made an output. */
  public Map<String, Value> values() {
    Map<String, Value> values = new LinkedHashMap<>();
    for (Value value : ask(graph -> Call.untilNull(i -> axil_graph_value(graph, i), Value::new))) {
      values.put(value.name(), value);
    }
    return Collections.unmodifiableMap(values);
  }

  public List<Constraint> constraints() {
    return ask(graph -> Call.untilNull(i -> axil_graph_constraint(graph, i), Constraint::new));
  }

  /** Why the graph cannot be compiled, with an entry for each kind of operator. Empty if it can. */
  public List<String> unsupported() {
    return ask(graph -> Call.untilNull(i -> axil_graph_unsupported(graph, i), Call::textAt));
  }

  /** The names of the classes, if they come with the model, as in MXNet's synset.txt. */
  public List<String> labels() {
    return ask(graph -> Call.untilNull(i -> axil_graph_label(graph, i), Call::textAt));
  }

  /** The texts that the model's author has stored with it, by key. */
  public Map<String, String> metadata() {
    return ask(graph -> Metadata.read(i -> axil_graph_metadata(graph, i)));
  }

  /** Whether it can be read with {@link ReadOptions#masks}. */
  public boolean takesMasks() {
    return ask(CApi::axil_graph_takes_masks) != 0;
  }

  /** Whether it can be read with {@link ReadOptions#states}. */
  public boolean hasStates() {
    return ask(CApi::axil_graph_has_states) != 0;
  }

  /** Whether the batch size is free, and the graph proves that no sample of a batch changes another's result. */
  public boolean independentSamples() {
    int[] answer = new int[1];
    Call.check(ask(graph -> axil_graph_independent_samples(graph, answer)));
    return answer[0] != 0;
  }

  /** The number of elements in the weights. */
  public long parameterCount() {
    return ask(graph -> Call.result(count -> axil_graph_parameter_count(graph, count)));
  }

  /** Arithmetic operations in one run; a multiply-add counts as two. */
  public Dim flops() {
    return ask(graph -> Dim.adopt(Call.result(flops -> axil_graph_flops(graph, flops))));
  }

  /**
   * Bytes that one run needs for intermediate results and outputs. Empty if that depends on data, or on a symbol that
   * `sizes` leaves open. Throws if they break a constraint.
   */
  public OptionalLong peakMemory(Map<String, ? extends Number> sizes) {
    try (Call call = new Call()) {
      long graph = call.use(handle);
      long[] names = call.texts(sizes.keySet());
      long[] numbers = Dim.numbers(sizes);
      long bytes = Call.result(result -> axil_graph_peak_memory(graph, names, numbers, names.length, result));
      return bytes == ANY ? OptionalLong.empty() : OptionalLong.of(bytes);
    }
  }

  /** Copies of the arrays that the file stores. */
  public Tensors weights() {
    return ask(graph -> Tensors.resultOf(list -> axil_graph_weights(graph, list)));
  }

  /** Its structure, with the shapes of each op's results in its uiLabelExtra. */
  public UiLog toUiLog() {
    return ask(graph -> UiLog.adopt(Call.result(log -> axil_graph_to_ui_log(graph, log))));
  }

  /** Reads the weights and prepares to run. The model needs neither this graph nor the file afterwards. */
  public Model compile() {
    return compile(new CompileOptions());
  }

  public Model compile(CompileOptions options) {
    try (Call call = new Call()) {
      return new Model(Call.result(model -> axil_graph_compile(call.use(handle), options.toNative(call), model)));
    }
  }

  /** Converts it to an ONNX model, which is written whole or not at all. */
  public void save(Path path) {
    save(path, new SaveOptions());
  }

  /** Returns what the check has found, if there was one. Logs a warning if ONNX Runtime cannot run the result. */
  public Optional<Verification> save(Path path, SaveOptions options) {
    try (Call call = new Call()) {
      long graph = call.use(handle);
      long found = Call.result(result -> axil_graph_save(graph, call.path(path), options.toNative(call), result));
      Optional<Verification> verification = found == 0 ? Optional.empty() : Optional.of(Verification.adopt(found));
      if (hasFloat64()) {
        warnOfFloat64(path);
      }
      return verification;
    }
  }

  /** Compares the model as it usually runs with a run on plain kernels and without rewrites. */
  public Verification verify() {
    return verify(this, new VerifyOptions());
  }

  public Verification verify(VerifyOptions options) {
    return verify(this, options);
  }

  /** Compares `other` as it usually runs with this graph without rewrites. */
  public Verification verify(Graph other) {
    return verify(other, new VerifyOptions());
  }

  public Verification verify(Graph other, VerifyOptions options) {
    try (Call call = new Call()) {
      long first = call.use(handle);
      long second = other == this ? 0 : call.use(other.handle);
      return Verification.adopt(Call.result(found -> axil_graph_verify(first, second, options.toNative(call), found)));
    }
  }

  /**
   * Writes it as ONNX in Int8, Int4, Float16 or Float32, and measures what that loses. Throws, and writes nothing, if
   * no result meets the least cosine.
   */
  public QuantizeReport quantize(Path path, DType to, QuantizeOptions options) {
    try (Call call = new Call()) {
      long graph = call.use(handle);
      return QuantizeReport.adopt(
          Call.result(report -> axil_graph_quantize(graph, call.path(path), to.ordinal(), options.toNative(call), report)));
    }
  }

  @Override
  public void close() {
    handle.close();
  }

  private boolean hasFloat64() {
    return ask(graph -> Call.untilNull(i -> axil_graph_value(graph, i), CApi::axil_value_dtype))
        .contains(DType.Float64.ordinal());
  }

  private static void warnOfFloat64(Path saved) {
    try (Graph result = read(saved)) {
      byte[] caveat = result.ask(graph -> Call.bytes(text -> axil_graph_float64_caveat(graph, text)));
      if (caveat.length > 0) {
        String remedy = ". Save with new SaveOptions().float32(true) for a file that it runs";
        System.getLogger("axil").log(System.Logger.Level.WARNING, new String(caveat, UTF_8) + remedy);
      }
    }
  }

  private <T> T ask(LongFunction<T> question) {
    try (Call call = new Call()) {
      return question.apply(call.use(handle));
    }
  }
}
