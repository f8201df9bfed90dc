// Winograd's F(4x4, 3x3) on 8-bit integers, with exact sums.
//
// The transformed pixels and weights are whole numbers that fit int16, once the weights' transform is scaled
// by 24 on each axis. Their sums may wrap around in int32, but what comes out is 576 = 9 * 64 times the true
// sum, modulo 2^32. Nine has an inverse there, so any true sum of 26 bits is recovered.
#pragma once

#include "kernels/integer/conv.h"

namespace axil::kernels {

/// The rows of a panel of transformed weights.
int64_t winograd_panel_rows(int64_t channels);

/// Whether these 3x3 filters are small enough for exact sums, whatever the input.
bool winograd_is_exact(const ByteFilters& filters, int64_t channels);

/// Whether it should be quicker than the direct convolution in such words.
bool prefers_integer_winograd(const Windows& windows, int64_t filters, Word direct);

void pack_integer_winograd(const ByteFilters& filters, int64_t channels, int32_t* packed);

/// For one group, two axes, and strides and dilations of 1.
void convolve_integers_winograd(const IntegerConvolution& conv, int threads);

}  // namespace axil::kernels
