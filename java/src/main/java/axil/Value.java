package axil;

import static axil.CApi.*;
import static java.util.stream.Collectors.toUnmodifiableList;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The description of an input, an output or any other tensor of a graph. */
public final class Value {
  private final String name;
  private final DType dtype;
  private final List<Dim> shape;
  private final String layout;
  private final boolean isSequence;
  private final boolean isOptional;
  private final List<Object> keys;

  /** Copies an axil_value. */
  Value(long value) {
    name = Call.textAt(axil_value_name(value));
    dtype = DType.withCode(axil_value_dtype(value));
    int rank = axil_value_rank(value);
    shape = rank == ANY ? null : dims(value, rank);
    layout = axil_value_layout(value);
    isSequence = axil_value_is_sequence(value) != 0;
    isOptional = axil_value_is_optional(value) != 0;
    long keyTensor = axil_value_keys(value);
    keys = keyTensor == 0 ? null : keysIn(keyTensor);
  }

  public String name() {
    return name;
  }

  public DType dtype() {
    return dtype;
  }

  /** Empty if even the rank is unknown. */
  public Optional<List<Dim>> shape() {
    return Optional.ofNullable(shape);
  }

  /** A letter for each axis, as in "NCHW". Empty if that is not known. */
  public String layout() {
    return layout;
  }

  /** Whether it is a sequence of such tensors. */
  public boolean isSequence() {
    return isSequence;
  }

  /** Whether it may be absent. */
  public boolean isOptional() {
    return isOptional;
  }

  /**
   * The Strings or Longs whose values the last axis holds, if the file has a map here, as a classifier has from class
   * to score. An empty list stands for any integers, in ascending order.
   */
  public Optional<List<Object>> keys() {
    return Optional.ofNullable(keys);
  }

  /** That of the tensor, or of each in a sequence. A formula becomes a name. */
  public TensorType type() {
    return new TensorType(dtype, shape == null ? null : TensorShape.of(shape.toArray()));
  }

  /** As in "picture: float32[N,3,224,224]". */
  @Override
  public String toString() {
    return name + ": " + (isOptional ? "optional " : "") + (isSequence ? "sequence of " : "") + type();
  }

  private static List<Dim> dims(long value, int rank) {
    return IntStream.range(0, rank).mapToObj(axis -> dim(value, axis)).collect(toUnmodifiableList());
  }

  private static Dim dim(long value, int axis) {
    long size = axil_value_size(value, axis);
    return size == ANY ? Dim.adopt(Call.result(dim -> axil_value_dim(value, axis, dim))) : Dim.constant(size);
  }

  private static List<Object> keysIn(long address) {
    try (Tensor tensor = Tensor.sharing(address)) {
      if (tensor.dtype() == DType.String) {
        return List.of((Object[]) tensor.toStringArray());
      }
      return Arrays.stream(tensor.toLongArray()).boxed().collect(toUnmodifiableList());
    }
  }
}
