package axil;

import static axil.CApi.*;

/** For {@link Graph#save}. */
public final class SaveOptions extends Options<SaveOptions> {
  /** The defaults: simplified, and checked only if the result replaces its original. */
  public SaveOptions() {}

  /** From 13 on. By default 17, or the oldest after it that can hold the graph. */
  public SaveOptions opset(int version) {
    return with((options, call) -> axil_options_set_opset(options, version));
  }

  /** False means no rewrites, so that every tensor that the outputs need keeps its name. */
  public SaveOptions simplify(boolean isSimplified) {
    return with((options, call) -> axil_options_set_simplify(options, Call.flag(isSimplified)));
  }

  /** True writes float32 wherever the model has float64, in its inputs and outputs too. */
  public SaveOptions float32(boolean isNarrowed) {
    return with((options, call) -> axil_options_set_float32(options, Call.flag(isNarrowed)));
  }

  /** True spells out fused and quantised operators too. Otherwise an ONNX file that has such keeps its nodes. */
  public SaveOptions standard(boolean isStandard) {
    return with((options, call) -> axil_options_set_standard(options, Call.flag(isStandard)));
  }

  /** True compares the result with the original, and writes it only if they agree. */
  public SaveOptions check(boolean isChecked) {
    return with((options, call) -> axil_options_set_check(options, Call.flag(isChecked)));
  }

  /** The same check, with chosen inputs or a tolerance. */
  public SaveOptions check(VerifyOptions how) {
    return check(true).withAll(how);
  }
}
