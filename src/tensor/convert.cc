// Every conversion goes through double, int64 or uint64, so the code grows with the number of types, not
// with its square.
#include "tensor/convert.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "base/number_casts.h"
#include "tensor/minifloat.h"

namespace axil {
namespace {

/// Calls `visit` with a null pointer to the C++ type that stores a number of this type.
template <class Visitor>
void with_storage(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::Int8: return visit(static_cast<int8_t*>(nullptr));
    case DType::Int16: return visit(static_cast<int16_t*>(nullptr));
    case DType::Int32: return visit(static_cast<int32_t*>(nullptr));
    case DType::Int64: return visit(static_cast<int64_t*>(nullptr));
    case DType::UInt32: return visit(static_cast<uint32_t*>(nullptr));
    case DType::UInt64: return visit(static_cast<uint64_t*>(nullptr));
    case DType::Float32: return visit(static_cast<float*>(nullptr));
    case DType::Float64: return visit(static_cast<double*>(nullptr));
    default:
      if (size_of(dtype) == 2) return visit(static_cast<uint16_t*>(nullptr));
      return visit(static_cast<uint8_t*>(nullptr));
  }
}

bool is_minifloat(DType dtype) { return is_float(dtype) && bits_of(dtype) < 32; }

template <class Wide>
Wide parse_number(std::string_view text) {
  const char* begin = text.data() + (text.starts_with('+') ? 1 : 0);
  const char* end = text.data() + text.size();
  const auto parses = [&](auto& number) {
    const auto [stop, error] = std::from_chars(begin, end, number);
    return error == std::errc() && stop == end;
  };
  if (Wide exact{}; parses(exact)) return exact;
  double number = 0;
  check(parses(number), "{} is not a number", quote(text));
  return convert_number<Wide>(number);
}

template <class Wide>
void widen(DType dtype, const void* from, Wide* to, int64_t count) {
  if (dtype == DType::String) {
    std::transform(static_cast<const std::string*>(from), static_cast<const std::string*>(from) + count, to,
                   parse_number<Wide>);
    return;
  }
  with_storage(dtype, [&]<class T>(T*) {
    for (int64_t i = 0; i < count; ++i) to[i] = convert_number<Wide>(static_cast<const T*>(from)[i]);
  });
  const int bits = bits_of(dtype);
  if (is_minifloat(dtype)) {
    const Minifloat& format = Minifloat::of(dtype);
    for (int64_t i = 0; i < count; ++i)
      to[i] = convert_number<Wide>(format.decode(static_cast<uint16_t>(to[i])));
  } else if (dtype == DType::Bool) {
    for (int64_t i = 0; i < count; ++i) to[i] = to[i] != 0;
  } else if (bits < 8) {
    const int sign = is_signed(dtype) ? 1 << (bits - 1) : 0;
    for (int64_t i = 0; i < count; ++i) to[i] = ((static_cast<int>(to[i]) & ((1 << bits) - 1)) ^ sign) - sign;
  }
}

template <class Wide>
void narrow(const Wide* from, DType dtype, void* to, int64_t count) {
  with_storage(dtype, [&]<class T>(T*) {
    T* out = static_cast<T*>(to);
    if constexpr (std::is_unsigned_v<T> && sizeof(T) <= 2) {
      if (dtype == DType::Bool) {
        for (int64_t i = 0; i < count; ++i) out[i] = from[i] != 0;
        return;
      }
      if (is_minifloat(dtype)) {
        const Minifloat& format = Minifloat::of(dtype);
        for (int64_t i = 0; i < count; ++i)
          out[i] = static_cast<T>(format.encode(static_cast<double>(from[i])));
        return;
      }
      const T mask = static_cast<T>((1 << bits_of(dtype)) - 1);
      for (int64_t i = 0; i < count; ++i) out[i] = convert_number<T>(from[i]) & mask;
      if (std::is_floating_point_v<Wide> && bits_of(dtype) < 8) {
        // As in ml_dtypes, a float that such a type cannot hold becomes zero.
        const int lowest = is_signed(dtype) ? -(mask + 1) / 2 : 0;
        for (int64_t i = 0; i < count; ++i) {
          const double whole = std::trunc(from[i]);
          if (whole < lowest || whole > lowest + mask) out[i] = 0;
        }
      }
    } else {
      for (int64_t i = 0; i < count; ++i) out[i] = convert_number<T>(from[i]);
    }
  });
}

/// The shortest text that reads back as the same value of its type.
template <class Wide>
std::string spell(Wide value, DType dtype) {
  if constexpr (std::is_floating_point_v<Wide>) {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value > 0 ? "INF" : "-INF";
    if (dtype != DType::Float64) return str("{}", static_cast<float>(value));
  }
  return str("{}", value);
}

template <class Wide>
void convert_through(DType from_type, const std::byte* from, DType to_type, std::byte* to, int64_t count) {
  constexpr int64_t kBlock = 512;
  std::array<Wide, kBlock> wide;  // NOLINT(*-member-init)
  for (int64_t done = 0; done < count; done += kBlock) {
    const int64_t length = std::min(kBlock, count - done);
    std::byte* out = to + done * size_of(to_type);
    widen(from_type, from + done * size_of(from_type), wide.data(), length);
    if (to_type == DType::String) {
      for (int64_t i = 0; i < length; ++i) reinterpret_cast<std::string*>(out)[i] = spell(wide[i], from_type);
    } else {
      narrow(wide.data(), to_type, out, length);
    }
  }
}

uint8_t union_of_bits(const uint8_t* bytes, int64_t size) {
  // Several vectors wide, so that none waits for another.
  constexpr int64_t kWidth = 64;
  std::array<uint8_t, kWidth> found{};
  for (; size >= kWidth; size -= kWidth, bytes += kWidth) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < kWidth; ++i) found[i] |= bytes[i];
  }
  const uint8_t rest = std::accumulate(bytes, bytes + size, uint8_t{0}, std::bit_or<uint8_t>());
  return std::accumulate(found.begin(), found.end(), rest, std::bit_or<uint8_t>());
}

}  // namespace

Tensor with_canonical_bools(const Tensor& dense) {
  if (dense.dtype() != DType::Bool) return dense;
  const auto* bytes = reinterpret_cast<const uint8_t*>(dense.bytes());
  if (union_of_bits(bytes, dense.size()) <= 1) return dense;
  const Tensor canonical = Tensor::empty(DType::Bool, dense.shape());
  convert_elements(DType::UInt8, bytes, DType::Bool, canonical.bytes(), dense.size());
  return canonical;
}

void convert_elements(DType from_type, const void* from, DType to_type, void* to, int64_t count) {
  // Whole models of 16-bit weights come this way as they load.
  if (is_half(from_type) && to_type == DType::Float32) {
    const std::span halves(static_cast<const uint16_t*>(from), count);
    if (from_type == DType::Float16) {
      std::ranges::transform(halves, static_cast<float*>(to), [](uint16_t x) { return from_float16(x); });
    } else {
      std::ranges::transform(halves, static_cast<float*>(to), [](uint16_t x) { return from_bfloat16(x); });
    }
    return;
  }
  const DType deciding = from_type == DType::String ? to_type : from_type;
  const auto convert = is_float(deciding) || deciding == DType::Bool ? convert_through<double>
                       : deciding == DType::UInt64                   ? convert_through<uint64_t>
                                                                     : convert_through<int64_t>;
  convert(from_type, static_cast<const std::byte*>(from), to_type, static_cast<std::byte*>(to), count);
}

}  // namespace axil
