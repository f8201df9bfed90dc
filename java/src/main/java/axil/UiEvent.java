package axil;

import java.time.Instant;
import java.util.Objects;

/** What was measured in training, and when. Events of one name, such as "losses/totalLoss", form a series. */
public abstract class UiEvent {
  private final String name;
  private final Instant timestamp;
  private final int iteration;
  private final int epoch;

  UiEvent(String name, Instant timestamp, int iteration, int epoch) {
    this.name = Objects.requireNonNull(name);
    this.timestamp = Objects.requireNonNull(timestamp);
    this.iteration = iteration;
    this.epoch = epoch;
  }

  /** Copies an axil_ui_event. */
  UiEvent(StructReader struct) {
    this(struct.text(), Instant.ofEpochMilli(struct.int64()), struct.int32(), struct.int32());
  }

  public String name() {
    return name;
  }

  /** A log keeps it to the millisecond. */
  public Instant timestamp() {
    return timestamp;
  }

  public int iteration() {
    return iteration;
  }

  public int epoch() {
    return epoch;
  }

  void write(StructWriter struct) {
    struct.text(name).int64(timestamp.toEpochMilli()).int32(iteration).int32(epoch);
  }
}
