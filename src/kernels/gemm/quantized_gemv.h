#pragma once

#include <cstdint>

namespace axil::kernels {

/// One row times one panel of block-quantised weights, which are dequantised in registers.
struct QuantizedGemv {
  int bits;  ///< 2, 4 or 8.
  int64_t blocks;
  int64_t block;
  const float* x;         ///< blocks * block elements.
  const uint32_t* words;  ///< As for dequantize_panel().
  const float* scales;    ///< [blocks, panel width]
  const float* zeros;     ///< The same, or null for the middle of the range.
  float* y;               ///< A whole panel's width.
};

void multiply_quantized(const QuantizedGemv& gemv);

}  // namespace axil::kernels
