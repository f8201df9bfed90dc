package axil;

/** Gives plain Java arrays the shape and the type that a model wants, and refuses to guess or to lose a value. */
final class Fitting {
  /** From here on, a double does not hold every integer. */
  private static final double EXACT_INTEGERS = 0x1p53;

  private Fitting() {}

  /** The count decides one free size. Beside another, the batch is as it was described, which may be Shape.ANY. */
  static Shape shape(DataDesc input, int count, int describedBatch) {
    Shape shape = input.getShape();
    if (shape != null && countFree(shape) > 1 && input.batchAxis() >= 0 && describedBatch != Shape.ANY) {
      shape = shape.with(input.batchAxis(), describedBatch);
    }
    if (shape == null || countFree(shape) > 1) {
      throw new AxilException(
          "a flat array does not tell the shape of " + input + "; describe all its sizes but one, or use NDArrays");
    }
    for (int axis = 0; axis < shape.length(); axis++) {
      if (shape.get(axis) == Shape.ANY) {
        shape = shape.with(axis, count / Math.max(shape.with(axis, 1).product(), 1));
      }
    }
    if (shape.product() != count) {
      throw new AxilException(count + " elements do not fit " + input);
    }
    return shape;
  }

  /** A float may be rounded to a narrower float. Any other element must keep its value. */
  static NDArray convert(NDArray array, DType type, DataDesc tensor) {
    if (array.dtype() == type) {
      return array;
    }
    double[] given = array.toFloat64Array();
    NDArray converted = NDArray.zeros(array.shape(), Context.cpu(), type).set(given);
    double[] kept = converted.toFloat64Array();
    boolean mayRound = array.dtype().isFloat() && type.isFloat();
    for (int i = 0; i < given.length; i++) {
      boolean fits =
          mayRound
              ? Double.isFinite(kept[i]) == Double.isFinite(given[i])
              : kept[i] == given[i] && Math.abs(given[i]) < EXACT_INTEGERS;
      if (!fits) {
        throw new AxilException("element " + i + " of " + tensor + " is " + given[i] + ", which does not fit " + type);
      }
    }
    return converted;
  }

  private static int countFree(Shape shape) {
    int count = 0;
    for (int axis = 0; axis < shape.length(); axis++) {
      count += shape.get(axis) == Shape.ANY ? 1 : 0;
    }
    return count;
  }
}
