package axil;

import static axil.CApi.*;

/** For {@link Graph#compile}. */
public final class CompileOptions extends Options<CompileOptions> {
  /** The defaults: optimised, with all the threads and memory that the process may use. */
  public CompileOptions() {}

  /** Results are the same bits at any count. */
  public CompileOptions threads(int count) {
    return with((options, call) -> axil_options_set_threads(options, count));
  }

  /** What one run may take for intermediate results and outputs. */
  public CompileOptions memoryLimit(long bytes) {
    if (bytes < 0) {
      throw new AxilException("a memory limit cannot be " + bytes + " bytes");
    }
    return with((options, call) -> axil_options_set_memory_limit(options, bytes));
  }

  /** False means plain kernels and no rewrites: slow, and the reference for the rest. */
  public CompileOptions optimize(boolean isOptimized) {
    return with((options, call) -> axil_options_set_optimize(options, Call.flag(isOptimized)));
  }
}
