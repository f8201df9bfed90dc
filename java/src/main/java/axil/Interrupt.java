package axil;

import static axil.CApi.*;

import com.sun.jna.Callback;
import com.sun.jna.CallbackReference;
import com.sun.jna.Pointer;
import java.time.Duration;
import java.util.concurrent.CancellationException;

/** Makes the axil_options that stop a call at its timeout, or when its thread is interrupted. */
final class Interrupt {
  /** C's `cancelled` callback. JNA needs it to be public. */
  public interface Question extends Callback {
    int invoke(long context);
  }

  private static final Question IS_INTERRUPTED = context -> Call.flag(Thread.currentThread().isInterrupted());
  private static final long WITHOUT_TIMEOUT = newOptions(null);

  private Interrupt() {}

  /** Options that live as long as the call, and to which more may be added. A null timeout is none. */
  static long ownOptions(Call call, Duration timeout) {
    checkNow();
    return call.own(newOptions(timeout), CApi::axil_options_free);
  }

  /** The same for a run, which adds nothing. */
  static long options(Call call, Duration timeout) {
    checkNow();
    return timeout == null ? WITHOUT_TIMEOUT : ownOptions(call, timeout);
  }

  /** C asks only after 50 ms. */
  private static void checkNow() {
    if (Thread.currentThread().isInterrupted()) {
      throw new CancellationException("the work was cancelled");
    }
  }

  private static long newOptions(Duration timeout) {
    double seconds = timeout == null ? Double.POSITIVE_INFINITY : timeout.getSeconds() + 1e-9 * timeout.getNano();
    long question = Pointer.nativeValue(CallbackReference.getFunctionPointer(IS_INTERRUPTED));
    long options = Call.result(CApi::axil_options_create);
    Call.check(axil_options_set_interrupt(options, seconds, question, 0));
    return options;
  }
}
