package axil;

import java.util.Locale;

/** The type of an array's elements. The methods are how MXNet's Java interface spells the constants. */
public enum DType {
  // In the order of axil/c_api.h.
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

  boolean isFloat() {
    return name().contains("Float");
  }

  /** NumPy's name, as in "float32". */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
