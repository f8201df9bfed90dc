package axil;

import java.util.Locale;

/** The type of a tensor's elements. The methods are how MXNet's Java interface spells the constants. */
public enum DType {
  // In the order of axil/c/base.h.
  Unknown,
  Bool,
  Int2,
  Int4,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt2,
  UInt4,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float4_E2M1FN,
  Float8_E4M3FN,
  Float8_E4M3FNUZ,
  Float8_E5M2,
  Float8_E5M2FNUZ,
  Float8_E8M0FNU,
  Float16,
  BFloat16,
  Float32,
  Float64,
  String;

  private static final DType[] BY_CODE = values();

  public static DType Unknown() {
    return Unknown;
  }

  public static DType Int8() {
    return Int8;
  }

  public static DType UInt8() {
    return UInt8;
  }

  public static DType Int32() {
    return Int32;
  }

  public static DType Int64() {
    return Int64;
  }

  public static DType Float16() {
    return Float16;
  }

  public static DType Float32() {
    return Float32;
  }

  public static DType Float64() {
    return Float64;
  }

  static DType withCode(int code) {
    return BY_CODE[code];
  }

  /** What one element takes in a tensor. A type narrower than a byte fills the low bits of one. */
  public int bytes() {
    switch (this) {
      case Unknown:
      case String:
        throw new AxilException("elements of type " + this + " have no size in bytes");
      case Int64:
      case UInt64:
      case Float64:
        return 8;
      case Int32:
      case UInt32:
      case Float32:
        return 4;
      case Int16:
      case UInt16:
      case Float16:
      case BFloat16:
        return 2;
      default:
        return 1;
    }
  }

  boolean isFloat() {
    return name().contains("Float");
  }

  /** NumPy's name, as in "float32". */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
