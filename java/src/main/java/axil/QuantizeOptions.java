package axil;

import static axil.CApi.*;

import java.util.Map;

/** For {@link Graph#quantize}. */
public final class QuantizeOptions extends Options<QuantizeOptions> {
  /** The defaults: with no samples, only what needs no data is quantised. */
  public QuantizeOptions() {}

  /** Adds real inputs, as {@link Model#run} takes them. A batch counts as several samples. */
  public QuantizeOptions samples(Iterable<? extends Map<String, ?>> given) {
    for (Map<String, ?> sample : given) {
      Inputs inputs = new Inputs(sample);
      with((options, call) -> axil_options_add_sample(
          options, call.texts(inputs.names), Call.each(inputs.tensors, call::use), inputs.names.size()));
    }
    return this;
  }

  /** Layers stay in float until this holds on held-out samples. By default 0.99, and 0.95 for Int4. */
  public QuantizeOptions minCosine(double cosine) {
    return with((options, call) -> axil_options_set_min_cosine(options, cosine));
  }

  public QuantizeOptions threads(int count) {
    return with((options, call) -> axil_options_set_threads(options, count));
  }
}
