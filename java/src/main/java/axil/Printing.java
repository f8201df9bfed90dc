package axil;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;

/** Shows the elements of an array in nested brackets. Of a large one, it shows only the ends of each axis. */
final class Printing {
  private static final int MOST_SHOWN_WHOLE = 1000;
  private static final int AT_EACH_END = 3;

  private final Shape shape;
  private final IntFunction<String> elements;

  private Printing(NDArray array) {
    shape = array.shape();
    elements = elementsOf(array);
  }

  static String of(NDArray array) {
    return array.size() == 0 ? "[]" : new Printing(array).block(0, 0);
  }

  /** The elements from `first` on that span this axis and those after it. */
  private String block(int axis, int first) {
    if (axis == shape.length()) {
      return elements.apply(first);
    }
    int count = shape.get(axis);
    int stride = shape.drop(axis + 1).product();
    boolean isAbridged = shape.product() > MOST_SHOWN_WHOLE && count > 2 * AT_EACH_END;
    List<String> shown = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      if (isAbridged && i == AT_EACH_END) {
        shown.add("...");
        i = count - AT_EACH_END;
      }
      shown.add(block(axis + 1, first + i * stride));
    }
    String separator = axis + 1 == shape.length() ? ", " : ",\n" + " ".repeat(axis + 1);
    return "[" + String.join(separator, shown) + "]";
  }

  private static IntFunction<String> elementsOf(NDArray array) {
    DType dtype = array.dtype();
    if (dtype == DType.String) {
      String[] texts = array.toStringArray();
      return i -> "\"" + texts[i] + "\"";
    }
    if (dtype == DType.Float64) {
      double[] reals = array.toFloat64Array();
      return i -> Double.toString(reals[i]);
    }
    if (dtype.isFloat()) {
      float[] reals = array.toArray();
      return i -> Float.toString(reals[i]);
    }
    long[] integers = array.toInt64Array();
    return i -> dtype == DType.UInt64 ? Long.toUnsignedString(integers[i]) : Long.toString(integers[i]);
  }
}
