package axil;

import static axil.CApi.*;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The arguments of one run of an operator. */
final class Invocation {
  private final String operator;
  private final List<Tensor> inputs = new ArrayList<>();
  private final Map<String, String> parameters = new LinkedHashMap<>();

  Invocation(String operator) {
    this.operator = operator;
  }

  Invocation input(NDArray... arrays) {
    for (NDArray array : arrays) {
      if (array == null) {
        throw new NullPointerException("input " + inputs.size() + " of " + operator + " is null");
      }
      inputs.add(array.tensor);
    }
    return this;
  }

  Invocation optionalInput(NDArray array) {
    inputs.add(array == null ? null : array.tensor);
    return this;
  }

  /** Null leaves it at its default. */
  Invocation parameter(String name, Object value) {
    return value == null ? this : needed(name, value);
  }

  /** Null is MXNet's None. */
  Invocation needed(String name, Object value) {
    String text = value instanceof float[] ? Arrays.toString((float[]) value) : String.valueOf(value);
    parameters.put(name, value == null ? "None" : text);
    return this;
  }

  /** The results, or just `out` unless that is null. */
  NDArray[] run(NDArray out) {
    try (Call call = new Call()) {
      long name = call.text(operator);
      long[] sources = call.use(inputs);
      long[] keys = call.texts(parameters.keySet());
      long[] values = call.texts(parameters.values());
      long target = out == null ? 0 : call.use(out.tensor);
      Tensors results =
          Tensors.resultOf(
              list -> axil_nd_invoke(name, sources, sources.length, keys, values, keys.length, target, list));
      if (out != null) {
        results.close();
        return new NDArray[] {out};
      }
      NDArray[] arrays = new NDArray[results.size()];
      Arrays.setAll(arrays, i -> new NDArray(results.get(i)));
      return arrays;
    }
  }

  /** The result for one array, sharing its elements. They must stay in row-major order. */
  NDArray view(NDArray array) {
    try (Call call = new Call()) {
      long name = call.text(operator);
      long source = call.use(array.tensor);
      long[] keys = call.texts(parameters.keySet());
      long[] values = call.texts(parameters.values());
      long view = Call.result(result -> axil_nd_view(name, source, keys, values, keys.length, result));
      return new NDArray(Tensor.adopt(view));
    }
  }
}
