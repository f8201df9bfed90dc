package axil;

import static axil.CApi.*;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** SameDiff's UI log: a graph's structure without its weights, and what was measured while it trained. */
public final class UiLog {
  /** It starts empty. */
  public static final class Builder {
    private List<String> inputs = List.of();
    private List<String> outputs = List.of();
    private final List<UiVariable> variables = new ArrayList<>();
    private final List<UiOp> ops = new ArrayList<>();
    private final List<UiScalar> scalars = new ArrayList<>();
    private final List<UiHistogram> histograms = new ArrayList<>();

    private Builder() {}

    public Builder inputs(String... names) {
      inputs = List.of(names);
      return this;
    }

    public Builder outputs(String... names) {
      outputs = List.of(names);
      return this;
    }

    public Builder add(UiVariable variable) {
      variables.add(variable);
      return this;
    }

    public Builder add(UiOp op) {
      ops.add(op);
      return this;
    }

    public Builder add(UiScalar scalar) {
      scalars.add(scalar);
      return this;
    }

    public Builder add(UiHistogram histogram) {
      histograms.add(histogram);
      return this;
    }

    /** In place of those that it has. */
    public Builder ops(List<UiOp> replacements) {
      ops.clear();
      ops.addAll(replacements);
      return this;
    }

    public Builder variables(List<UiVariable> replacements) {
      variables.clear();
      variables.addAll(replacements);
      return this;
    }

    public UiLog build() {
      return new UiLog(this);
    }
  }

  private final List<String> inputs;
  private final List<String> outputs;
  private final List<UiVariable> variables;
  private final List<UiOp> ops;
  private final List<UiScalar> scalars;
  private final List<UiHistogram> histograms;
  private final boolean isUnfinished;

  private UiLog(Builder builder) {
    inputs = builder.inputs;
    outputs = builder.outputs;
    variables = List.copyOf(builder.variables);
    ops = List.copyOf(builder.ops);
    scalars = List.copyOf(builder.scalars);
    histograms = List.copyOf(builder.histograms);
    isUnfinished = false;
  }

  private UiLog(StructReader struct) {
    inputs = struct.texts();
    outputs = struct.texts();
    variables = List.copyOf(struct.list(UiVariable::new));
    ops = List.copyOf(struct.list(UiOp::new));
    scalars = List.copyOf(struct.list(UiScalar::new));
    histograms = List.copyOf(struct.list(UiHistogram::new));
    isUnfinished = struct.int32() != 0;
  }

  /** Takes over an axil_ui_log. */
  static UiLog adopt(long log) {
    return StructReader.take(log, CApi::axil_ui_log_free, UiLog::new);
  }

  /** Reads what ND4J's UIListener or LogFileWriter has written, even while training goes on. */
  public static UiLog read(Path path) {
    try (Call call = new Call()) {
      return adopt(Call.result(log -> axil_ui_log_read(call.path(path), log)));
    }
  }

  public static Builder newBuilder() {
    return new Builder();
  }

  public Builder toBuilder() {
    Builder builder = new Builder().variables(variables).ops(ops);
    builder.inputs = inputs;
    builder.outputs = outputs;
    builder.scalars.addAll(scalars);
    builder.histograms.addAll(histograms);
    return builder;
  }

  public List<String> inputs() {
    return inputs;
  }

  public List<String> outputs() {
    return outputs;
  }

  public List<UiVariable> variables() {
    return variables;
  }

  /** In any order. The ops of a loop form a cycle. */
  public List<UiOp> ops() {
    return ops;
  }

  public List<UiScalar> scalars() {
    return scalars;
  }

  public List<UiHistogram> histograms() {
    return histograms;
  }

  /** Whether the file ended within a record. All before that has been read. */
  public boolean isUnfinished() {
    return isUnfinished;
  }

  /** Writes a log that ND4J reads, whole or not at all. */
  public void save(Path path) {
    try (Call call = new Call()) {
      Call.check(axil_ui_log_write(StructWriter.struct(call, this, UiLog::write), call.path(path)));
    }
  }

  private void write(StructWriter struct) {
    struct.texts(inputs).texts(outputs).list(variables, UiVariable::write).list(ops, UiOp::write);
    struct.list(scalars, UiScalar::write).list(histograms, UiHistogram::write).int32(0);
  }
}
