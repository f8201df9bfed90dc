// Convolutions of 8-bit integers. A matrix product is one with a kernel of a single tap.
#pragma once

#include "base/rounding.h"
#include "kernels/conv/window.h"
#include "kernels/integer/block.h"
#include "kernels/integer/quantize.h"

namespace axil::kernels {

/// The words that hold one pixel's channels of one group.
constexpr int64_t words_for(Word word, int64_t channels) {
  return divide_up(channels, static_cast<int>(word));
}

/// The rows of a packed panel: the words of each tap, and last the sum of each column's weights.
constexpr int64_t integer_panel_rows(Word word, int64_t taps, int64_t channels) {
  return taps * words_for(word, channels) + 1;
}

/// Packs weights [filters, channels, taps] less their zero points, which for U8S8 must leave an int8.
void pack_integer_panels(Word word, const uint8_t* weights, bool is_signed, const int32_t* zeros,
                         int64_t filters, int64_t channels, int64_t taps, int32_t* packed);

/// Its sums are (x - zero) * weights.
struct IntegerConvolution {
  Windows windows;
  int64_t groups;
  int64_t filters;
  Word word;
  const uint8_t* x;
  Quantization x_quantization;  ///< Its scale is not used.
  const int32_t* weights;
  IntegerOutput output;
  /// Each filter reads its own channel. The input is then one group of U8S8, and the weights are packed as
  /// S16S16 filters of one channel.
  bool is_depthwise = false;
};

void convolve_integers(const IntegerConvolution& conv, int threads);

}  // namespace axil::kernels
