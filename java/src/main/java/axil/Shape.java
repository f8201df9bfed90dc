package axil;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import java.util.Arrays;
import java.util.List;

/** The sizes of an array's axes, or any other tuple of integers that an operator takes. */
public final class Shape {
  /** In a {@link DataDesc}, a size that is not fixed. */
  public static final int ANY = -1;

  private final int[] sizes;

  public Shape(int... sizes) {
    this.sizes = sizes.clone();
  }

  public Shape(List<Integer> sizes) {
    this(sizes.stream().mapToInt(Integer::intValue).toArray());
  }

  static Shape of(long[] sizes) {
    int[] narrowed = new int[sizes.length];
    Arrays.setAll(narrowed, axis -> Math.toIntExact(sizes[axis]));
    return new Shape(narrowed);
  }

  public int get(int axis) {
    return sizes[axis];
  }

  /** The same as {@link #get}. */
  public int apply(int axis) {
    return sizes[axis];
  }

  /** The number of axes. */
  public int length() {
    return sizes.length;
  }

  /** The same as {@link #length}. */
  public int size() {
    return sizes.length;
  }

  public int head() {
    return sizes[0];
  }

  public Shape drop(int count) {
    return slice(count, sizes.length);
  }

  public Shape slice(int from, int end) {
    return new Shape(Arrays.stream(sizes, from, end).toArray());
  }

  /** The number of elements. Throws if an int cannot hold it. */
  public int product() {
    int product = 1;
    for (int size : sizes) {
      product = Math.multiplyExact(product, size);
    }
    return product;
  }

  public int[] toArray() {
    return sizes.clone();
  }

  public List<Integer> toVector() {
    return Arrays.stream(sizes).boxed().collect(toList());
  }

  long[] toLongs() {
    long[] widened = new long[sizes.length];
    Arrays.setAll(widened, axis -> sizes[axis]);
    return widened;
  }

  Shape with(int axis, int size) {
    Shape changed = new Shape(sizes);
    changed.sizes[axis] = size;
    return changed;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Shape && Arrays.equals(sizes, ((Shape) other).sizes);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(sizes);
  }

  /** As in "(1,3,224,224)". */
  @Override
  public String toString() {
    return Arrays.stream(sizes).mapToObj(Integer::toString).collect(joining(",", "(", ")"));
  }
}
