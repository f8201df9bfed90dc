#pragma once

#include "ops/layers/window.h"
#include "support/dice.h"

namespace axil::cpu {

inline ops::Window random_window(Dice& s, int rank, int widest) {
  ops::Window window = ops::Window::of(s.shape(rank, widest));
  for (int axis = 0; axis < rank; ++axis) {
    window.strides[axis] = s.one_of({1, 1, 2, 3});
    window.dilations[axis] = s.one_of({1, 1, 1, 2});
    window.pads_before[axis] = s.between(0, static_cast<int>(window.kernel[axis]) - 1);
    window.pads_after[axis] = s.between(0, static_cast<int>(window.kernel[axis]) - 1);
  }
  return window;
}

inline ops::Window padded(int64_t side, int64_t stride = 1) {
  ops::Window window = ops::Window::of({side, side});
  window.strides = {stride, stride};
  window.pads_before = window.pads_after = {side / 2, side / 2};
  return window;
}

}  // namespace axil::cpu
