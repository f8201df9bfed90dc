// From a run-time element type to the C++ type that a loop is written for.
#pragma once

#include <cstdint>

#include "axil/dtype.h"

namespace axil::cpu {

/// Calls `visit` with a zero of the unsigned type of this many bytes, for loops that only move elements.
template <class Visitor>
void with_bits(size_t size, Visitor visit) {
  switch (size) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

/// Kernels do arithmetic in these four. Narrower types are cast to one of them and back.
inline bool is_machine_type(DType dtype) {
  return dtype == DType::Float32 || dtype == DType::Float64 || dtype == DType::Int32 || dtype == DType::Int64;
}

/// The one of those that holds every value of a type, or else that type.
inline DType machine_type_for(DType dtype) {
  if (dtype == DType::UInt32) return DType::Int64;
  const bool is_narrow =
      (is_integer(dtype) || dtype == DType::Bool) && bits_of(dtype) >= 8 && bits_of(dtype) < 32;
  return is_narrow ? DType::Int32 : dtype;
}

/// Calls `visit` with a zero of a machine type.
template <class Visitor>
void with_machine_type(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::Float32: return visit(float{});
    case DType::Float64: return visit(double{});
    case DType::Int32: return visit(int32_t{});
    default: return visit(int64_t{});
  }
}

}  // namespace axil::cpu
