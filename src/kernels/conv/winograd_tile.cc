#include "kernels/conv/winograd_tile.h"

#include <algorithm>
#include <cmath>

#include "kernels/gemm/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/winograd_tile.cc"
#include <hwy/foreach_target.h>

#include "kernels/conv/winograd_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// Along one axis, the offsets of the pixels that a piece reads for a tile. Any other is negative.
HWY_INLINE void locate(const TiledAxis& axis, int64_t first_result, int results, const Piece& piece,
                       int points, int64_t* offsets) {
  const int64_t spacing = axis.result_step * axis.window.stride;
  int64_t at = axis.window.at(first_result, piece.first_tap);
  for (int i = 0; i < points; ++i, at += spacing)
    offsets[i] = i < results + piece.length - 1 && axis.window.has(at) ? at * axis.input_stride : -1;
}

/// Calls `visit(y piece, x piece, pixels)` with the input under a tile, for each piece in turn.
template <class Visit>
HWY_INLINE void for_each_patch(const TiledConvolution& job, const Tile& tile, int rows, int columns,
                               Visit visit) {
  const WinogradPlan& plan = job.plan;
  const float* image = job.conv.x + tile.image * plan.input_size;
  for (const Piece& along_z : plan.z.pieces()) {
    int64_t plane = 0;
    locate(plan.z, tile.z, 1, along_z, 1, &plane);
    for (const Piece& along_y : plan.y.pieces()) {
      int64_t down[kMostPoints];
      locate(plan.y, tile.y, tile.height, along_y, rows, down);
      for (const Piece& along_x : plan.x.pieces()) {
        int64_t across[kMostPoints];
        locate(plan.x, tile.x, tile.width, along_x, columns, across);
        const float* pixels[kMostPoints * kMostPoints];
        for (int y = 0; y < rows; ++y) {
          for (int x = 0; x < columns; ++x) {
            const bool is_read = (plane | down[y] | across[x]) >= 0;
            pixels[y * columns + x] = is_read ? image + plane + down[y] + across[x] : job.zeros;
          }
        }
        visit(along_y, along_x, pixels);
      }
    }
  }
}

/// The transforms mix all of a tile's pixels, so each result gets rounding errors in proportion to the
/// largest. Those stay near 1e-5 of a result while the tile's sum of squares is within this factor of its
/// window's.
constexpr float kLargestEnergyRatio = 1 << 14;

HWY_NOINLINE bool outweighs_some_window(const TiledConvolution& job, const Tile& tile, float total) {
  const int rows = job.plan.y.points();
  const int columns = job.plan.x.points();
  const int64_t channels = job.plan.channels;
  float windows[kMostPoints][kMostPoints] = {};
  const auto add_piece = [&](const Piece& along_y, const Piece& along_x, const float* const* pixels)
                             HWY_ATTR {
                               for (int i = 0; i < rows * columns; ++i) {
                                 if (pixels[i] == job.zeros) continue;
                                 Vec squares = splat(0);
                                 for (int64_t c = 0; c < channels; c += kLanes) {
                                   const Vec x = load(pixels[i] + c, channels - c);
                                   squares = hn::MulAdd(x, x, squares);
                                 }
                                 const float energy = sum_of(squares);
                                 for (int y = i / columns; y >= 0 && y > i / columns - along_y.length; --y) {
                                   for (int x = i % columns; x >= 0 && x > i % columns - along_x.length; --x)
                                     windows[y][x] += energy;
                                 }
                               }
                             };
  for_each_patch(job, tile, rows, columns, add_piece);
  for (int y = 0; y < tile.height; ++y) {
    if (*std::min_element(windows[y], windows[y] + tile.width) < total / kLargestEnergyRatio) return true;
  }
  return false;
}

/// Along one axis, a few positions of which each window holds one. Their sums of squares usually settle
/// whether a tile has an outlier.
template <class A>
struct Witnesses {
  static constexpr int kCount = (A::kResults + A::kTaps - 1) / A::kTaps;

  /// Which of them a position is, or -1.
  static constexpr int at(int position) {
    if (position == std::max(A::kTaps, A::kResults) - 1) return kCount - 1;
    return (position + 1) % A::kTaps == 0 && position / A::kTaps < kCount - 1 ? position / A::kTaps : -1;
  }
  static constexpr bool is_needed(int witness, int results) { return witness * A::kTaps < results; }
};

template <class Y, class X>
HWY_NOINLINE HWY_FLATTEN bool transform_input(const TiledConvolution& job, const Tile& tile,
                                              const TransformedInput& to) {
  using Down = Witnesses<Y>;
  using Across = Witnesses<X>;
  constexpr int kWitnesses = Down::kCount * Across::kCount;
  const WinogradPlan& plan = job.plan;
  const int64_t channels = plan.channels;
  const int64_t plane = to.plane;
  Vec all = splat(0);
  Vec least_window = splat(0);

  // Where the next piece is stacked, by whether a point is the last along y and along x. A piece that lacks
  // that point is written there too, and the next one replaces it.
  float* tops[2][2] = {{to.first, to.first}, {to.first, to.first}};
  const auto add_piece = [&](const Piece& along_y, const Piece& along_x,
                             const float* const* pixels) HWY_ATTR {
    Vec witnesses[kWitnesses];
    AXIL_UNROLL for (int i = 0; i < kWitnesses; ++i) witnesses[i] = splat(0);
    Vec rest[2] = {all, splat(0)};
    for_each_vector(channels, [&](int64_t c, int64_t n) HWY_ATTR {
      int64_t offset = c * to.spacing;
      transform_both_ways<Y::input, Y::kPoints, Y::kPoints, X::input, X::kPoints, X::kPoints>(
          [&](int i) HWY_ATTR {
            const Vec value = load(pixels[i] + c, n);
            const int y = Down::at(i / X::kPoints);
            const int x = Across::at(i % X::kPoints);
            Vec& energy =
                y >= 0 && x >= 0 ? witnesses[y * Across::kCount + x] : rest[(i + i / X::kPoints) % 2];
            energy = hn::MulAdd(value, value, energy);
            return value;
          },
          [&](int y, int x, Vec value) HWY_ATTR {
            store(value, tops[Y::kPoints > 1 && y == Y::kPoints - 1][x == X::kPoints - 1] + offset);
            offset += plane;
          });
    });

    all = hn::Add(rest[0], rest[1]);
    Vec least = witnesses[0];
    AXIL_UNROLL for (int i = 0; i < kWitnesses; ++i) {
      all = hn::Add(all, witnesses[i]);
      if (Down::is_needed(i / Across::kCount, tile.height) &&
          Across::is_needed(i % Across::kCount, tile.width))
        least = hn::Min(least, witnesses[i]);
    }
    const bool is_tall = along_y.length == Y::kTaps;
    const bool is_wide = along_x.length == X::kTaps;
    if (is_tall && is_wide) least_window = hn::Add(least_window, least);
    tops[0][0] += channels;
    tops[0][1] += is_wide ? channels : 0;
    tops[1][0] += is_tall ? channels : 0;
    tops[1][1] += is_tall && is_wide ? channels : 0;
  };
  for_each_patch(job, tile, Y::kPoints, X::kPoints, add_piece);

  const float total = sum_of(all);
  if (!std::isfinite(total)) return true;
  return total / kLargestEnergyRatio > sum_of(least_window) && outweighs_some_window(job, tile, total);
}

template <class Y, class X>
HWY_NOINLINE HWY_FLATTEN void transform_output(const TiledConvolution& job, const Tile& tile,
                                               const float* products, int64_t plane, int64_t first_filter,
                                               int64_t filters) {
  const Convolution& conv = job.conv;
  const WinogradPlan& plan = job.plan;
  const int height = tile.height;
  const int width = tile.width;
  const int64_t pixel = plan.x.result_step * plan.x.output_stride;
  const int64_t row = plan.y.result_step * plan.y.output_stride;
  const int64_t start = tile.output_offset(plan) + first_filter;
  float* out = conv.y + start;
  const float* addend = conv.addend != nullptr ? conv.addend + start : nullptr;
  const bool clips = conv.activation.is_clip();
  const Vec low = splat(clips ? conv.activation.alpha : -HUGE_VALF);
  const Vec high = splat(clips ? conv.activation.beta : HUGE_VALF);

  for_each_vector(filters, [&](int64_t c, int64_t n) HWY_ATTR {
    const Vec bias = conv.bias != nullptr ? load(conv.bias + first_filter + c, n) : hn::Zero(kFloats);
    transform_both_ways<Y::output, Y::kPoints, Y::kResults, X::output, X::kPoints, X::kResults>(
        [&](int i) HWY_ATTR { return load(products + i * plane + c); },
        [&](int y, int x, Vec sum) HWY_ATTR {
          if (y >= height || x >= width) return;
          const int64_t at = y * row + x * pixel + c;
          sum = hn::Add(sum, bias);
          if (addend != nullptr) sum = hn::Add(sum, load(addend + at, n));
          store(clamp(sum, low, high), out + at, n);
        });
  });
  for (int y = 0; y < height && conv.activation.needs_pass(); ++y)
    activate_rows(conv.activation, out + y * row, width, filters, pixel);
}

template <bool kIsSquare, const auto& kForms, size_t kIndex = 0>
TileTransforms find_transforms(const Winograd& scheme) {
  constexpr WinogradForm kForm = kForms[kIndex];
  if constexpr (kIndex + 1 < kForms.size()) {
    if (scheme.tile != kForm.tile || scheme.taps != kForm.taps)
      return find_transforms<kIsSquare, kForms, kIndex + 1>(scheme);
  }
  using X = Axis<kForm.tile, kForm.taps>;
  using Y = std::conditional_t<kIsSquare, X, Axis<1, 1>>;
  return {transform_input<Y, X>, transform_output<Y, X>};
}

TileTransforms get_transforms(const Winograd& scheme) {
  return scheme.is_square() ? find_transforms<true, kSquareForms>(scheme)
                            : find_transforms<false, kLineForms>(scheme);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(get_transforms);

TileTransforms transforms_for(const Winograd& scheme) { return HWY_DYNAMIC_DISPATCH(get_transforms)(scheme); }

void convolve_directly(const TiledConvolution& job, const Tile& tile, const float* panel,
                       int64_t first_filter, const float** windows) {
  const Convolution& conv = job.conv;
  const WinogradPlan& plan = job.plan;
  const int64_t taps = conv.windows.taps();
  const auto pixel_under = [&](int y, int x, int64_t tap) {
    const float* pixel = conv.x + tile.image * plan.input_size;
    for (const auto& [axis, result] :
         {std::pair(&plan.z, tile.z), std::pair(&plan.y, tile.y + y * plan.y.result_step),
          std::pair(&plan.x, tile.x + x * plan.x.result_step)}) {
      const int64_t at = axis->window.at(result, tap / axis->tap_stride % axis->window.kernel);
      if (!axis->window.has(at)) return job.zeros;
      pixel += at * axis->input_stride;
    }
    return pixel;
  };

  const int64_t pixel = plan.x.result_step * plan.x.output_stride;
  for (int y = 0; y < tile.height; ++y) {
    for (int64_t i = 0; i < tile.width * taps; ++i)
      windows[i] = pixel_under(y, static_cast<int>(i / taps), i % taps);
    const int64_t start =
        tile.output_offset(plan) + y * plan.y.result_step * plan.y.output_stride + first_filter;
    multiply_in_slices({.rows = tile.width,
                        .columns = std::min(panel_width(), conv.filters - first_filter),
                        .depth = plan.channels,
                        .taps = taps,
                        .a_pointers = windows,
                        .a_stride = taps,
                        .b = panel,
                        .c = conv.y + start,
                        .c_stride = pixel,
                        .bias = conv.bias != nullptr ? conv.bias + first_filter : nullptr,
                        .addend = conv.addend != nullptr ? conv.addend + start : nullptr,
                        .addend_stride = pixel,
                        .activation = conv.activation});
  }
}

}  // namespace axil::kernels
#endif
