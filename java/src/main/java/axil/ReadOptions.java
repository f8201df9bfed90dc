package axil;

import static axil.CApi.*;

import java.nio.file.Path;

/** For {@link Graph#read}. */
public final class ReadOptions extends Options<ReadOptions> {
  /** The defaults: the model as its file states it. */
  public ReadOptions() {}

  /** For a format that keeps its weights in a file of their own. */
  public ReadOptions weights(Path path) {
    return with((options, call) -> axil_options_set_weights(options, call.path(path)));
  }

  /** Makes any tensors of the file the outputs, in place of the model's own. */
  public ReadOptions outputs(String... names) {
    for (String name : names) {
      with((options, call) -> axil_options_add_output(options, call.text(name)));
    }
    return this;
  }

  /** In place of what the file declares. Each size is a number, the name of a symbol, or null for any size. */
  public ReadOptions shape(String input, Object... sizes) {
    return type(input, new TensorType(DType.Unknown, TensorShape.of(sizes)));
  }

  /** The same with an element type, for a file that states none. What `type` leaves unknown stays the file's. */
  public ReadOptions type(String input, TensorType type) {
    return with((options, call) -> axil_options_set_input_type(options, call.text(input), type.toNative(call)));
  }

  /** A letter for each axis, as in "NHWC", in place of those worked out from the graph. */
  public ReadOptions layout(String input, String letters) {
    return with((options, call) -> axil_options_set_layout(options, call.text(input), call.text(letters)));
  }

  /** Fixes a symbol in the inputs' shapes. */
  public ReadOptions size(String symbol, long size) {
    return with((options, call) -> axil_options_set_size(options, call.text(symbol), size));
  }

  /** False leaves out the normaliser that a DL4J model stores, so that the caller scales the data. */
  public ReadOptions normalizer(boolean isApplied) {
    return with((options, call) -> axil_options_set_normalizer(options, Call.flag(isApplied)));
  }

  /** True adds an input NAME_mask for each series that a DL4J model takes. */
  public ReadOptions masks(boolean hasMasks) {
    return with((options, call) -> axil_options_set_masks(options, Call.flag(hasMasks)));
  }

  /** True makes the recurrent state of a DL4J model inputs and outputs, for a session. */
  public ReadOptions states(boolean hasStates) {
    return with((options, call) -> axil_options_set_states(options, Call.flag(hasStates)));
  }
}
