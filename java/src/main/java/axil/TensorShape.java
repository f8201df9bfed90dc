package axil;

import static axil.CApi.*;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** A shape whose sizes are numbers, names or unknown. Its bytes are ONNX's and ND4J's TensorShapeProto. */
public final class TensorShape {
  private final List<Object> sizes;

  private TensorShape(List<Object> sizes) {
    this.sizes = Collections.unmodifiableList(sizes);
  }

  /** Each size is a number, a name, a {@link Dim}, or null if it is unknown. A scalar has none. */
  public static TensorShape of(Object... sizes) {
    List<Object> checked = new ArrayList<>();
    for (Object size : sizes) {
      checked.add(checked(size));
    }
    return new TensorShape(checked);
  }

  public int rank() {
    return sizes.size();
  }

  /** Each is a Long, a String, or null if it is unknown. */
  public List<Object> sizes() {
    return sizes;
  }

  /** A copy with one size replaced. A negative axis counts from the end. */
  public TensorShape withSize(int axis, Object size) {
    if (axis < -rank() || axis >= rank()) {
      throw new AxilException("the shape " + this + " has no axis " + axis);
    }
    List<Object> changed = new ArrayList<>(sizes);
    changed.set(Math.floorMod(axis, rank()), checked(size));
    return new TensorShape(changed);
  }

  public static TensorShape parseFrom(byte[] message) {
    long shape = Call.result(result -> axil_shape_from_proto(message, message.length, 0, result));
    return StructReader.take(shape, CApi::axil_shape_free, TensorShape::read);
  }

  /** Reads the stream to its end. */
  public static TensorShape parseFrom(InputStream stream) throws IOException {
    return parseFrom(stream.readAllBytes());
  }

  /** Reads one message that follows its length. Null if the stream has ended. */
  public static TensorShape parseDelimitedFrom(InputStream stream) throws IOException {
    byte[] message = Protos.readDelimited(stream);
    return message == null ? null : parseFrom(message);
  }

  public byte[] toByteArray() {
    return toProto(false);
  }

  public void writeTo(OutputStream stream) throws IOException {
    stream.write(toProto(false));
  }

  /** After its length, so that several can follow each other. */
  public void writeDelimitedTo(OutputStream stream) throws IOException {
    stream.write(toProto(true));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof TensorShape && sizes.equals(((TensorShape) other).sizes);
  }

  @Override
  public int hashCode() {
    return sizes.hashCode();
  }

  /** As in "[N,3,?]". */
  @Override
  public String toString() {
    return sizes.stream().map(size -> size == null ? "?" : size.toString()).collect(joining(",", "[", "]"));
  }

  /** From an axil_shape. */
  static TensorShape read(StructReader struct) {
    return new TensorShape(struct.list(TensorShape::readSize));
  }

  void write(StructWriter struct) {
    struct.list(sizes, TensorShape::writeSize);
  }

  static long wholeNumber(Number number) {
    if (number.doubleValue() != number.longValue()) {
      throw new AxilException("a size is a whole number, not " + number);
    }
    return number.longValue();
  }

  private static Object readSize(StructReader struct) {
    String name = struct.text();
    long number = struct.int64();
    if (name != null) {
      return name;
    }
    return number == ANY ? null : number;
  }

  private static void writeSize(Object size, StructWriter struct) {
    struct.text(size instanceof String ? (String) size : null);
    struct.int64(size instanceof Long ? (Long) size : ANY);
  }

  private static Object checked(Object size) {
    if (size instanceof Dim) {
      Dim dim = (Dim) size;
      return dim.isConstant() ? checked(dim.value()) : dim.toString();
    }
    if (size instanceof Number && wholeNumber((Number) size) >= 0) {
      return ((Number) size).longValue();
    }
    if (size == null || (size instanceof String && !size.equals(""))) {
      return size;
    }
    String given = size.getClass().isArray() ? "a " + size.getClass().getSimpleName() : "\"" + size + "\"";
    throw new AxilException("a size is a number that is not negative, a name, or null if it is unknown; not " + given);
  }

  private byte[] toProto(boolean isDelimited) {
    try (Call call = new Call()) {
      long shape = StructWriter.struct(call, this, TensorShape::write);
      return Call.bytes(bytes -> axil_shape_to_proto(shape, Call.flag(isDelimited), bytes));
    }
  }
}
