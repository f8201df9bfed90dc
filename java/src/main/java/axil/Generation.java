package axil;

import static axil.CApi.*;

import java.time.Duration;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** One text in the making. It is for one thread at a time. */
public final class Generation implements AutoCloseable {
  /** Why there are no more tokens. */
  public enum Ending {
    // In the order of axil/c/generator.h.
    NONE,
    STOP_TOKEN,
    MAX_TOKENS,
    FULL_CONTEXT
  }

  private final Handle handle;
  private final Duration timeout;
  private final long start = System.nanoTime();

  /** Takes over an axil_generation. A null timeout is none. */
  Generation(long generation, Duration timeout) {
    handle = new Handle("generation", generation, CApi::axil_generation_free);
    this.timeout = timeout;
  }

  /** Computes the next token, or nothing at the end. */
  public OptionalLong next() {
    try (Call call = new Call()) {
      long options = Interrupt.options(call, timeLeft());
      long token = Call.result(result -> axil_generation_next(call.use(handle), options, result));
      return token == ANY ? OptionalLong.empty() : OptionalLong.of(token);
    }
  }

  /** The remaining tokens, each computed when the stream asks for it. */
  public LongStream tokens() {
    return Stream.generate(this::next).takeWhile(OptionalLong::isPresent).mapToLong(OptionalLong::getAsLong);
  }

  public Ending ending() {
    int[] ending = new int[1];
    try (Call call = new Call()) {
      Call.check(axil_generation_ending(call.use(handle), ending));
    }
    return Ending.values()[ending[0]];
  }

  @Override
  public void close() {
    handle.close();
  }

  private Duration timeLeft() {
    if (timeout == null) {
      return null;
    }
    Duration left = timeout.minusNanos(System.nanoTime() - start);
    return left.isNegative() ? Duration.ZERO : left;
  }
}
