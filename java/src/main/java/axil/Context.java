package axil;

import java.util.Objects;

/** Where a model runs, which is always the CPU. */
public final class Context {
  private static final Context CPU = new Context(0, true);

  /** 0 for one for each physical core that the process may use. */
  final int threads;

  final boolean normalizer;

  /** As in MXNet, every number means the same CPU. Any other device is refused. */
  public Context(String deviceType, int deviceId) {
    this(0, true);
    if (!deviceType.equals("cpu") && !deviceType.equals("cpu_pinned")) {
      throw new AxilException(
          AxilException.Kind.UNSUPPORTED,
          "there is no device " + deviceType + "(" + deviceId + "): Axil runs only on the CPU, so use Context.cpu()");
    }
  }

  private Context(int threads, boolean normalizer) {
    this.threads = threads;
    this.normalizer = normalizer;
  }

  public static Context cpu() {
    return CPU;
  }

  /** As in MXNet, every number means the same CPU. */
  public static Context cpu(int deviceId) {
    return CPU;
  }

  /** Throws an AxilException, as there is only the CPU. */
  public static Context gpu() {
    return gpu(0);
  }

  /** Throws an AxilException, as there is only the CPU. */
  public static Context gpu(int deviceId) {
    return new Context("gpu", deviceId);
  }

  public static Context defaultCtx() {
    return CPU;
  }

  /** A context whose models use this many threads, rather than all that the process may. */
  public Context withThreads(int count) {
    if (count < 1) {
      throw new AxilException("threads must be at least 1, not " + count);
    }
    return new Context(count, normalizer);
  }

  /** A context whose DL4J models leave out the normaliser that they store, so that the caller scales the data. */
  public Context withoutNormalizer() {
    return new Context(threads, false);
  }

  public String deviceType() {
    return "cpu";
  }

  /** MXNet's number for the CPU. */
  public int deviceTypeid() {
    return 1;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Context && threads == ((Context) other).threads
        && normalizer == ((Context) other).normalizer;
  }

  @Override
  public int hashCode() {
    return Objects.hash(threads, normalizer);
  }

  @Override
  public String toString() {
    return "cpu(0)";
  }
}
