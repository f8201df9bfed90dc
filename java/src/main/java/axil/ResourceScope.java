package axil;

import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;

/** Closes, when it is closed, each {@link NDArray} that its thread has made since it was opened. Scopes may nest. */
public final class ResourceScope implements AutoCloseable {
  private static final ThreadLocal<ResourceScope> INNERMOST = new ThreadLocal<>();

  private final ResourceScope outer = current();
  private final Set<NDArray> arrays = Collections.newSetFromMap(new IdentityHashMap<>(4));
  private volatile boolean isClosed;

  /** Opens it. */
  public ResourceScope() {
    INNERMOST.set(this);
  }

  /** Lets an array outlive this scope. The scope around it closes the array, or the caller if there is none. */
  public void moveToOuterScope(NDArray array) {
    if (remove(array)) {
      array.enter(firstOpen(outer));
    }
  }

  @Override
  public void close() {
    isClosed = true;
    INNERMOST.set(current());
    takeAll().forEach(NDArray::close);
  }

  /** Null outside any scope. */
  static ResourceScope current() {
    return firstOpen(INNERMOST.get());
  }

  synchronized void add(NDArray array) {
    arrays.add(array);
  }

  synchronized boolean remove(NDArray array) {
    return arrays.remove(array);
  }

  private synchronized List<NDArray> takeAll() {
    List<NDArray> all = new ArrayList<>(arrays);
    arrays.clear();
    return all;
  }

  /** Scopes may be closed out of order, or by another thread. */
  private static ResourceScope firstOpen(ResourceScope innermost) {
    ResourceScope scope = innermost;
    while (scope != null && scope.isClosed) {
      scope = scope.outer;
    }
    return scope;
  }
}
