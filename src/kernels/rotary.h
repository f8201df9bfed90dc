#pragma once

#include <cstdint>

#include "kernels/transpose.h"

namespace axil::kernels {

/// Some rows of ops::Rotary, which explains the operands.
struct RotaryRows {
  int64_t rows;
  int64_t width;
  int64_t pairs;
  bool is_interleaved;
  bool has_angle_per_element;
  Matrix x, cosines, sines;
  float* y;  ///< With no gaps.
};

void rotate_pairs(const RotaryRows& rows);

}  // namespace axil::kernels
