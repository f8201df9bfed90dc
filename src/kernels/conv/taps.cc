// A convolution tap by tap. Each tap is multiplied only with the pixels under it that are not padding, which
// for a widely dilated kernel or a tiny image are few.
#include <algorithm>

#include "base/rounding.h"
#include "kernels/conv/window.h"
#include "kernels/gemm/gemm.h"
#include "kernels/scratch.h"

namespace axil::kernels {
namespace {

/// A run of output pixels, and the input pixels under one of their taps.
struct Run {
  int64_t output;
  int64_t input;
  int64_t count;
};

/// The output positions at which a tap is inside the input.
std::pair<int64_t, int64_t> positions_inside(const WindowAxis& axis, int64_t tap) {
  const int64_t start = axis.at(0, tap);
  const int64_t first = std::clamp<int64_t>(-divide_down(start, axis.stride), 0, axis.output);
  return {first, std::clamp(divide_down(axis.input - 1 - start, axis.stride) + 1, first, axis.output)};
}

/// Calls `visit` for each run of a block's pixels whose tap is inside the input.
template <class Visit>
void for_each_run(const Windows& windows, const GemmPartition::Block& part, int64_t tap, Visit visit) {
  const auto& [batch, z, y, x, channels] = windows;
  const auto [left, right] = positions_inside(x, tap % x.kernel);
  const int64_t end = part.first_row + part.rows;
  for (int64_t row = part.first_row / x.output; row * x.output < end; ++row) {
    const int64_t plane = row / y.output;
    const int64_t iy = y.at(row % y.output, tap / x.kernel % y.kernel);
    const int64_t iz = z.at(plane % z.output, tap / x.kernel / y.kernel);
    const int64_t first = std::max(left, part.first_row - row * x.output);
    const int64_t count = std::min(right, end - row * x.output) - first;
    if (!y.has(iy) || !z.has(iz) || count <= 0) continue;
    const int64_t input_row = (plane / z.output * z.input + iz) * y.input + iy;
    visit(Run{row * x.output + first, input_row * x.input + x.at(first, tap % x.kernel), count});
  }
}

/// y = base + terms, for rows of a block's columns that start at a pixel. `base` is laid out as y, or null.
void add_rows(const Convolution& conv, const GemmPartition::Block& part, int64_t pixel, int64_t count,
              const float* base, const float* terms, int64_t terms_stride) {
  for (int64_t i = 0; i < count; ++i, terms += terms_stride) {
    const int64_t start = (pixel + i) * conv.filters + part.first_column;
    if (base == nullptr) {
      std::copy_n(terms, part.columns, conv.y + start);
    } else {
      combine(Arithmetic::Add, {base + start, 0, false}, {terms, 0, false}, conv.y + start, 1, part.columns);
    }
  }
}

void convolve_block(const Convolution& conv, const GemmPartition::Block& part) {
  const Windows& windows = conv.windows;
  const int64_t columns = part.columns;
  float* sums = scratch<float>(Scratch::Task, part.rows * columns);
  std::fill_n(sums, columns, 0.0F);
  const float* bias = conv.bias != nullptr ? conv.bias + part.first_column : sums;
  add_rows(conv, part, part.first_row, part.rows, conv.addend, bias, 0);

  const MatrixLayout layout{windows.channels, conv.filters, conv.weights.element(), conv.is_paired};
  const float** pixels = scratch<const float*>(Scratch::Pointers, part.rows);
  for (int64_t tap = 0; tap < windows.taps(); ++tap) {
    GemmBlock block{.columns = columns,
                    .depth = layout.depth,
                    .a_pointers = pixels,
                    .a_stride = 1,
                    .c = sums,
                    .c_stride = columns};
    for_each_run(windows, part, tap, [&](const Run& run) {
      for (int64_t i = 0; i < run.count; ++i)
        pixels[block.rows++] = conv.x + (run.input + i * windows.x.stride) * windows.channels;
    });
    if (block.rows == 0) continue;
    layout.aim(block, conv.weights + tap * layout.size());
    block.b = block.b + part.first_column / panel_width() * block.panel_stride;
    multiply_in_slices(block);

    const float* next = sums;
    for_each_run(windows, part, tap, [&](const Run& run) {
      add_rows(conv, part, run.output, run.count, conv.y, next, columns);
      next += run.count * columns;
    });
  }
  if (conv.activation.kind != Activation::Kind::None) {
    activate_rows(conv.activation, conv.y + part.first_row * conv.filters + part.first_column, part.rows,
                  columns, conv.filters);
  }
}

}  // namespace

double share_inside(const Windows& windows) {
  double share = 1;
  for (const WindowAxis& axis : {windows.z, windows.y, windows.x}) {
    int64_t inside = 0;
    for (int64_t tap = 0; tap < axis.kernel; ++tap) {
      const auto [first, end] = positions_inside(axis, tap);
      inside += end - first;
    }
    share *=
        static_cast<double>(inside) / static_cast<double>(std::max<int64_t>(axis.kernel * axis.output, 1));
  }
  return share;
}

void convolve_by_taps(const Convolution& conv, int threads) {
  const Windows& windows = conv.windows;
  for_each_block({1, windows.pixels(), conv.filters, windows.taps() * windows.channels, conv.is_paired},
                 threads, [&](const GemmPartition::Block& part) { convolve_block(conv, part); });
}

}  // namespace axil::kernels
