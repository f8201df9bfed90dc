#include "ops/layers/window.h"

#include <algorithm>

#include "base/rounding.h"
#include "graph/inference.h"

namespace axil::ops {

Window Window::of(Shape kernel) {
  const Shape ones(kernel.size(), 1);
  const Shape zeros(kernel.size(), 0);
  return {std::move(kernel), ones, ones, zeros, zeros};
}

std::pair<int64_t, int64_t> Window::pads(int axis, int64_t size) const {
  if (padding == Padding::Explicit) return {pads_before[axis], pads_after[axis]};
  const int64_t stride = strides[axis];
  const int64_t total = std::max<int64_t>((divide_up(size, stride) - 1) * stride + span(axis) - size, 0);
  const int64_t before = padding == Padding::SameUpper ? total / 2 : total - total / 2;
  return {before, total - before};
}

void Window::validate(int spatial_rank) const {
  const auto check_list = [&](const Shape& list, std::string_view name, int64_t least) {
    check(std::ssize(list) == spatial_rank, "{} {} do not fit {} spatial axes", name, list, spatial_rank);
    check(std::all_of(list.begin(), list.end(), [&](int64_t x) { return x >= least && x <= INT32_MAX; }),
          "{} {} are out of range", name, list);
  };
  check_list(kernel, "kernel sizes", 1);
  check_list(strides, "strides", 1);
  check_list(dilations, "dilations", 1);
  check_list(pads_before, "pads", -INT32_MAX);
  check_list(pads_after, "pads", -INT32_MAX);
}

Dims Window::infer(Inference& in, std::span<const Dim> input) const {
  validate(static_cast<int>(input.size()));
  Dims output;
  for (int axis = 0; axis < rank(); ++axis) {
    const Dim& size = input[axis];
    const int64_t stride = strides[axis];
    if (padding != Padding::Explicit) {
      output.push_back(ceil_div(size, stride));
      continue;
    }
    check(pads_before[axis] >= 0 && pads_after[axis] >= 0, "pads cannot be negative");
    const Dim slack = size + pads_before[axis] + pads_after[axis] - span(axis);
    Dim count = (rounding == Rounding::Floor ? floor_div(slack, stride) : ceil_div(slack, stride)) + 1;
    // Only where the padding and the overhang can reach past a whole window does the last one have to go.
    if (rounding == Rounding::Ceil && pads_after[axis] + stride > span(axis)) {
      count = count - min(max(count - ceil_div(size + pads_before[axis], stride), 0), 1);
    }
    in.require(Condition::at_least(count, 1), "room for its window of {} on axis {}", span(axis), axis + 2);
    output.push_back(count);
  }
  return output;
}

std::string Window::describe() const {
  const auto all_are = [](const Shape& list, int64_t x) {
    return std::ranges::count(list, x) == std::ssize(list);
  };
  std::string text = str("kernel {}", kernel);
  if (!all_are(strides, 1)) text += str(", strides {}", strides);
  if (!all_are(dilations, 1)) text += str(", dilations {}", dilations);
  if (padding != Padding::Explicit) return text + ", same";
  if (!all_are(pads_before, 0) || !all_are(pads_after, 0))
    text += str(", pads {} {}", pads_before, pads_after);
  return text;
}

}  // namespace axil::ops
