#include "ops/movement/joining.h"

#include <algorithm>
#include <array>

#include "ops/plain.h"
#include "tensor/copy.h"

namespace axil::ops {
namespace {

/// The element of an axis that a position outside it repeats.
int64_t source_of(Pad::Mode mode, int64_t position, int64_t size) {
  const auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  switch (mode) {
    case Pad::Mode::Wrap: return wrapped(size);
    case Pad::Mode::Symmetric: return std::min(wrapped(2 * size), 2 * size - 1 - wrapped(2 * size));
    case Pad::Mode::Reflect:
      return size == 1 ? 0 : std::min(wrapped(2 * size - 2), 2 * size - 2 - wrapped(2 * size - 2));
    default: return std::clamp<int64_t>(position, 0, size - 1);
  }
}

}  // namespace

Types Concat::infer(Inference& in) const {
  Dims shape = in.shape(0);
  expect_axis(axis, in.rank(0));
  for (size_t i = 1; i < in.count(); ++i) {
    const Dims& next = in.shape(i);
    check(in.dtype(i) == in.dtype(0) && next.size() == shape.size(), "cannot join {} and {}", in.type(0),
          in.type(i));
    for (int other = 0; other < in.rank(0); ++other) {
      if (other == axis) continue;
      in.require(Condition::equal(shape[other], next[other]), "{} and {} to agree on axis {}", in.shape(0),
                 next, other);
      if (next[other].is_constant()) shape[other] = next[other];
    }
    shape[axis] = shape[axis] + next[axis];
  }
  return {{in.dtype(0), shape}};
}

void Concat::run(const Call& call) const {
  int64_t start = 0;
  for (const Tensor* part : call.inputs) {
    copy_elements(*part, call.out().slice(axis, start, part->dim(axis)), call.threads);
    start += part->dim(axis);
  }
}

std::string Concat::describe() const { return str("axis {}", axis); }

Types Pad::infer(Inference& in) const {
  Dims shape = in.shape(0);
  check(before.size() == shape.size() && after.size() == shape.size(), "pads {} and {} do not fit {}", before,
        after, shape);
  in.expect_dtype(1, in.dtype(0), "the fill value");
  in.expect_shape(1, {}, "the fill value");
  for (size_t i = 0; i < shape.size(); ++i) {
    in.require(Condition::at_least(min(before[i], after[i]), 0), "pads that are not negative");
    shape[i] = shape[i] + before[i] + after[i];
  }
  return {{in.dtype(0), shape}};
}

void Pad::run(const Call& call) const {
  const Tensor& x = call.in();
  check(mode == Mode::Constant || x.size() > 0, "an empty tensor has no elements to pad with");
  const Shape offsets = axil::evaluate(before, call.sizes);
  const auto inside = [&](int from_axis) {
    Tensor region = call.out();
    for (int axis = from_axis; axis < x.rank(); ++axis)
      region = region.slice(axis, offsets[axis], x.dim(axis));
    return region;
  };
  copy_elements(x, inside(0), call.threads);

  // Each axis in turn grows what has been filled so far.
  const Tensor fill = call.has(1) ? call.in(1) : Tensor::zeros(x.dtype(), {});
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Tensor region = inside(axis + 1);
    const int64_t size = x.dim(axis);
    for (const auto& [begin, end] :
         {std::pair(int64_t{0}, offsets[axis]), {offsets[axis] + size, region.dim(axis)}}) {
      if (mode == Mode::Constant) {
        const Tensor border = region.slice(axis, begin, end - begin);
        copy_elements(fill.broadcast_to(border.shape()), border, call.threads);
        continue;
      }
      // The border repeats stretches of the input, forwards, backwards or standing still.
      const auto source = [&](int64_t i) { return offsets[axis] + source_of(mode, i - offsets[axis], size); };
      for (int64_t i = begin, count = 0; i < end; i += count) {
        const int64_t step = source(i + 1) - source(i);
        for (count = 1; i + count < end && source(i + count) == source(i) + count * step;) ++count;
        const Tensor border = region.slice(axis, i, count);
        const Tensor stretch =
            step == 0 ? region.slice(axis, source(i), 1) : region.slice(axis, source(i), count, step);
        copy_elements(stretch.broadcast_to(border.shape()), border, call.threads);
      }
    }
  }
}

std::string Pad::describe() const {
  constexpr std::array kModes{"constant", "edge", "reflect", "symmetric", "wrap"};
  return str("{} {} {}", kModes[static_cast<size_t>(mode)], before, after);
}

}  // namespace axil::ops
