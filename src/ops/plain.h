// Shared by the plain kernels. They read any number type as double, int64 or uint64, compute in that, and
// convert on the way out: one short loop serves every type, and is more exact than the fast kernels that
// are tested against it.
#pragma once

#include <cmath>
#include <type_traits>

#include "graph/inference.h"
#include "ops/common.h"
#include "tensor/indices.h"

namespace axil::ops {

/// Calls `kernel` with a zero of the type that `dtype` is computed in.
template <class Kernel>
void with_wide_type(DType dtype, Kernel kernel) {
  if (is_float(dtype)) return kernel(double{});
  if (dtype == DType::UInt64) return kernel(uint64_t{});
  return kernel(int64_t{});
}

template <class T>
Elements<T> read(const Tensor& tensor) {
  return tensor.to_vector<T, CountingAllocator<T>>();
}

template <class T>
Elements<T> read(const Tensor& tensor, const Shape& broadcast_to) {
  return read<T>(tensor.broadcast_to(broadcast_to));
}

/// An optional input, or `otherwise` throughout.
template <class T>
Elements<T> read_or(const Call& call, size_t index, const Shape& broadcast_to, T otherwise) {
  if (call.has(index)) return read<T>(call.in(index), broadcast_to);
  return Elements<T>(element_count(broadcast_to), otherwise);
}

/// Integers overflow without harm as unsigned ones.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <class T>
T wrapping_add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}
template <class T>
T wrapping_mul(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

// In both, NaN wins.
template <class T>
T least(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}
template <class T>
T greatest(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

/// The finite ends of a type's range. T is the type that it is computed in.
template <class T>
std::pair<T, T> finite_range(DType dtype);

inline void expect_numbers(DType dtype) { check(dtype != DType::String, "takes numbers, not strings"); }

inline void expect_axis(int axis, int rank) {
  check(axis >= 0 && axis < rank, "axis {} is out of range for rank {}", axis, rank);
}

/// The type of the sums of a MatMul or a Conv of inputs 0 and 1, whose zero points start at `zero_points`.
DType infer_product_dtype(Inference& in, size_t zero_points);

/// Input `index` less its zero point, which is input `zero_point` if there is one.
template <class T>
Elements<T> read_centered(const Call& call, size_t index, size_t zero_point, const Shape& broadcast_to) {
  Elements<T> values = read<T>(call.in(index), broadcast_to);
  if (call.has(zero_point)) {
    const Elements<T> zeros = read<T>(call.in(zero_point), broadcast_to);
    for (size_t i = 0; i < values.size(); ++i) values[i] -= zeros[i];
  }
  return values;
}

}  // namespace axil::ops
