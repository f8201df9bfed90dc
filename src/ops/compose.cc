#include "ops/compose.h"

#include <algorithm>

#include "base/checked.h"
#include "ops/layers/matmul.h"
#include "ops/movement/joining.h"
#include "ops/movement/sizes.h"
#include "ops/movement/views.h"
#include "shape/algebra.h"
#include "shape/bounds.h"

namespace axil::ops {
namespace {

Axes sorted_axes(const std::vector<int64_t>& axes, int rank) {
  Axes sorted;
  for (const int64_t axis : axes) sorted.push_back(normalize_axis(axis, rank));
  std::sort(sorted.begin(), sorted.end());
  check(std::adjacent_find(sorted.begin(), sorted.end()) == sorted.end(), "axes {} repeat", axes);
  return sorted;
}

/// A slice's formulas repeat those that go into it, so in a row of slices they would grow without end. A long
/// one gets a symbol, which is bound during the run.
Dim abbreviated(Builder& b, const Dim& dim) {
  constexpr int64_t kLongFormula = 100;
  if (Algebra::weight(dim) <= kLongFormula) return dim;
  Dim symbol = b.fresh_symbol("size", bounds(dim).low < 0);
  b.add(BindSizes{{symbol}}, {sizes(b, {dim})});
  return symbol;
}

/// A position of a slice, counted from the start and held to [low, high].
Dim held_position(const Dim& position, const Dim& size, const Dim& low, const Dim& high) {
  // Files write "to the end" as a huge number, with which sums would overflow.
  constexpr int64_t kFar = int64_t{1} << 48;
  const Interval range = bounds(position);
  if (range.low >= kFar) return high;
  if (range.high <= -kFar) return low;
  const Dim near = position.as_symbol() != nullptr ? min(max(position, -kFar), kFar) : position;
  return min(max(near + size * min(max(-near, 0), 1), low), high);
}

}  // namespace

Value scalar(Builder& b, double value, DType dtype) { return b.constant(Tensor::scalar(value, dtype)); }

Value scalar_like(Builder& b, double value, Value other) { return scalar(b, value, b.dtype(other)); }

Value full(Builder& b, const Dims& shape, double value, DType dtype) {
  return expand(b, scalar(b, value, dtype), shape);
}

Value iota(Builder& b, const Dim& count, DType dtype) {
  return b.add(Range{count}, {scalar(b, 0, dtype), scalar(b, 1, dtype)});
}

Value unary(Builder& b, UnaryKind kind, Value x, double alpha, double beta) {
  return b.add(Unary{kind, alpha, beta}, {x});
}

Value binary(Builder& b, BinaryKind kind, Value x, Value y) { return b.add(Binary{kind}, {x, y}); }

Value binary(Builder& b, BinaryKind kind, Value x, double y) {
  return binary(b, kind, x, scalar_like(b, y, x));
}

Value where(Builder& b, Value condition, Value if_true, Value if_false) {
  return b.add(Where{}, {condition, if_true, if_false});
}

Value cast(Builder& b, Value x, DType to) { return b.dtype(x) == to ? x : b.add(Cast{to}, {x}); }

Value reshape(Builder& b, Value x, Dims shape) {
  return b.shape(x) == shape ? x : b.add(Reshape{std::move(shape)}, {x});
}

Dim remaining_size(const Dims& shape, const Dims& others) {
  Dims left = shape;
  Dim divisor = 1;
  for (const Dim& size : others) {
    const auto twin = std::find(left.begin(), left.end(), size);
    if (twin == left.end()) {
      divisor = divisor * size;
    } else {
      left.erase(twin);
    }
  }
  check(divisor != 0, "no size makes {} into {} and one more axis", shape, others);
  return floor_div(product(left), divisor);
}

Value squeeze(Builder& b, Value x, const std::vector<int64_t>& axes) {
  Dims shape = b.shape(x);
  const Axes sorted = sorted_axes(axes, b.rank(x));
  for (auto axis = sorted.rbegin(); axis != sorted.rend(); ++axis) {
    b.require(Condition::equal(shape[*axis], 1), "size 1 on axis {} of {}", *axis, b.shape(x));
    shape.erase(shape.begin() + *axis);
  }
  return reshape(b, x, shape);
}

Value unsqueeze(Builder& b, Value x, const std::vector<int64_t>& axes) {
  Dims shape = b.shape(x);
  for (const int axis : sorted_axes(axes, static_cast<int>(shape.size() + axes.size()))) {
    shape.insert(shape.begin() + axis, 1);
  }
  return reshape(b, x, shape);
}

Value flatten(Builder& b, Value x, int axis) {
  const Dims shape = b.shape(x);
  if (axis != b.rank(x)) axis = normalize_axis(axis, b.rank(x));
  return reshape(b, x, {product(std::span(shape).first(axis)), product(std::span(shape).subspan(axis))});
}

Value along_axis(Builder& b, Value vector, int axis, int rank) {
  Dims shape(rank - normalize_axis(axis, rank), 1);
  shape[0] = product(b.shape(vector));
  return reshape(b, vector, shape);
}

Value transpose(Builder& b, Value x, Axes order) {
  check_permutation(order, b.rank(x));
  return is_identity(order) ? x : b.add(Transpose{std::move(order)}, {x});
}

Value swapaxes(Builder& b, Value x, int first, int second) {
  const int rank = b.rank(x);
  return transpose(b, x, swapping_axes(rank, normalize_axis(first, rank), normalize_axis(second, rank)));
}

Value expand(Builder& b, Value x, Dims shape) {
  return b.shape(x) == shape ? x : b.add(Expand{std::move(shape)}, {x});
}

Value tile(Builder& b, Value x, const Dims& repeats) {
  const Dims shape = b.shape(x);
  check(repeats.size() == shape.size(), "repeats {} do not fit {}", repeats, shape);
  Dims spaced;
  Dims repeated;
  Dims tiled;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (repeats[i] != 1) {
      spaced.emplace_back(1);
      repeated.push_back(repeats[i]);
    }
    spaced.push_back(shape[i]);
    repeated.push_back(shape[i]);
    tiled.push_back(shape[i] * repeats[i]);
  }
  return reshape(b, expand(b, reshape(b, x, spaced), repeated), tiled);
}

Value slice(Builder& b, Value x, int axis, const Dim& start, const Dim& count, int64_t step) {
  if (start == 0 && step == 1 && count == b.dim(x, axis)) return x;
  return b.add(Slice{normalize_axis(axis, b.rank(x)), start, count, step}, {x});
}

Value clamped_slice(Builder& b, Value x, int axis, const Dim& begin, const Dim& end, int64_t step) {
  check(step != 0, "the step of a slice cannot be zero");
  step = std::clamp<int64_t>(step, -(int64_t{1} << 48), int64_t{1} << 48);
  const Dim size = abbreviated(b, b.dim(x, axis));
  const Dim low = step > 0 ? 0 : -1;
  const Dim first = held_position(abbreviated(b, begin), size, low, size + low);
  const Dim last = held_position(abbreviated(b, end), size, low, size + low);
  const Dim distance = max(step > 0 ? last - first : first - last, 0);
  return slice(b, x, axis, first, ceil_div(distance, std::abs(step)), step);
}

Values split(Builder& b, Value x, int axis, const Dims& sizes) {
  Dim total;
  for (const Dim& size : sizes) total = total + size;
  b.require(Condition::equal(b.dim(x, axis), total), "axis {} of {} to split into {}", axis, b.shape(x),
            sizes);
  Values parts;
  Dim start;
  for (const Dim& size : sizes) {
    parts.push_back(slice(b, x, axis, start, size));
    start = start + size;
  }
  return parts;
}

Value concat(Builder& b, const Values& parts, int axis) {
  check(!parts.empty(), "there is nothing to join");
  axis = normalize_axis(axis, b.rank(parts[0]));
  return parts.size() == 1 ? parts[0] : b.add(Concat{axis}, parts);
}

Value reduce(Builder& b, ReduceKind kind, Value x, const std::vector<int64_t>& axes, bool keep_axes) {
  if (axes.empty()) return x;
  const Value reduced = b.add(Reduce{kind, sorted_axes(axes, b.rank(x))}, {x});
  return keep_axes ? reduced : squeeze(b, reduced, axes);
}

Value matmul(Builder& b, Value x, Value y) {
  std::vector<int64_t> added;
  if (b.rank(x) == 1) {
    x = unsqueeze(b, x, {0});
    added.push_back(-2);
  }
  if (b.rank(y) == 1) {
    y = unsqueeze(b, y, {1});
    added.push_back(-1);
  }
  return squeeze(b, b.add(MatMul{}, {x, y}), added);
}

Value batch_norm(Builder& b, Value x, int axis, Value scale, Value bias, Value mean, Value variance,
                 double epsilon) {
  const DType exact = b.dtype(x) == DType::Float64 ? DType::Float64 : DType::Float32;
  const auto widened = [&](Value vector) { return cast(b, vector, exact); };
  const Value factor = div(b, widened(scale), unary(b, UnaryKind::Sqrt, add(b, widened(variance), epsilon)));
  const Value shift = sub(b, widened(bias), mul(b, widened(mean), factor));
  const Dim channels = product(b.shape(factor));
  b.require(Condition::equal(b.dim(x, axis), channels), "{} channels", channels);
  const int rank = b.rank(x);
  const Value scaled = mul(b, widened(x), along_axis(b, factor, axis, rank));
  return cast(b, add(b, scaled, along_axis(b, shift, axis, rank)), b.dtype(x));
}

}  // namespace axil::ops
