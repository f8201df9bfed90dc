// Shorthands for importers and rewrites. Axes may count from the end, and a step that would change nothing
// adds no node.
#pragma once

#include "graph/builder.h"
#include "ops/elementwise/elementwise.h"
#include "ops/numerics/reduce.h"

namespace axil::ops {

using UnaryKind = Unary::Kind;
using BinaryKind = Binary::Kind;
using ReduceKind = Reduce::Kind;

Value scalar(Builder& b, double value, DType dtype);
/// A scalar of the same type as `other`.
Value scalar_like(Builder& b, double value, Value other);
/// A scalar, broadcast.
Value full(Builder& b, const Dims& shape, double value, DType dtype);
/// 0, 1, ..., count - 1.
Value iota(Builder& b, const Dim& count, DType dtype = DType::Int64);

Value unary(Builder& b, UnaryKind kind, Value x, double alpha = 0, double beta = 0);
Value binary(Builder& b, BinaryKind kind, Value x, Value y);
/// With a scalar of the type of x.
Value binary(Builder& b, BinaryKind kind, Value x, double y);
template <class Y>
Value add(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::Add, x, y);
}
template <class Y>
Value sub(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::Sub, x, y);
}
template <class Y>
Value mul(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::Mul, x, y);
}
template <class Y>
Value div(Builder& b, Value x, Y y) {
  return binary(b, BinaryKind::Div, x, y);
}
Value where(Builder& b, Value condition, Value if_true, Value if_false);
Value cast(Builder& b, Value x, DType to);

Value reshape(Builder& b, Value x, Dims shape);
/// The size that, with `others`, holds the elements of `shape`: the -1 of a reshape.
Dim remaining_size(const Dims& shape, const Dims& others);
/// Requires that the axes have size 1.
Value squeeze(Builder& b, Value x, const std::vector<int64_t>& axes);
/// The axes are those of the result.
Value unsqueeze(Builder& b, Value x, const std::vector<int64_t>& axes);
/// To two axes, the second of which joins those from `axis` on. `axis` may equal the rank.
Value flatten(Builder& b, Value x, int axis);
/// Reshapes a vector so that it broadcasts along one axis of a tensor of that rank.
Value along_axis(Builder& b, Value vector, int axis, int rank);
Value transpose(Builder& b, Value x, Axes order);
Value swapaxes(Builder& b, Value x, int first, int second);
/// Broadcasts to exactly `shape`.
Value expand(Builder& b, Value x, Dims shape);
Value tile(Builder& b, Value x, const Dims& repeats);
Value slice(Builder& b, Value x, int axis, const Dim& start, const Dim& count, int64_t step = 1);
/// x[begin:end:step] as in Python: negative positions count from the end, and all are held to the axis.
Value clamped_slice(Builder& b, Value x, int axis, const Dim& begin, const Dim& end, int64_t step = 1);
/// Requires that the sizes add up to the axis.
Values split(Builder& b, Value x, int axis, const Dims& sizes);
Value concat(Builder& b, const Values& parts, int axis);

Value reduce(Builder& b, ReduceKind kind, Value x, const std::vector<int64_t>& axes, bool keep_axes);
/// As NumPy's, which also takes vectors.
Value matmul(Builder& b, Value x, Value y);
/// Inference-time batch normalisation, with vectors along `axis`.
Value batch_norm(Builder& b, Value x, int axis, Value scale, Value bias, Value mean, Value variance,
                 double epsilon);

}  // namespace axil::ops
