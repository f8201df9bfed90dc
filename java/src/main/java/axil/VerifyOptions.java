package axil;

import static axil.CApi.*;

import java.util.Map;

/** For {@link Graph#verify}. */
public final class VerifyOptions extends Options<VerifyOptions> {
  /** The defaults: inputs are made up, in as many ways as it takes to reach each branch. */
  public VerifyOptions() {}

  /** Inputs to compare on, as {@link Model#run} takes them. Those that are left out are made up. */
  public VerifyOptions inputs(Map<String, ?> given) {
    Inputs inputs = new Inputs(given);
    for (int i = 0; i < inputs.names.size(); i++) {
      String name = inputs.names.get(i);
      Tensor tensor = inputs.tensors.get(i);
      with((options, call) -> axil_options_add_input(options, call.text(name), call.use(tensor)));
    }
    return this;
  }

  /** By default 1e-4, and more for an output that the model's own rounding moves by more. */
  public VerifyOptions tolerance(double share) {
    return with((options, call) -> axil_options_set_tolerance(options, share));
  }

  public VerifyOptions threads(int count) {
    return with((options, call) -> axil_options_set_threads(options, count));
  }
}
