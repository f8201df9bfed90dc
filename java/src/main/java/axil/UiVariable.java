package axil;

import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** A tensor of a {@link UiLog}. */
public final class UiVariable {
  /** A VARIABLE is trainable, and an ARRAY is the result of an op. */
  public enum Kind {
    // In the order of axil/c/ui_log.h.
    VARIABLE,
    CONSTANT,
    ARRAY,
    PLACEHOLDER,
    TENSOR_LIST
  }

  /** What is not set stays empty. */
  public static final class Builder {
    private final String name;
    private final Kind kind;
    private TensorType type = TensorType.UNKNOWN;
    private String outputOfOp = "";
    private List<String> inputsForOp = List.of();
    private List<String> controlDeps = List.of();
    private List<String> controlDepsForOp = List.of();
    private List<String> controlDepsForVar = List.of();
    private String uiLabelExtra = "";
    private Tensor constantValue;

    private Builder(String name, Kind kind) {
      this.name = Objects.requireNonNull(name);
      this.kind = Objects.requireNonNull(kind);
    }

    public Builder type(TensorType chosen) {
      type = Objects.requireNonNull(chosen);
      return this;
    }

    public Builder outputOfOp(String text) {
      outputOfOp = Objects.requireNonNull(text);
      return this;
    }

    public Builder inputsForOp(String... names) {
      inputsForOp = List.of(names);
      return this;
    }

    public Builder controlDeps(String... names) {
      controlDeps = List.of(names);
      return this;
    }

    public Builder controlDepsForOp(String... names) {
      controlDepsForOp = List.of(names);
      return this;
    }

    public Builder controlDepsForVar(String... names) {
      controlDepsForVar = List.of(names);
      return this;
    }

    public Builder uiLabelExtra(String text) {
      uiLabelExtra = Objects.requireNonNull(text);
      return this;
    }

    /** Keeps a copy. */
    public Builder constantValue(Tensor value) {
      constantValue = value.cast(value.dtype());
      return this;
    }

    public UiVariable build() {
      return new UiVariable(this);
    }
  }

  private final String name;
  private final Kind kind;
  private final TensorType type;
  private final String outputOfOp;
  private final List<String> inputsForOp;
  private final List<String> controlDeps;
  private final List<String> controlDepsForOp;
  private final List<String> controlDepsForVar;
  private final String uiLabelExtra;
  private final Tensor constantValue;

  private UiVariable(Builder builder) {
    name = builder.name;
    kind = builder.kind;
    type = builder.type;
    outputOfOp = builder.outputOfOp;
    inputsForOp = builder.inputsForOp;
    controlDeps = builder.controlDeps;
    controlDepsForOp = builder.controlDepsForOp;
    controlDepsForVar = builder.controlDepsForVar;
    uiLabelExtra = builder.uiLabelExtra;
    constantValue = builder.constantValue;
  }

  /** Copies an axil_ui_variable. */
  UiVariable(StructReader struct) {
    name = struct.text();
    kind = Kind.values()[struct.int32()];
    type = TensorType.read(struct);
    outputOfOp = struct.text();
    inputsForOp = struct.texts();
    controlDeps = struct.texts();
    controlDepsForOp = struct.texts();
    controlDepsForVar = struct.texts();
    uiLabelExtra = struct.text();
    long value = struct.int64();
    constantValue = value == 0 ? null : Tensor.sharing(value);
  }

  public static Builder newBuilder(String name, Kind kind) {
    return new Builder(name, kind);
  }

  public Builder toBuilder() {
    Builder builder = new Builder(name, kind);
    builder.type = type;
    builder.outputOfOp = outputOfOp;
    builder.inputsForOp = inputsForOp;
    builder.controlDeps = controlDeps;
    builder.controlDepsForOp = controlDepsForOp;
    builder.controlDepsForVar = controlDepsForVar;
    builder.uiLabelExtra = uiLabelExtra;
    builder.constantValue = constantValue;
    return builder;
  }

  public String name() {
    return name;
  }

  public Kind kind() {
    return kind;
  }

  /** A log has no names for sizes, so those are written as unknown. */
  public TensorType type() {
    return type;
  }

  public String outputOfOp() {
    return outputOfOp;
  }

  public List<String> inputsForOp() {
    return inputsForOp;
  }

  /** What must be computed before this is available. */
  public List<String> controlDeps() {
    return controlDeps;
  }

  public List<String> controlDepsForOp() {
    return controlDepsForOp;
  }

  public List<String> controlDepsForVar() {
    return controlDepsForVar;
  }

  public String uiLabelExtra() {
    return uiLabelExtra;
  }

  /** A copy. A log holds the values of small constants only. */
  public Optional<Tensor> constantValue() {
    return Optional.ofNullable(constantValue).map(value -> value.cast(value.dtype()));
  }

  @Override
  public String toString() {
    return name + ": " + type;
  }

  void write(StructWriter struct) {
    struct.text(name).int32(kind.ordinal());
    type.write(struct);
    struct.text(outputOfOp).texts(inputsForOp).texts(controlDeps).texts(controlDepsForOp).texts(controlDepsForVar);
    struct.text(uiLabelExtra).tensor(constantValue);
  }
}
