#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace axil {

/// The type of a tensor's elements. In a Tensor, types narrower than a byte fill the low bits of one.
enum class DType : uint8_t {
  Undefined,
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
  Float4E2M1,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0,
  Float16,
  BFloat16,
  Float32,
  Float64,
  String,  ///< Each element is a std::string.
};

constexpr bool is_signed(DType type) { return type >= DType::Int2 && type <= DType::Int64; }
constexpr bool is_unsigned(DType type) { return type >= DType::UInt2 && type <= DType::UInt64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_float(DType type) { return type >= DType::Float4E2M1 && type <= DType::Float64; }
constexpr bool is_half(DType type) { return type == DType::Float16 || type == DType::BFloat16; }

/// Bytes that one element takes in a Tensor.
size_t size_of(DType type);
/// Bits that one element takes where it is packed, as in files.
int bits_of(DType type);

/// The name that NumPy or ml_dtypes gives the type ("float32", "float8_e5m2"), or "string".
std::string to_string(DType type);
std::optional<DType> dtype_named(std::string_view name);

template <class T>
constexpr DType dtype_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_same_v<U, std::string>) {
    return DType::String;
  } else if constexpr (std::is_floating_point_v<U>) {
    static_assert(sizeof(U) <= 8);
    return sizeof(U) == 4 ? DType::Float32 : DType::Float64;
  } else {
    static_assert(std::is_integral_v<U>, "not an element type");
    constexpr int kDoublings = (sizeof(U) > 1 ? 1 : 0) + (sizeof(U) > 2 ? 1 : 0) + (sizeof(U) > 4 ? 1 : 0);
    return static_cast<DType>(static_cast<int>(std::is_signed_v<U> ? DType::Int8 : DType::UInt8) +
                              kDoublings);
  }
}

}  // namespace axil
#pragma GCC visibility pop
