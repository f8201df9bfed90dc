package axil;

import java.time.Instant;
import java.util.List;

/** Counts in bins, which either have bounds or are categories. */
public final class UiHistogram extends UiEvent {
  private final List<Double> counts;
  private final List<Double> lower;
  private final List<Double> upper;
  private final List<String> labels;

  /** With two bounds for each bin. */
  public UiHistogram(
      String name, Instant timestamp, int iteration, int epoch, List<Double> counts, List<Double> lower,
      List<Double> upper) {
    super(name, timestamp, iteration, epoch);
    this.counts = List.copyOf(counts);
    this.lower = List.copyOf(lower);
    this.upper = List.copyOf(upper);
    labels = List.of();
  }

  /** Of categories. */
  public UiHistogram(
      String name, Instant timestamp, int iteration, int epoch, List<Double> counts, List<String> labels) {
    super(name, timestamp, iteration, epoch);
    this.counts = List.copyOf(counts);
    lower = List.of();
    upper = List.of();
    this.labels = List.copyOf(labels);
  }

  /** Copies an axil_ui_histogram. */
  UiHistogram(StructReader struct) {
    super(struct);
    counts = List.copyOf(struct.list(StructReader::real));
    lower = List.copyOf(struct.list(StructReader::real));
    upper = List.copyOf(struct.list(StructReader::real));
    labels = struct.texts();
  }

  public List<Double> counts() {
    return counts;
  }

  /** Empty if the bins are categories. */
  public List<Double> lower() {
    return lower;
  }

  public List<Double> upper() {
    return upper;
  }

  /** Of the categories, if they have any. */
  public List<String> labels() {
    return labels;
  }

  @Override
  public String toString() {
    return name() + " at iteration " + iteration() + ": " + counts;
  }

  @Override
  void write(StructWriter struct) {
    super.write(struct);
    for (List<Double> reals : List.of(counts, lower, upper)) {
      struct.list(reals, (real, array) -> array.real(real));
    }
    struct.texts(labels);
  }
}
