package axil;

import static axil.CApi.*;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The static methods of {@link NDArray} that are not generated. A context is ignored, as there is only the CPU. */
public abstract class NDArrayFunctions extends NDArrayOperators {
  NDArrayFunctions() {}

  public static NDArray array(List<Float> elements, Shape shape, Context context) {
    return new NDArray(elements, shape, context);
  }

  /** An array with the elements of a tensor of the plain interface. */
  public static NDArray copyOf(Tensor tensor) {
    return new NDArray(tensor.cast(tensor.dtype()));
  }

  public static NDArray zeros(Shape shape, Context context, DType dtype) {
    return new NDArray(Tensor.zeros(dtype, shape.toLongs()));
  }

  public static NDArray zeros(Context context, int[] shape) {
    return zeros(new Shape(shape), context, DType.Float32);
  }

  public static NDArray zeros(Context context, List<Integer> shape) {
    return zeros(new Shape(shape), context, DType.Float32);
  }

  public static NDArray empty(Shape shape, Context context, DType dtype) {
    return zeros(shape, context, dtype);
  }

  public static NDArray empty(Context context, int[] shape) {
    return zeros(context, shape);
  }

  public static NDArray empty(Context context, List<Integer> shape) {
    return zeros(context, shape);
  }

  public static NDArray ones(Shape shape, Context context, DType dtype) {
    return zeros(shape, context, dtype).set(1);
  }

  public static NDArray ones(Context context, int[] shape) {
    return zeros(context, shape).set(1);
  }

  public static NDArray ones(Context context, List<Integer> shape) {
    return zeros(context, shape).set(1);
  }

  public static NDArray full(Shape shape, float value, Context context) {
    return zeros(shape, context, DType.Float32).set(value);
  }

  public static NDArray arange(float start, float stop, float step, int repeat, Context context, DType dtype) {
    Map<String, ?> parameters = Map.of("start", start, "stop", stop, "step", step, "repeat", repeat, "dtype", dtype);
    return invoke("_arange", parameters)[0];
  }

  /** Fills each row of `out` with zeros, and a one at its index. */
  public static NDArray onehotEncode(NDArray indices, NDArray out) {
    return one_hot(new one_hotParam(indices, out.shape().get(1)).setDtype(out.dtype().toString()).setOut(out))[0];
  }

  public static NDArray power(NDArray base, NDArray exponent) {
    return base.pow(exponent);
  }

  public static NDArray power(NDArray base, double exponent) {
    return base.pow(exponent);
  }

  public static NDArray power(double base, NDArray exponent) {
    return exponent.scalar("rpower", base, null);
  }

  public static NDArray maximum(NDArray lhs, NDArray rhs) {
    return lhs.broadcast("maximum", rhs, null);
  }

  public static NDArray maximum(NDArray lhs, double rhs) {
    return lhs.scalar("maximum", rhs, null);
  }

  public static NDArray maximum(double lhs, NDArray rhs) {
    return maximum(rhs, lhs);
  }

  public static NDArray minimum(NDArray lhs, NDArray rhs) {
    return lhs.broadcast("minimum", rhs, null);
  }

  public static NDArray minimum(NDArray lhs, double rhs) {
    return lhs.scalar("minimum", rhs, null);
  }

  public static NDArray minimum(double lhs, NDArray rhs) {
    return minimum(rhs, lhs);
  }

  /** Each comparison gives 1 where it holds and 0 elsewhere, in the type of `lhs`. */
  public static NDArray equal(NDArray lhs, NDArray rhs) {
    return lhs.broadcast("equal", rhs, null);
  }

  public static NDArray equal(NDArray lhs, double rhs) {
    return lhs.scalar("equal", rhs, null);
  }

  public static NDArray notEqual(NDArray lhs, NDArray rhs) {
    return lhs.broadcast("not_equal", rhs, null);
  }

  public static NDArray notEqual(NDArray lhs, double rhs) {
    return lhs.scalar("not_equal", rhs, null);
  }

  public static NDArray greater(NDArray lhs, NDArray rhs) {
    return lhs.broadcast("greater", rhs, null);
  }

  public static NDArray greater(NDArray lhs, double rhs) {
    return lhs.scalar("greater", rhs, null);
  }

  public static NDArray greaterEqual(NDArray lhs, NDArray rhs) {
    return lhs.broadcast("greater_equal", rhs, null);
  }

  public static NDArray greaterEqual(NDArray lhs, double rhs) {
    return lhs.scalar("greater_equal", rhs, null);
  }

  public static NDArray lesser(NDArray lhs, NDArray rhs) {
    return lhs.broadcast("lesser", rhs, null);
  }

  public static NDArray lesser(NDArray lhs, double rhs) {
    return lhs.scalar("lesser", rhs, null);
  }

  public static NDArray lesserEqual(NDArray lhs, NDArray rhs) {
    return lhs.broadcast("lesser_equal", rhs, null);
  }

  public static NDArray lesserEqual(NDArray lhs, double rhs) {
    return lhs.scalar("lesser_equal", rhs, null);
  }

  /** Runs any operator by its MXNet name. Parameters are spelled by their toString(). */
  public static NDArray[] invoke(String operator, Map<String, ?> parameters, NDArray... inputs) {
    Invocation invocation = new Invocation(operator);
    for (NDArray input : inputs) {
      invocation.optionalInput(input);
    }
    parameters.forEach(invocation::needed);
    return invocation.run(null);
  }

  /** Reads a file of MXNet's, NumPy's or ONNX's. An array that has no name there gets its position. */
  public static Map<String, NDArray> load(String path) {
    try (Call call = new Call()) {
      Tensors loaded = Tensors.resultOf(list -> axil_nd_load(call.text(path), list));
      Map<String, NDArray> arrays = new LinkedHashMap<>();
      for (int i = 0; i < loaded.size(); i++) {
        String name = loaded.names().get(i);
        arrays.put(name.isEmpty() ? Integer.toString(i) : name, new NDArray(loaded.get(i)));
      }
      return arrays;
    }
  }

  /** Writes a file that MXNet opens. */
  public static void save(String path, Map<String, NDArray> arrays) {
    try (Call call = new Call()) {
      long[] tensors = Call.each(arrays.values(), array -> call.use(array.tensor));
      Call.check(axil_nd_save(call.text(path), call.texts(arrays.keySet()), tensors, tensors.length));
    }
  }

  /** Does nothing, as every operator has finished when it returns. */
  public static void waitall() {}
}
