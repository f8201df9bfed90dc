// Implicit im2col: a patch of the input is copied together with its padding, but no window is unrolled.
// All windows then lie alike, so one list of steps describes them.
#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/conv/window.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/narrow.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

namespace axil::kernels {
namespace {

/// A rectangle of the output. `plane` counts over the batch and the z axis.
struct Region {
  int64_t plane;
  int64_t top, rows;
  int64_t left, columns;
};

/// The input under a region. `z` is the stride from one tap of that axis to the next.
struct Patch {
  const float* data;
  ImageStrides strides;
};

/// `width` pixels of one row from `left` on, with `depth` neighbouring floats for each.
void copy_line(const float* row, const WindowAxis& x, const ImageStrides& strides, int64_t depth,
               int64_t left, int64_t width, float* to) {
  const int64_t before = row != nullptr ? std::clamp<int64_t>(-left, 0, width) : width;
  const int64_t inside = std::clamp<int64_t>(x.input - left - before, 0, width - before);
  float* end = to + width * depth;
  to = std::fill_n(to, before * depth, 0.0F);
  if (inside > 0 && strides.x == depth && (depth == 1 || strides.channel == 1)) {
    to = std::copy_n(row + (left + before) * depth, inside * depth, to);
  } else {
    for (int64_t i = left + before; i < left + before + inside; ++i) {
      for (int64_t c = 0; c < depth; ++c) *to++ = row[i * strides.x + c * strides.channel];
    }
  }
  std::fill(to, end, 0.0F);
}

/// The copy keeps the channels apart if the input does. There is no copy if the region needs no padding.
Patch patch_under(const Convolution& conv, const Region& region) {
  const auto& [batch, z, y, x, channels] = conv.windows;
  const ImageStrides& from = conv.x_strides;
  const float* image = conv.x + region.plane / z.output * from.image;
  const int64_t front = z.at(region.plane % z.output, 0);
  const int64_t top = y.at(region.top, 0);
  const int64_t left = x.at(region.left, 0);
  const int64_t height = y.reach(region.rows);
  const int64_t width = x.reach(region.columns);
  if (y.ring == 0 && std::min({front, top, left}) >= 0 && front + z.reach(1) <= z.input &&
      top + height <= y.input && left + width <= x.input) {
    return {image + front * from.z + top * from.y + left * from.x,
            {0, from.z * z.dilation, from.y, from.x, from.channel}};
  }

  const bool planar = from.x == 1 && from.channel != 1;
  const int64_t depth = planar ? 1 : channels;
  const int64_t line = width * depth;
  float* copy = scratch<float>(Scratch::Task, z.kernel * height * width * channels);
  float* to = copy;
  for (int64_t c = 0; c < channels; c += depth) {
    for (int64_t tap = 0, iz = front; tap < z.kernel; ++tap, iz += z.dilation) {
      for (int64_t iy = top; iy < top + height; ++iy, to += line) {
        const float* row = z.has(iz) && y.has(iy)
                               ? image + c * from.channel + iz * from.z + y.stored_at(iy) * from.y
                               : nullptr;
        copy_line(row, x, from, depth, left, width, to);
      }
    }
  }
  return {copy, {0, height * line, line, depth, planar ? z.kernel * height * line : 1}};
}

/// From a window's start to each of its first `taps_along_x` taps and `channels` channels, in the weights'
/// order.
const int64_t* steps_in(const Patch& patch, const Windows& windows, int64_t taps_along_x, int64_t channels) {
  int64_t* steps = scratch<int64_t>(Scratch::Pointers, windows.tap_rows() * taps_along_x * channels);
  int64_t* step = steps;
  for (int64_t kz = 0; kz < windows.z.kernel; ++kz) {
    for (int64_t ky = 0; ky < windows.y.kernel; ++ky) {
      for (int64_t kx = 0; kx < taps_along_x; ++kx) {
        const int64_t tap = kz * patch.strides.z + ky * windows.y.dilation * patch.strides.y +
                            kx * windows.x.dilation * patch.strides.x;
        for (int64_t c = 0; c < channels; ++c) *step++ = tap + c * patch.strides.channel;
      }
    }
  }
  return steps;
}

/// Covers the output with regions whose patches stay in the cache, and enough of them for the threads.
void for_each_region(const Convolution& conv, int threads, FunctionRef<void(const Region&)> task) {
  const auto& [batch, z, y, x, channels] = conv.windows;
  const auto work = static_cast<double>(conv.windows.pixels()) *
                    static_cast<double>(conv.windows.taps() * channels + 8) *
                    static_cast<double>(round_up(conv.filters / conv.groups, lanes()));
  threads = threads_worth(cycles_for(work), threads);
  constexpr int64_t kRegionsPerThread = 4;
  constexpr int64_t kFewestColumns = 8 * kTileRows;
  const int64_t planes = batch * z.output;
  const int64_t wanted = threads > 1 ? divide_up(threads * kRegionsPerThread, planes) : 1;
  const int64_t pixels =
      std::max<int64_t>(cache_size() / 8 / (z.kernel * channels * int64_t{sizeof(float)}), 1);

  const int64_t widest = std::max(pixels / y.reach(1) / x.stride, kFewestColumns);
  const int64_t across =
      std::max(divide_up(x.output, widest), std::min(wanted / y.output, divide_up(x.output, 2 * kTileRows)));
  const int64_t tallest = std::max<int64_t>(pixels / x.reach(divide_up(x.output, across)) / y.stride, 1);
  const int64_t down = std::min(y.output, std::max(divide_up(y.output, tallest), divide_up(wanted, across)));
  parallel_for(planes * down * across, threads, [&](int64_t index) {
    const int64_t i = index / across % down;
    const int64_t j = index % across;
    const int64_t top = y.output * i / down;
    const int64_t left = x.output * j / across;
    task({index / across / down, top, y.output * (i + 1) / down - top, left,
          x.output * (j + 1) / across - left});
  });
}

/// One row of a region, for the filters from `filter` on. The weights' side is left to the caller.
void aim(GemmBlock& block, const Convolution& conv, const Region& region, const Patch& patch, int64_t row,
         int64_t filter) {
  const Windows& windows = conv.windows;
  const int64_t start =
      ((region.plane * windows.y.output + region.top + row) * windows.x.output + region.left) * conv.filters +
      filter;
  block.rows = region.columns;
  block.a = patch.data + row * windows.y.stride * patch.strides.y;
  block.a_stride = windows.x.stride * patch.strides.x;
  block.c = conv.y + start;
  block.c_stride = block.addend_stride = conv.filters;
  block.bias = conv.bias != nullptr ? conv.bias + filter : nullptr;
  block.addend = conv.addend != nullptr ? conv.addend + start : nullptr;
  block.activation = conv.activation;
}

/// For kernels that take each row of a window as one line of floats.
void convolve_by_lines(Convolution conv, int threads, void (*multiply)(const GemmBlock&)) {
  Windows& windows = conv.windows;
  if (windows.is_pointwise()) {
    // One long row has fewer tiles that are not full.
    windows = {.batch = 1, .x = {windows.pixels(), windows.pixels()}, .channels = windows.channels};
    conv.x_strides = ImageStrides::dense(windows);
  }
  for_each_region(conv, threads, [&](const Region& region) {
    const Patch patch = patch_under(conv, region);
    GemmBlock block{.columns = conv.filters,
                    .depth = windows.x.kernel * windows.channels,
                    .taps = windows.tap_rows(),
                    .a_steps = steps_in(patch, windows, 1, 1),
                    .b = conv.weights,
                    .panel_stride = windows.taps() * windows.channels};
    for (int64_t row = 0; row < region.rows; ++row) {
      aim(block, conv, region, patch, row, 0);
      multiply(block);
    }
  });
}

/// What one term of one window takes in tiles. A tile of one vector waits for its own sums.
double cycles_for_term(int64_t filters) {
  return std::max(0.5 * static_cast<double>(divide_up(filters, lanes())), 0.8);
}

/// For one pixel. Each dot ends by adding up its lanes.
double cycles_by_dots(int64_t filters, int64_t pieces, int64_t length) {
  return static_cast<double>(filters) * (0.6 * static_cast<double>(pieces * divide_up(length, lanes())) + 4);
}

}  // namespace

void convolve_im2col(const Convolution& conv, int threads) {
  const Windows& windows = conv.windows;
  const int64_t channels = windows.channels / conv.groups;
  const int64_t width = panel_width();
  for_each_region(conv, threads, [&](const Region& region) {
    const Patch patch = patch_under(conv, region);
    GemmBlock block{.columns = conv.filters / conv.groups,
                    .depth = windows.taps() * channels,
                    .a_steps = steps_in(patch, windows, windows.x.kernel, channels)};
    block.panel_stride = block.depth * width;
    for (int64_t row = 0; row < region.rows; ++row) {
      for (int64_t group = 0; group < conv.groups; ++group) {
        aim(block, conv, region, patch, row, group * block.columns);
        block.a += group * channels * patch.strides.channel;
        block.b = conv.weights + group * round_up(block.columns, width) * block.depth;
        multiply_in_slices(block);
      }
    }
  });
}

void convolve_as_dots(const Convolution& conv, int threads) {
  convolve_by_lines(conv, threads, multiply_as_dots);
}

void convolve_narrow(const Convolution& conv, int threads) {
  convolve_by_lines(conv, threads, multiply_narrow);
}

bool prefers_dots(int64_t filters, int64_t pieces, int64_t length) {
  return filters < 2 * lanes() && cycles_by_dots(filters, pieces, length) <
                                      static_cast<double>(pieces * length) * cycles_for_term(filters);
}

bool prefers_narrow(const Windows& windows, int64_t filters) {
  const int64_t pieces = windows.tap_rows();
  const int64_t length = windows.x.kernel * windows.channels;
  const int64_t row = windows.is_pointwise() ? windows.pixels() : windows.x.output;
  if (filters > most_narrow_columns() || length % 2 != 0 || windows.x.dilation != 1 || row <= 0) return false;
  // Each tile is computed in full, sets its pointers for each piece, and ends by adding up pairs of lanes.
  const auto terms = static_cast<double>(pieces * length);
  const double per_term = std::max(0.25 * static_cast<double>(divide_up(2 * filters, lanes())), 0.33);
  const double fullness = static_cast<double>(row) / static_cast<double>(round_up(row, 8));
  const double cycles =
      terms * per_term / fullness + static_cast<double>(2 * divide_up(filters, lanes()) + pieces - 1);
  return cycles < std::min(terms * cycles_for_term(filters), cycles_by_dots(filters, pieces, length));
}

}  // namespace axil::kernels
