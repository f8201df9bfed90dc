// Conversions of single numbers, which the plain and the fast kernels share. All but the first are free of
// branches, so that loops over them vectorise.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace axil {

/// A float goes to an integer by way of int64, and NaN becomes 0. Integers wrap.
template <class To, class From>
To convert_number(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    // Out of range, the plain cast would be undefined.
    if (value > -0x1p63 && value < 0x1p63) return static_cast<To>(static_cast<int64_t>(value));
    if (std::isnan(value)) return 0;
    if (std::is_same_v<To, uint64_t> && value > 0 && value < 0x1p64) return static_cast<To>(value);
    return value > 0 ? std::numeric_limits<To>::max() : std::numeric_limits<To>::min();
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number here
  }
}

inline float from_float16(uint16_t half) {
  const uint32_t magnitude = half & 0x7FFFU;
  const uint32_t bias = magnitude >= 0x7C00 ? 0x70000000 : 0x38000000;
  const auto subnormal =
      std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F);
  const uint32_t bits = magnitude < 0x400 ? subnormal : (magnitude << 13) + bias;
  return std::bit_cast<float>(bits | (half & 0x8000U) << 16);
}

/// Rounds to nearest even.
inline uint16_t to_float16(float value) {
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & 0x7FFFFFFF;
  // Beside 0.5, the last place of a float is that of a subnormal float16.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::abs(value) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  const uint32_t normal = (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  const uint32_t not_finite = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
  const uint32_t bits = magnitude < 0x38800000 ? subnormal : magnitude < 0x47800000 ? normal : not_finite;
  return static_cast<uint16_t>(bits | (std::bit_cast<uint32_t>(value) >> 16 & 0x8000));
}

inline float from_bfloat16(uint16_t half) { return std::bit_cast<float>(uint32_t{half} << 16); }

/// Rounds to nearest even.
inline uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
  return static_cast<uint16_t>(is_nan ? (bits >> 16 & 0x8000) | 0x7FC0 : rounded);
}

}  // namespace axil
