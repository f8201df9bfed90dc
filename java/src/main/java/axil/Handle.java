package axil;

import java.lang.ref.Cleaner;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;

/** Native memory. It is freed when it has been closed or forgotten, and the last call that uses it has ended. */
final class Handle {
  private static final Cleaner CLEANER = Cleaner.create();

  /** Holds no reference to the handle, which could otherwise never be collected. */
  static final class Share {
    final long address;
    private final LongConsumer free;
    private final AtomicInteger holders = new AtomicInteger(1);

    private Share(long address, LongConsumer free) {
      this.address = address;
      this.free = free;
    }

    void release() {
      if (holders.decrementAndGet() == 0) {
        free.accept(address);
      }
    }
  }

  private final String kind;
  private final Share share;
  private final Cleaner.Cleanable cleanable;
  private boolean closed;

  Handle(String kind, long address, LongConsumer free) {
    this.kind = kind;
    share = new Share(address, free);
    cleanable = CLEANER.register(this, share::release);
  }

  /** The caller must release it. */
  synchronized Share acquire() {
    checkOpen();
    share.holders.incrementAndGet();
    return share;
  }

  /** The memory stays until `user` has been collected. */
  void keepFor(Object user) {
    CLEANER.register(user, acquire()::release);
  }

  synchronized void checkOpen() {
    if (closed) {
      throw new IllegalStateException("this " + kind + " is closed");
    }
  }

  synchronized boolean isClosed() {
    return closed;
  }

  synchronized void close() {
    closed = true;
    cleanable.clean();
  }
}
