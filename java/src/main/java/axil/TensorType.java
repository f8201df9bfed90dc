package axil;

import static axil.CApi.*;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Objects;
import java.util.Optional;

/** An element type and a shape, either of which may be unknown. Its bytes are ONNX's and ND4J's TypeProto. */
public final class TensorType {
  /** A call that throws leaves it as it was. */
  public static final class Builder {
    private TensorType type;

    private Builder(TensorType type) {
      this.type = type;
    }

    public Builder setElemType(DType elemType) {
      return become(new TensorType(elemType, type.shape));
    }

    public Builder clearElemType() {
      return setElemType(DType.Unknown);
    }

    public Builder setShape(TensorShape shape) {
      return become(new TensorType(type.elemType, Objects.requireNonNull(shape)));
    }

    /** The sizes are those of {@link TensorShape#of}. */
    public Builder setShape(Object... sizes) {
      return setShape(TensorShape.of(sizes));
    }

    /** Makes even the rank unknown. */
    public Builder clearShape() {
      return become(new TensorType(type.elemType, null));
    }

    public Builder clear() {
      return clearElemType().clearShape();
    }

    /**
     * Adds what `other` knows: a number says more than a name, and a name more than nothing. Of two names, this
     * builder's stays. Throws if two element types, two ranks or two numbers differ. Unlike protobuf's own merging, it
     * never appends one shape to another.
     */
    public Builder mergeFrom(TensorType other) {
      try (Call call = new Call()) {
        return become(adopt(Call.result(merged -> axil_type_merge(type.toNative(call), other.toNative(call), merged))));
      }
    }

    public Builder mergeShape(TensorShape shape) {
      return mergeFrom(new TensorType(DType.Unknown, Objects.requireNonNull(shape)));
    }

    public TensorType build() {
      return type;
    }

    private Builder become(TensorType changed) {
      type = changed;
      return this;
    }
  }

  static final TensorType UNKNOWN = new TensorType(DType.Unknown, null);

  private final DType elemType;
  private final TensorShape shape;

  TensorType(DType elemType, TensorShape shape) {
    this.elemType = Objects.requireNonNull(elemType);
    this.shape = shape;
  }

  /** The sizes are those of {@link TensorShape#of}. */
  public static TensorType of(DType elemType, Object... sizes) {
    return new TensorType(elemType, TensorShape.of(sizes));
  }

  /** It starts with nothing known. */
  public static Builder newBuilder() {
    return UNKNOWN.toBuilder();
  }

  public Builder toBuilder() {
    return new Builder(this);
  }

  /** DType.Unknown if there is none. */
  public DType elemType() {
    return elemType;
  }

  /** Empty if even the rank is unknown. */
  public Optional<TensorShape> shape() {
    return Optional.ofNullable(shape);
  }

  /** Refuses the TypeProto of a sequence, an optional or a map. */
  public static TensorType parseFrom(byte[] message) {
    return adopt(Call.result(type -> axil_type_from_proto(message, message.length, 0, type)));
  }

  /** Reads the stream to its end. */
  public static TensorType parseFrom(InputStream stream) throws IOException {
    return parseFrom(stream.readAllBytes());
  }

  /** Reads one message that follows its length. Null if the stream has ended. */
  public static TensorType parseDelimitedFrom(InputStream stream) throws IOException {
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
    return other instanceof TensorType && elemType == ((TensorType) other).elemType
        && Objects.equals(shape, ((TensorType) other).shape);
  }

  @Override
  public int hashCode() {
    return Objects.hash(elemType, shape);
  }

  /** As in "float32[N,3,?]", "float32" if there is no shape, or "?[2]" if there is no element type. */
  @Override
  public String toString() {
    return (elemType == DType.Unknown ? "?" : elemType) + Objects.toString(shape, "");
  }

  /** From an axil_type. */
  static TensorType read(StructReader struct) {
    TensorShape shape = struct.pointer(TensorShape::read);
    return new TensorType(DType.withCode(struct.int32()), shape);
  }

  void write(StructWriter struct) {
    struct.pointer(shape, TensorShape::write).int32(elemType.ordinal());
  }

  long toNative(Call call) {
    return StructWriter.struct(call, this, TensorType::write);
  }

  private static TensorType adopt(long type) {
    return StructReader.take(type, CApi::axil_type_free, TensorType::read);
  }

  private byte[] toProto(boolean isDelimited) {
    try (Call call = new Call()) {
      return Call.bytes(bytes -> axil_type_to_proto(toNative(call), Call.flag(isDelimited), bytes));
    }
  }
}
