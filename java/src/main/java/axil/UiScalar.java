package axil;

import java.time.Instant;

/** One point of a curve, such as the loss. */
public final class UiScalar extends UiEvent {
  private final double value;

  public UiScalar(String name, Instant timestamp, int iteration, int epoch, double value) {
    super(name, timestamp, iteration, epoch);
    this.value = value;
  }

  /** Copies an axil_ui_scalar. */
  UiScalar(StructReader struct) {
    super(struct);
    value = struct.real();
  }

  public double value() {
    return value;
  }

  @Override
  public String toString() {
    return name() + " at iteration " + iteration() + ": " + value;
  }

  @Override
  void write(StructWriter struct) {
    super.write(struct);
    struct.real(value);
  }
}
