package axil;

import static axil.CApi.*;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Elements of any type in native memory, in row-major order. With no sizes, a shape is that of a scalar. Closing frees
 * the memory, and any use of the elements after that throws an IllegalStateException.
 */
public final class Tensor implements AutoCloseable {
  final Handle handle;
  private final DType dtype;
  private final long[] shape;
  private final long size;
  private final long data;
  /** The caller's memory, if the tensor wraps it. */
  private final Buffer wrapped;

  private Tensor(long tensor, DType dtype, long[] shape, Buffer wrapped) {
    handle =
        new Handle("tensor", tensor, address -> {
          axil_tensor_free(address);
          Reference.reachabilityFence(wrapped);
        });
    this.dtype = dtype;
    this.shape = shape;
    this.wrapped = wrapped;
    size = product(shape);
    data = axil_tensor_data(tensor);
  }

  /** Takes over a dense axil_tensor. */
  static Tensor adopt(long tensor) {
    int rank = axil_tensor_rank(tensor);
    long[] shape = rank == 0 ? new long[0] : new Pointer(axil_tensor_shape(tensor)).getLongArray(0, rank);
    return new Tensor(tensor, DType.withCode(axil_tensor_dtype(tensor)), shape, null);
  }

  /** Shares the elements of a dense axil_tensor that stays another's. */
  static Tensor sharing(long tensor) {
    return adopt(Call.result(shared -> axil_tensor_share(tensor, shared)));
  }

  /** Zeros, or empty strings. */
  public static Tensor zeros(DType dtype, long... shape) {
    long[] sizes = shape.clone();
    long tensor = Call.result(result -> axil_tensor_create(dtype.ordinal(), sizes, sizes.length, result));
    return new Tensor(tensor, dtype, sizes, null);
  }

  /** Each `of` copies the elements. For a type that Java lacks, such as float16, {@link #cast} the result. */
  public static Tensor of(float[] elements, long... shape) {
    return filled(DType.Float32, shape, elements.length, to -> to.write(0, elements, 0, elements.length));
  }

  public static Tensor of(double[] elements, long... shape) {
    return filled(DType.Float64, shape, elements.length, to -> to.write(0, elements, 0, elements.length));
  }

  public static Tensor of(long[] elements, long... shape) {
    return filled(DType.Int64, shape, elements.length, to -> to.write(0, elements, 0, elements.length));
  }

  public static Tensor of(int[] elements, long... shape) {
    return filled(DType.Int32, shape, elements.length, to -> to.write(0, elements, 0, elements.length));
  }

  public static Tensor of(short[] elements, long... shape) {
    return filled(DType.Int16, shape, elements.length, to -> to.write(0, elements, 0, elements.length));
  }

  public static Tensor of(boolean[] elements, long... shape) {
    byte[] bytes = new byte[elements.length];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) Call.flag(elements[i]);
    }
    return fromBytes(DType.Bool, bytes, shape);
  }

  public static Tensor of(String[] elements, long... shape) {
    checkCount(elements.length, shape);
    Tensor tensor = zeros(DType.String, shape);
    try (Call call = new Call()) {
      long address = call.use(tensor);
      for (int i = 0; i < elements.length; i++) {
        byte[] text = elements[i].getBytes(UTF_8);
        Call.check(axil_tensor_set_string(address, i, text, text.length));
      }
    }
    return tensor;
  }

  /** A copy of elements of any type but strings, such as uint8 pixels, as they lie in memory. */
  public static Tensor fromBytes(DType dtype, byte[] bytes, long... shape) {
    return filled(dtype, shape, elementsIn(bytes.length, dtype), to -> to.write(0, bytes, 0, bytes.length));
  }

  /**
   * Each `wrap` shares the elements of a direct buffer, from its position to its limit, and keeps it alive. It must be
   * in the native byte order. What is written to it later is seen by the next run.
   */
  public static Tensor wrap(DType dtype, ByteBuffer buffer, long... shape) {
    int count = elementsIn(buffer.remaining(), dtype);
    return wrap(dtype, buffer, buffer.position(), count, buffer.order(), shape);
  }

  public static Tensor wrap(FloatBuffer buffer, long... shape) {
    return wrapTyped(DType.Float32, buffer, buffer.order(), shape);
  }

  public static Tensor wrap(DoubleBuffer buffer, long... shape) {
    return wrapTyped(DType.Float64, buffer, buffer.order(), shape);
  }

  public static Tensor wrap(LongBuffer buffer, long... shape) {
    return wrapTyped(DType.Int64, buffer, buffer.order(), shape);
  }

  public static Tensor wrap(IntBuffer buffer, long... shape) {
    return wrapTyped(DType.Int32, buffer, buffer.order(), shape);
  }

  public static Tensor wrap(ShortBuffer buffer, long... shape) {
    return wrapTyped(DType.Int16, buffer, buffer.order(), shape);
  }

  public DType dtype() {
    return dtype;
  }

  public long[] shape() {
    return shape.clone();
  }

  /** The number of elements. */
  public long size() {
    return size;
  }

  /** A copy. Floats round to nearest even, integers wrap, and floats become integers by truncation. */
  public Tensor cast(DType type) {
    if (dtype == DType.String && type == DType.String) {
      return of(toStringArray(), shape);
    }
    Tensor result = allocate(type, shape);
    copyTo(result);
    return result;
  }

  /** Each of these is a copy of the elements, converted as {@link #cast} does. */
  public float[] toFloatArray() {
    return read(DType.Float32, from -> from.getFloatArray(0, length(size)));
  }

  public double[] toDoubleArray() {
    return read(DType.Float64, from -> from.getDoubleArray(0, length(size)));
  }

  public long[] toLongArray() {
    return read(DType.Int64, from -> from.getLongArray(0, length(size)));
  }

  public int[] toIntArray() {
    return read(DType.Int32, from -> from.getIntArray(0, length(size)));
  }

  public short[] toShortArray() {
    return read(DType.Int16, from -> from.getShortArray(0, length(size)));
  }

  public boolean[] toBooleanArray() {
    byte[] bytes = read(DType.Bool, from -> from.getByteArray(0, length(size)));
    boolean[] elements = new boolean[bytes.length];
    for (int i = 0; i < bytes.length; i++) {
      elements[i] = bytes[i] != 0;
    }
    return elements;
  }

  public String[] toStringArray() {
    String[] texts = new String[length(size)];
    long[] length = new long[1];
    try (Call call = new Call()) {
      long tensor = call.use(this);
      Arrays.setAll(texts, i -> {
        long text = Call.result(result -> axil_tensor_get_string(tensor, i, result, length));
        return new String(new Pointer(text).getByteArray(0, length(length[0])), UTF_8);
      });
    }
    return texts;
  }

  /** A copy of the elements as they lie in memory. */
  public byte[] toBytes() {
    int count = length(size * dtype.bytes());
    return read(dtype, from -> from.getByteArray(0, count));
  }

  /** The elements themselves, in the native byte order. They stay until the buffer is collected, even after close. */
  public ByteBuffer asByteBuffer() {
    int count = length(size * dtype.bytes());
    ByteBuffer buffer = read(dtype, from -> count == 0 ? ByteBuffer.allocateDirect(0) : from.getByteBuffer(0, count));
    handle.keepFor(buffer);
    boolean isReadOnly = wrapped != null && wrapped.isReadOnly();
    return (isReadOnly ? buffer.asReadOnlyBuffer() : buffer).order(ByteOrder.nativeOrder());
  }

  @Override
  public void close() {
    handle.close();
  }

  /** As in "float32[1,3,224,224]". */
  @Override
  public String toString() {
    return dtype + spell(shape);
  }

  /** Overwrites as many elements of `target`, converting to its type. */
  void copyTo(Tensor target) {
    try (Call call = new Call()) {
      call.use(target);
      Call.check(axil_tensor_read(call.use(this), target.dtype.ordinal(), target.size, target.data));
    }
  }

  private static Tensor allocate(DType dtype, long[] shape) {
    long[] sizes = shape.clone();
    long tensor = Call.result(result -> axil_tensor_allocate(dtype.ordinal(), sizes, sizes.length, result));
    return new Tensor(tensor, dtype, sizes, null);
  }

  private static Tensor filled(DType dtype, long[] shape, int count, Consumer<Pointer> fill) {
    long[] sizes = shape.clone();
    checkCount(count, sizes);
    Tensor tensor = allocate(dtype, sizes);
    fill.accept(new Pointer(tensor.data));
    return tensor;
  }

  private static Tensor wrapTyped(DType dtype, Buffer buffer, ByteOrder order, long[] shape) {
    return wrap(dtype, buffer, (long) buffer.position() * dtype.bytes(), buffer.remaining(), order, shape);
  }

  private static Tensor wrap(DType dtype, Buffer buffer, long offset, int count, ByteOrder order, long[] shape) {
    if (!buffer.isDirect()) {
      throw new AxilException("only a direct buffer can be wrapped; Tensor.of and Tensor.fromBytes copy an array");
    }
    if (order != ByteOrder.nativeOrder() && dtype.bytes() > 1) {
      throw new AxilException("the buffer is " + order + "; call order(ByteOrder.nativeOrder()) before filling it");
    }
    long[] sizes = shape.clone();
    checkCount(count, sizes);
    long data = Pointer.nativeValue(Native.getDirectBufferPointer(buffer)) + offset;
    long tensor = Call.result(result -> axil_tensor_wrap(dtype.ordinal(), sizes, 0, sizes.length, data, result));
    return new Tensor(tensor, dtype, sizes, buffer);
  }

  private <T> T read(DType type, Function<Pointer, T> copy) {
    if (type != dtype) {
      try (Tensor converted = cast(type)) {
        return converted.read(type, copy);
      }
    }
    try (Call call = new Call()) {
      call.use(this);
      return copy.apply(new Pointer(data));
    }
  }

  private static int elementsIn(int bytes, DType dtype) {
    if (bytes % dtype.bytes() != 0) {
      throw new AxilException(bytes + " bytes are not a whole number of " + dtype + " elements");
    }
    return bytes / dtype.bytes();
  }

  /** A shape whose product overflows, or that has a negative size, is refused when its tensor is made. */
  private static void checkCount(int count, long[] shape) {
    if (count != product(shape)) {
      throw new AxilException(count + " elements do not fit the shape " + spell(shape));
    }
  }

  private static long product(long[] shape) {
    long product = 1;
    for (long size : shape) {
      product *= size;
    }
    return product;
  }

  private int length(long count) {
    if (count > Integer.MAX_VALUE) {
      throw new AxilException(this + " is too large for an array or a buffer of Java's");
    }
    return (int) count;
  }

  private static String spell(long[] shape) {
    return Arrays.toString(shape).replace(" ", "");
  }
}
