#include <algorithm>

#include "base/rounding.h"
#include "kernels/conv/window.h"
#include "kernels/gemm/gemm.h"
#include "kernels/scratch.h"

namespace axil::kernels {
namespace {

const float* const* point_to_parts(const Convolution& conv, int64_t first, int64_t count) {
  const auto& [batch, z, y, x, piece] = conv.windows;
  const int64_t taps = conv.windows.taps();
  const float** table = scratch<const float*>(Scratch::Pointers, count * taps);
  for (int64_t done = 0; done < count;) {
    const int64_t row = (first + done) / x.output;
    const int64_t column = (first + done) % x.output;
    const int64_t plane = row / y.output;
    const int64_t pixels = std::min(count - done, x.output - column);
    const float** tap = table + done * taps;
    for (const auto& [image, channels, strides] : conv.parts) {
      const float* start = image + plane / z.output * strides.image + plane % z.output * strides.z +
                           row % y.output * strides.y + column * strides.x;
      for (int64_t channel = 0; channel < channels; channel += piece, ++tap) {
        for (int64_t i = 0; i < pixels; ++i) tap[i * taps] = start + i * strides.x + channel;
      }
    }
    done += pixels;
  }
  return table;
}

/// For each of a run of output pixels, the input pixels under its window. The table lives in this thread's
/// scratch memory.
const float* const* point_to_windows(const Convolution& conv, int64_t first, int64_t count) {
  if (!conv.parts.empty()) return point_to_parts(conv, first, count);
  const Windows& windows = conv.windows;
  const WindowAxis& x = windows.x;
  float* zeros = scratch<float>(Scratch::Task, windows.channels);
  std::fill_n(zeros, windows.channels, 0.0F);
  const float** rows = scratch<const float*>(Scratch::Pointers, windows.tap_rows() + count * windows.taps());
  const float** table = rows + windows.tap_rows();

  const float** entry = table;
  int64_t row = first / x.output;
  for (int64_t column = first % x.output; count > 0; column = 0) {
    windows.input_rows(conv.x, row++, rows);
    for (; column < x.output && count > 0; ++column, --count) {
      for (int64_t i = 0; i < windows.tap_rows(); ++i) {
        for (int64_t tap = 0, at = x.at(column, 0); tap < x.kernel; ++tap, at += x.dilation) {
          *entry++ = rows[i] != nullptr && x.has(at) ? rows[i] + at * windows.channels : zeros;
        }
      }
    }
  }
  return table;
}

}  // namespace

void convolve_indirect(const Convolution& conv, int threads) {
  const Windows& windows = conv.windows;
  const bool direct = windows.is_pointwise() && conv.parts.empty();
  const int64_t depth = windows.taps() * windows.channels / conv.groups;
  const int64_t filters = conv.filters / conv.groups;
  const MatrixLayout layout{depth, filters, conv.weights.element(), conv.is_paired};

  // The groups of a block share its pointers, and its pixels while they are in the cache.
  for_each_block({1, windows.pixels(), filters, depth * conv.groups, conv.is_paired}, threads,
                 [&](const GemmPartition::Block& part) {
                   const float* const* table =
                       direct ? nullptr : point_to_windows(conv, part.first_row, part.rows);
                   for (int64_t group = 0; group < conv.groups; ++group) {
                     const int64_t first_channel = group * windows.channels / conv.groups;
                     const int64_t first_filter = group * filters;
                     GemmBlock whole{.depth = windows.channels / conv.groups,
                                     .taps = windows.taps(),
                                     .a = direct ? conv.x + first_channel : nullptr,
                                     .a_pointers = table,
                                     .a_stride = direct ? windows.channels : windows.taps(),
                                     .a_offset = first_channel,
                                     .c = conv.y + first_filter,
                                     .c_stride = conv.filters,
                                     .bias = conv.bias != nullptr ? conv.bias + first_filter : nullptr,
                                     .addend = conv.addend != nullptr ? conv.addend + first_filter : nullptr,
                                     .addend_stride = conv.filters,
                                     .activation = conv.activation};
                     layout.aim(whole, conv.weights + group * layout.size());
                     multiply_in_slices(part_of(whole, part));
                   }
                 });
}

}  // namespace axil::kernels
