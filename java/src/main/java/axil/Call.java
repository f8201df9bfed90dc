package axil;

import static axil.CApi.C;

import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.function.Function;

/** Keeps alive the native memory that some calls into C use, even if another thread closes it. */
final class Call implements AutoCloseable {
  private final List<Handle.Share> shares = new ArrayList<>();

  Pointer use(Handle handle) {
    Handle.Share share = handle.acquire();
    shares.add(share);
    return share.pointer;
  }

  /** Null stays null. */
  Pointer use(NDArray array) {
    return array == null ? null : use(array.handle);
  }

  Pointer[] use(Collection<NDArray> arrays) {
    return arrays.stream().map(this::use).toArray(Pointer[]::new);
  }

  @Override
  public void close() {
    shares.forEach(Handle.Share::release);
  }

  static void check(Pointer error) {
    if (error != null) {
      String message = C.axil_error_message(error);
      int kind = C.axil_error_kind(error);
      C.axil_error_free(error);
      if (kind == CApi.ERROR_CANCELLED) {
        throw new CancellationException(message);
      }
      throw new AxilException(AxilException.Kind.withCode(kind), message);
    }
  }

  /** What a function leaves in its last argument. */
  static Pointer result(Function<PointerByReference, Pointer> function) {
    PointerByReference result = new PointerByReference();
    check(function.apply(result));
    return result.getValue();
  }

  /** The same for a list of named arrays. */
  static List<Map.Entry<String, NDArray>> arrays(Function<PointerByReference, Pointer> function) {
    Pointer list = result(function);
    try {
      List<Map.Entry<String, NDArray>> arrays = new ArrayList<>();
      for (long size = C.axil_list_size(list); arrays.size() < size; ) {
        NDArray array = new NDArray(result(tensor -> C.axil_list_get(list, arrays.size(), tensor)));
        arrays.add(Map.entry(C.axil_list_name(list, arrays.size()), array));
      }
      return arrays;
    } finally {
      C.axil_list_free(list);
    }
  }
}
