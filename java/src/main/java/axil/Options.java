package axil;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** What all options share. Each setter changes the options and returns them, so that calls can be chained. */
public abstract class Options<Self extends Options<Self>> {
  /** Calls one setter of axil_options, and returns its error. */
  interface Setting {
    long apply(long options, Call call);
  }

  private final List<Setting> settings = new ArrayList<>();
  private Duration timeout;

  Options() {}

  /** After this long, the call throws a CancellationException. So it does if its thread is interrupted. */
  public Self timeout(Duration limit) {
    timeout = limit;
    return self();
  }

  /** Null if there is none. */
  Duration timeout() {
    return timeout;
  }

  Self with(Setting setting) {
    settings.add(setting);
    return self();
  }

  Self withAll(Options<?> other) {
    settings.addAll(other.settings);
    return timeout(other.timeout == null ? timeout : other.timeout);
  }

  /** An axil_options that lives as long as the call. */
  long toNative(Call call) {
    long options = Interrupt.ownOptions(call, timeout);
    settings.forEach(setting -> Call.check(setting.apply(options, call)));
    return options;
  }

  @SuppressWarnings("unchecked")
  private Self self() {
    return (Self) this;
  }
}
