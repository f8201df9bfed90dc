package axil;

import java.util.Arrays;
import java.util.List;

/**
 * An array in native memory that behaves as MXNet's does. Only {@link #reshape}, {@link #slice} and {@link #at} give
 * views, which share its elements; either may be closed first. Any use after closing throws an IllegalStateException.
 */
public final class NDArray extends NDArrayFunctions implements AutoCloseable {
  final Tensor tensor;
  private final Shape shape;
  private volatile ResourceScope scope;

  /** Takes over the tensor. */
  NDArray(Tensor tensor) {
    this.tensor = tensor;
    shape = Shape.of(tensor.shape());
    enter(ResourceScope.current());
  }

  /** A copy of the elements, which are in row-major order. */
  public NDArray(float[] elements, Shape shape, Context context) {
    this(Tensor.of(elements, shape.toLongs()));
  }

  public NDArray(List<Float> elements, Shape shape, Context context) {
    this(unbox(elements), shape, context);
  }

  public NDArray(double[] elements, Shape shape, Context context) {
    this(Tensor.of(elements, shape.toLongs()));
  }

  public NDArray(int[] elements, Shape shape, Context context) {
    this(Tensor.of(elements, shape.toLongs()));
  }

  public NDArray(long[] elements, Shape shape, Context context) {
    this(Tensor.of(elements, shape.toLongs()));
  }

  public NDArray(String[] elements, Shape shape, Context context) {
    this(Tensor.of(elements, shape.toLongs()));
  }

  /** Does nothing, as every operator has finished when it returns. */
  public void waitToRead() {}

  public Shape shape() {
    tensor.handle.checkOpen();
    return shape;
  }

  public DType dtype() {
    tensor.handle.checkOpen();
    return tensor.dtype();
  }

  /** The number of elements. */
  public int size() {
    return shape().product();
  }

  public Context context() {
    return Context.cpu();
  }

  /** This array itself, as there is only the CPU. */
  public NDArray asInContext(Context context) {
    return this;
  }

  /** For the plain interface. It shares the elements, and either may be closed first. */
  public Tensor asTensor() {
    try (Call call = new Call()) {
      return Tensor.sharing(call.use(tensor));
    }
  }

  /** A copy of the elements in row-major order, converted if they are of another type. */
  public float[] toArray() {
    return tensor.toFloatArray();
  }

  public double[] toFloat64Array() {
    return tensor.toDoubleArray();
  }

  public int[] toInt32Array() {
    return tensor.toIntArray();
  }

  public long[] toInt64Array() {
    return tensor.toLongArray();
  }

  public String[] toStringArray() {
    return tensor.toStringArray();
  }

  public float toScalar() {
    if (size() != 1) {
      throw new AxilException("an array of shape " + shape + " is not a scalar");
    }
    return toArray()[0];
  }

  /** Overwrites the elements, converting to their type. */
  public NDArray set(float[] elements) {
    return fillFrom(Tensor.of(elements, shape.toLongs()));
  }

  public NDArray set(double[] elements) {
    return fillFrom(Tensor.of(elements, shape.toLongs()));
  }

  public NDArray set(double value) {
    return new Invocation("_full").needed("shape", shape).needed("dtype", dtype()).needed("value", value).run(this)[0];
  }

  public NDArray set(NDArray other) {
    return cast(other, dtype().toString(), this)[0];
  }

  public NDArray copyTo(NDArray other) {
    return other.set(this);
  }

  public NDArray copyTo(Context context) {
    return copy();
  }

  public NDArray copy() {
    return new NDArray(tensor.cast(dtype()));
  }

  /** A copy. */
  public NDArray asType(DType type) {
    return cast(this, type.toString(), null)[0];
  }

  /** A view of part of the first axis. */
  public NDArray slice(int start, int stop) {
    return new Invocation("slice_axis").needed("axis", 0).needed("begin", start).needed("end", stop).view(this);
  }

  public NDArray slice(int index) {
    return slice(index, index + 1);
  }

  /** The same without the first axis, unless that is the only one. */
  public NDArray at(int index) {
    try (NDArray row = slice(index)) {
      return shape.length() == 1 ? row.slice(0) : new Invocation("squeeze").needed("axis", new Shape(0)).view(row);
    }
  }

  /** A copy with the axes reversed. */
  public NDArray T() {
    return transpose(this, null, null)[0];
  }

  /** A view. It takes MXNet's special sizes, such as -1. */
  public NDArray reshape(int... sizes) {
    return new Invocation("reshape").needed("shape", new Shape(sizes)).view(this);
  }

  public NDArray add(NDArray other) {
    return broadcast("add", other, null);
  }

  public NDArray add(double other) {
    return scalar("plus", other, null);
  }

  public NDArray addInplace(NDArray other) {
    return broadcast("add", other, this);
  }

  public NDArray addInplace(double other) {
    return scalar("plus", other, this);
  }

  public NDArray subtract(NDArray other) {
    return broadcast("sub", other, null);
  }

  public NDArray subtract(double other) {
    return scalar("minus", other, null);
  }

  public NDArray subtractInplace(NDArray other) {
    return broadcast("sub", other, this);
  }

  public NDArray subtractInplace(double other) {
    return scalar("minus", other, this);
  }

  public NDArray multiply(NDArray other) {
    return broadcast("mul", other, null);
  }

  public NDArray multiply(double other) {
    return scalar("mul", other, null);
  }

  public NDArray multiplyInplace(NDArray other) {
    return broadcast("mul", other, this);
  }

  public NDArray multiplyInplace(double other) {
    return scalar("mul", other, this);
  }

  public NDArray div(NDArray other) {
    return broadcast("div", other, null);
  }

  public NDArray div(double other) {
    return scalar("div", other, null);
  }

  public NDArray divInplace(NDArray other) {
    return broadcast("div", other, this);
  }

  public NDArray divInplace(double other) {
    return scalar("div", other, this);
  }

  public NDArray mod(NDArray other) {
    return broadcast("mod", other, null);
  }

  public NDArray mod(double other) {
    return scalar("mod", other, null);
  }

  public NDArray modInplace(NDArray other) {
    return broadcast("mod", other, this);
  }

  public NDArray modInplace(double other) {
    return scalar("mod", other, this);
  }

  public NDArray pow(NDArray other) {
    return broadcast("power", other, null);
  }

  public NDArray pow(double other) {
    return scalar("power", other, null);
  }

  public NDArray powInplace(NDArray other) {
    return broadcast("power", other, this);
  }

  public NDArray powInplace(double other) {
    return scalar("power", other, this);
  }

  public NDArray greater(NDArray other) {
    return greater(this, other);
  }

  public NDArray greater(double other) {
    return greater(this, other);
  }

  public NDArray greaterEqual(NDArray other) {
    return greaterEqual(this, other);
  }

  public NDArray greaterEqual(double other) {
    return greaterEqual(this, other);
  }

  public NDArray lesser(NDArray other) {
    return lesser(this, other);
  }

  public NDArray lesser(double other) {
    return lesser(this, other);
  }

  public NDArray lesserEqual(NDArray other) {
    return lesserEqual(this, other);
  }

  public NDArray lesserEqual(double other) {
    return lesserEqual(this, other);
  }

  public boolean isDisposed() {
    return tensor.handle.isClosed();
  }

  /** The same as {@link #close}. */
  public void dispose() {
    close();
  }

  /** Does nothing, as an array does not hold on to those that it was computed from. */
  public NDArray disposeDeps() {
    return this;
  }

  @Override
  public void close() {
    tensor.close();
    ResourceScope owner = scope;
    if (owner != null) {
      owner.remove(this);
    }
  }

  /** Whether shape and values are the same, in any element types. NaN equals NaN. A closed array equals only itself. */
  @Override
  public boolean equals(Object other) {
    if (other == this || !(other instanceof NDArray)) {
      return other == this;
    }
    NDArray that = (NDArray) other;
    boolean areOpen = !isDisposed() && !that.isDisposed();
    return areOpen && shape.equals(that.shape) && Arrays.deepEquals(values(), that.values());
  }

  /** It follows the values, so do not write to an array that is a key of a map. */
  @Override
  public int hashCode() {
    return isDisposed() ? shape.hashCode() : 31 * shape.hashCode() + Arrays.deepHashCode(values());
  }

  /** The values, and then a line such as "&lt;NDArray (2,3) cpu(0) float32&gt;". */
  @Override
  public String toString() {
    String summary = "<NDArray " + shape + " " + context() + " " + tensor.dtype();
    return isDisposed() ? summary + ", closed>" : Printing.of(this) + "\n" + summary + ">";
  }

  /** Null is no scope. */
  void enter(ResourceScope owner) {
    scope = owner;
    if (owner != null) {
      owner.add(this);
    }
  }

  static float[] unbox(List<Float> elements) {
    float[] plain = new float[elements.size()];
    int next = 0;
    for (float element : elements) {
      plain[next++] = element;
    }
    return plain;
  }

  NDArray broadcast(String operation, NDArray other, NDArray out) {
    return new Invocation("broadcast_" + operation).input(this, other).run(out)[0];
  }

  NDArray scalar(String operation, double other, NDArray out) {
    return new Invocation("_" + operation + "_scalar").input(this).needed("scalar", other).run(out)[0];
  }

  /** Closes `source`. */
  private NDArray fillFrom(Tensor source) {
    try (source) {
      source.copyTo(tensor);
    }
    return this;
  }

  /** Numbers as doubles and as longs, since neither type holds all of the other. */
  private Object[] values() {
    if (dtype() == DType.String) {
      return toStringArray();
    }
    double[] reals = toFloat64Array();
    long[] integers = toInt64Array();
    for (int i = 0; i < reals.length; i++) {
      reals[i] += 0.0; // Turns -0.0 into 0.0.
      integers[i] = Double.isFinite(reals[i]) ? integers[i] : 0;
    }
    return new Object[] {reals, integers};
  }
}
