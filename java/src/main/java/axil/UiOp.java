package axil;

import java.util.List;
import java.util.Objects;

/** A node of a {@link UiLog}. Its edges are names of variables. */
public final class UiOp {
  /** What is not set stays empty. */
  public static final class Builder {
    private final String name;
    private final String opName;
    private List<String> inputs = List.of();
    private List<String> outputs = List.of();
    private List<String> controlDeps = List.of();
    private String uiLabelExtra = "";

    private Builder(String name, String opName) {
      this.name = Objects.requireNonNull(name);
      this.opName = Objects.requireNonNull(opName);
    }

    public Builder inputs(String... names) {
      inputs = List.of(names);
      return this;
    }

    public Builder outputs(String... names) {
      outputs = List.of(names);
      return this;
    }

    public Builder controlDeps(String... names) {
      controlDeps = List.of(names);
      return this;
    }

    public Builder uiLabelExtra(String text) {
      uiLabelExtra = Objects.requireNonNull(text);
      return this;
    }

    public UiOp build() {
      return new UiOp(this);
    }
  }

  private final String name;
  private final String opName;
  private final List<String> inputs;
  private final List<String> outputs;
  private final List<String> controlDeps;
  private final String uiLabelExtra;

  private UiOp(Builder builder) {
    name = builder.name;
    opName = builder.opName;
    inputs = builder.inputs;
    outputs = builder.outputs;
    controlDeps = builder.controlDeps;
    uiLabelExtra = builder.uiLabelExtra;
  }

  /** Copies an axil_ui_op. */
  UiOp(StructReader struct) {
    name = struct.text();
    opName = struct.text();
    inputs = struct.texts();
    outputs = struct.texts();
    controlDeps = struct.texts();
    uiLabelExtra = struct.text();
  }

  public static Builder newBuilder(String name, String opName) {
    return new Builder(name, opName);
  }

  public Builder toBuilder() {
    Builder builder = new Builder(name, opName);
    builder.inputs = inputs;
    builder.outputs = outputs;
    builder.controlDeps = controlDeps;
    builder.uiLabelExtra = uiLabelExtra;
    return builder;
  }

  public String name() {
    return name;
  }

  /** What it computes, as in "conv2d". */
  public String opName() {
    return opName;
  }

  public List<String> inputs() {
    return inputs;
  }

  public List<String> outputs() {
    return outputs;
  }

  /** The variables, or ops, that must be computed first. */
  public List<String> controlDeps() {
    return controlDeps;
  }

  /** One more line for the node's label. */
  public String uiLabelExtra() {
    return uiLabelExtra;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof UiOp && fields().equals(((UiOp) other).fields());
  }

  @Override
  public int hashCode() {
    return fields().hashCode();
  }

  @Override
  public String toString() {
    return name + ": " + outputs + " = " + opName + inputs;
  }

  void write(StructWriter struct) {
    struct.text(name).text(opName).texts(inputs).texts(outputs).texts(controlDeps).text(uiLabelExtra);
  }

  private List<Object> fields() {
    return List.of(name, opName, inputs, outputs, controlDeps, uiLabelExtra);
  }
}
