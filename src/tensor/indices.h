// Walking all positions of a shape, for kernels that value clarity over speed.
#pragma once

#include "axil/geometry.h"
#include "base/function_ref.h"
#include "base/watch.h"

namespace axil {

/// Calls `visit` with each index of `shape`, in row-major order.
inline void for_each_index(const Shape& shape, FunctionRef<void(const Shape&)> visit) {
  constexpr int64_t kIndicesBetweenCheckpoints = 1 << 16;
  Shape index(shape.size(), 0);
  for (int64_t left = element_count(shape); left > 0; --left) {
    if (left % kIndicesBetweenCheckpoints == 0) checkpoint();
    visit(index);
    for (size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
}

/// The position of `index` in row-major order.
inline int64_t flat_index(const Shape& shape, const Shape& index) {
  int64_t flat = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) flat = flat * shape[axis] + index[axis];
  return flat;
}

/// A shape seen as [outer, length, inner] around one axis.
struct AroundAxis {
  int64_t outer, length, inner;

  AroundAxis(std::span<const int64_t> shape, int axis)
      : outer(element_count(shape.first(axis))),
        length(shape[axis]),
        inner(element_count(shape.subspan(axis + 1))) {}

  /// Lines are the outer * inner runs of elements along the axis.
  int64_t lines() const { return outer * inner; }
  int64_t at(int64_t line, int64_t position) const {
    return (line / inner * length + position) * inner + line % inner;
  }
};

}  // namespace axil
