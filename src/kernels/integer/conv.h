// Convolutions of 8-bit integers. A matrix product is one with a kernel of a single tap.
#pragma once

#include "base/rounding.h"
#include "kernels/conv/window.h"
#include "kernels/integer/block.h"
#include "kernels/integer/quantize.h"

namespace axil::kernels {

/// How a filter [channels, taps] lies in a panel: in pieces of `joined` taps, whose inputs are neighbours in
/// memory. Each piece is filled up to whole words with zeros.
struct FilterLayout {
  Word word;
  int64_t channels;
  int64_t taps;
  int64_t joined = 1;

  int64_t pieces() const { return taps / joined; }
  int64_t piece_words() const { return divide_up(joined * channels, static_cast<int>(word)); }
  /// The last has the sum of each column's weights.
  int64_t panel_rows() const { return pieces() * piece_words() + 1; }
};

/// The taps of a piece, for a kernel whose last axis is this.
constexpr int64_t joined_taps(int64_t groups, int64_t kernel, int64_t dilation) {
  return groups == 1 && dilation == 1 ? kernel : 1;
}

/// Bytes [filters, channels, taps], with a zero point for each filter or none.
struct ByteFilters {
  const uint8_t* weights;
  bool is_signed;
  const int32_t* zeros;
  int64_t count;

  /// The weight at an index into the whole, less the zero point of its filter.
  int centered(int64_t filter, int64_t index) const {
    const int weight = is_signed ? static_cast<int8_t>(weights[index]) : weights[index];
    return zeros != nullptr ? weight - zeros[filter] : weight;
  }
};

/// For U8S8, the weights less their zero points must be int8.
void pack_integer_panels(const FilterLayout& layout, const ByteFilters& filters, int32_t* packed);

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
};

void convolve_integers(const IntegerConvolution& conv, int threads);

/// Each filter reads its own channel. The weights are packed as if the kernel's last axis were their taps,
/// and its other axes their channels.
void convolve_integers_depthwise(const IntegerConvolution& conv, int threads);

/// A window that lies wholly in the padding gives the lowest byte.
void max_pool_bytes(const Windows& windows, bool is_signed, const uint8_t* x, uint8_t* y, int threads);

}  // namespace axil::kernels
