#include "ops/movement/views.h"

#include <algorithm>

#include "ops/plain.h"

namespace axil::ops {

Types Reshape::infer(Inference& in) const {
  // Sizes on both sides cancel, which leaves a constraint that a person can read.
  Dims from = in.shape(0);
  Dims to;
  for (const Dim& size : shape) {
    const auto twin = size == 0 ? from.end() : std::find(from.begin(), from.end(), size);
    if (twin == from.end()) {
      to.push_back(size);
    } else {
      from.erase(twin);
    }
  }
  for (const Dim& size : to) {
    if (size != product(from))
      in.require(Condition::at_least(size, 0), "a shape with no negative size, not {}", shape);
  }
  in.require(Condition::equal(product(from), product(to)), "{} to have as many elements as {}", in.shape(0),
             shape);
  return {{in.dtype(0), shape}};
}

std::optional<Geometry> Reshape::view(const Geometry& input, const Shape& output, const Bindings& /*sizes*/) {
  return input.reshaped(output);
}

Types Transpose::infer(Inference& in) const {
  check_permutation(order, in.rank(0));
  return {{in.dtype(0), permuted(in.shape(0), order)}};
}

std::optional<Geometry> Transpose::view(const Geometry& input, const Shape& /*output*/,
                                        const Bindings& /*sizes*/) const {
  return input.transposed(order);
}

std::string Transpose::describe() const { return str("{}", order); }

Types Slice::infer(Inference& in) const {
  Dims shape = in.shape(0);
  expect_axis(axis, in.rank(0));
  check(step != 0, "the step of a slice cannot be zero");
  in.require(Condition::at_least(count, 0), "a slice of {} elements to be possible", count);
  // An empty slice may start anywhere, so where the count may be zero the view itself checks the range.
  if (Condition::at_least(count, 1).decide() == true) {
    const Dim last = start + (count - 1) * step;
    in.require(Condition::at_least(step > 0 ? start : last, 0), "a slice from {} to {} to be inside its axis",
               start, last);
    const Dim end = (step > 0 ? last : start) + 1;
    in.require(Condition::at_least(shape[axis], end), "at least {} elements on axis {}", end, axis);
  }
  shape[axis] = count;
  return {{in.dtype(0), shape}};
}

std::optional<Geometry> Slice::view(const Geometry& input, const Shape& output, const Bindings& sizes) const {
  return input.sliced(axis, start.evaluate(sizes), output[axis], step);
}

std::string Slice::describe() const { return str("axis {} from {} by {}", axis, start, step); }

Types Expand::infer(Inference& in) const {
  for (const Dim& size : shape)
    in.require(Condition::at_least(size, 0), "a shape with no negative size, not {}", shape);
  in.expect_broadcast_to(0, shape, "its input");
  return {{in.dtype(0), shape}};
}

std::optional<Geometry> Expand::view(const Geometry& input, const Shape& output, const Bindings& /*sizes*/) {
  return input.broadcast(output);
}

}  // namespace axil::ops
