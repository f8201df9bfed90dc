package axil;

import static axil.CApi.*;

/** For {@link Generator#generate}. The timeout is for the whole text. */
public final class GenerateOptions extends Options<GenerateOptions> {
  /** The defaults, which come from the configuration in the model's folder. */
  public GenerateOptions() {}

  /** Of new ones. */
  public GenerateOptions maxTokens(long count) {
    return with((options, call) -> axil_options_set_max_tokens(options, count));
  }

  /** 0 always takes the likeliest token. */
  public GenerateOptions temperature(double temperature) {
    return with((options, call) -> axil_options_set_temperature(options, temperature));
  }

  /** Draws among that many of the likeliest. 0 is for all. */
  public GenerateOptions topK(long count) {
    return with((options, call) -> axil_options_set_top_k(options, count));
  }

  /** Draws among the fewest that together are this likely. */
  public GenerateOptions topP(double probability) {
    return with((options, call) -> axil_options_set_top_p(options, probability));
  }

  /** Over 1, it lowers the chance of tokens that the text has already. */
  public GenerateOptions repetitionPenalty(double penalty) {
    return with((options, call) -> axil_options_set_repetition_penalty(options, penalty));
  }

  /** The same seed gives the same draws. */
  public GenerateOptions seed(long seed) {
    return with((options, call) -> axil_options_set_seed(options, seed));
  }

  /** Tokens that end the text, and are not given out. With none, it never stops early. */
  public GenerateOptions stop(long... tokens) {
    long[] kept = tokens.clone();
    return with((options, call) -> axil_options_set_stop(options, kept, kept.length));
  }
}
