// From a kernel's taps to the weights at Winograd's points, and back.
#include <algorithm>
#include <vector>

#include "kernels/conv/winograd_on_the_fly.h"
#include "kernels/conv/winograd_plan.h"
#include "kernels/conv/winograd_points.h"
#include "kernels/gemm/paired_weights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/winograd_weights.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// The sum of `count` arrays, each times its factor. One of them may be `to`.
void mix_arrays(const float* const* arrays, const float* factors, int count, float* to, int64_t size) {
  // Several vectors at a time, as each sum waits for itself.
  constexpr int kVectors = 4;
  int64_t i = 0;
  for (; i + kVectors * kLanes <= size; i += kVectors * kLanes) {
    Vec sums[kVectors] = {splat(0), splat(0), splat(0), splat(0)};
    for (int j = 0; j < count; ++j) {
      AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
          hn::MulAdd(load(arrays[j] + i + v * kLanes), splat(factors[j]), sums[v]);
    }
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[v], to + i + v * kLanes);
  }
  for (; i < size; i += kLanes) {
    Vec sum = splat(0);
    for (int j = 0; j < count; ++j) sum = hn::MulAdd(load(arrays[j] + i, size - i), splat(factors[j]), sum);
    store(sum, to + i, size - i);
  }
}

/// Clears the elements that are below `share` of the largest at their place in any array. `size` is in whole
/// vectors.
void clear_negligible(float* const* arrays, int count, float share, int64_t size) {
  for (int64_t i = 0; i < size; i += kLanes) {
    Vec largest = splat(0);
    for (int j = 0; j < count; ++j) largest = hn::Max(largest, hn::Abs(load(arrays[j] + i)));
    const Vec least = hn::Mul(largest, splat(share));
    for (int j = 0; j < count; ++j) {
      const Vec x = load(arrays[j] + i);
      store(hn::IfThenZeroElse(hn::Lt(hn::Abs(x), least), x), arrays[j] + i);
    }
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {
namespace {

HWY_EXPORT(mix_arrays);
HWY_EXPORT(clear_negligible);

/// The kernel's tap at one row and column of a piece.
int64_t tap_of(const WinogradPlan& plan, const Piece& along_z, const Piece& along_y, const Piece& along_x,
               int row, int column) {
  return along_z.first_tap * plan.z.tap_stride +
         (along_y.first_tap + row * plan.y.tap_step) * plan.y.tap_stride +
         (along_x.first_tap + column * plan.x.tap_step) * plan.x.tap_stride;
}

/// A tap of the kernel, and the factor that links it to a point.
struct Link {
  int64_t tap;
  double factor;
};

/// Calls `visit(links)` for each piece that is stacked at a point. `factor` gives those of one axis.
void for_each_stacked_piece(const WinogradPlan& plan, int point, double (*factor)(int, int, int, int),
                            FunctionRef<void(std::span<const Link>)> visit) {
  const TiledAxis& y = plan.y;
  const TiledAxis& x = plan.x;
  const int row = point / x.points();
  const int column = point % x.points();
  plan.for_each_piece([&](const Piece& along_z, const Piece& along_y, const Piece& along_x) {
    if (!y.reaches(along_y, row) || !x.reaches(along_x, column)) return;
    std::array<Link, kMostPoints * kMostPoints> links{};
    size_t count = 0;
    for (int i = 0; i < along_y.length; ++i) {
      for (int j = 0; j < along_x.length; ++j) {
        const double both = factor(y.points(), y.taps, row, i) * factor(x.points(), x.taps, column, j);
        if (both != 0) links[count++] = {tap_of(plan, along_z, along_y, along_x, i, j), both};
      }
    }
    visit({links.data(), count});
  });
}

}  // namespace

int64_t transformed_size(const Winograd& scheme, const Windows& windows, int64_t filters) {
  const WinogradPlan plan(scheme, windows, filters);
  int64_t size = 0;
  for (int point = 0; point < plan.points(); ++point) size += plan.matrix_at(point).size();
  return size;
}

void transform_for_point(const WinogradPlan& plan, int point, const float* weights, int64_t columns,
                         float* matrix) {
  const int64_t plane = plan.channels * columns;
  for_each_stacked_piece(plan, point, tap_in_point, [&](std::span<const Link> links) {
    std::array<const float*, kMostPoints * kMostPoints> taps{};
    std::array<float, kMostPoints * kMostPoints> factors{};
    for (size_t i = 0; i < links.size(); ++i) {
      taps[i] = weights + links[i].tap * plane;
      factors[i] = static_cast<float>(links[i].factor);
    }
    HWY_DYNAMIC_DISPATCH(mix_arrays)(taps.data(), factors.data(), static_cast<int>(links.size()), matrix,
                                     plane);
    matrix += plane;
  });
}

void transform_weights(const Winograd& scheme, const Windows& windows, int64_t filters, const float* weights,
                       float* transformed) {
  const WinogradPlan plan(scheme, windows, filters);
  std::vector<float> matrix(plan.matrix_at(0).depth * filters);
  for (int point = 0; point < plan.points(); ++point) {
    transform_for_point(plan, point, weights, filters, matrix.data());
    const MatrixLayout layout = plan.matrix_at(point);
    layout.pack(matrix.data(), filters, 1, transformed);
    transformed += layout.size();
  }
}

void restore_panel(const WinogradPlan& plan, Weights stored, int64_t first_filter, float* panel,
                   float* spare) {
  const int64_t width = panel_width();
  const int64_t plane = plan.channels * width;
  const int64_t taps = plan.z.window.kernel * plan.y.window.kernel * plan.x.window.kernel;
  if (plan.scheme.is_on_the_fly) {
    return restore_on_the_fly_weights(stored + first_filter * taps * plan.channels, plan.channels,
                                      std::min(width, plan.filters - first_filter), panel);
  }
  std::fill_n(panel, taps * plane, 0.0F);
  for (int point = 0; point < plan.points(); ++point) {
    const MatrixLayout layout = plan.matrix_at(point);
    const float* from = stored.as() + first_filter / width * layout.panel_stride();
    if (layout.is_paired) {
      unpack_paired_panel(from, layout.depth, spare);
      from = spare;
    }
    for_each_stacked_piece(plan, point, point_in_tap, [&](std::span<const Link> links) {
      for (const Link& link : links) {
        float* tap = panel + link.tap * plane;
        const std::array<const float*, 2> arrays{tap, from};
        const std::array<float, 2> factors{1, static_cast<float>(link.factor)};
        HWY_DYNAMIC_DISPATCH(mix_arrays)(arrays.data(), factors.data(), 2, tap, plane);
      }
      from += plane;
    });
    stored = stored + layout.size();
  }
}

void restore_zeros(const WinogradPlan& plan, float* panel) {
  if (plan.scheme.is_on_the_fly) return;  // it keeps the taps as they are
  // Of a piece's largest tap. The way there and back leaves about half of this in the worst form.
  constexpr float kRoundingError = 0x1p-17F;
  const int64_t plane = plan.channels * panel_width();
  plan.for_each_piece([&](const Piece& along_z, const Piece& along_y, const Piece& along_x) {
    std::array<float*, kMostPoints * kMostPoints> taps{};
    int count = 0;
    for (int i = 0; i < along_y.length; ++i) {
      for (int j = 0; j < along_x.length; ++j)
        taps[count++] = panel + tap_of(plan, along_z, along_y, along_x, i, j) * plane;
    }
    HWY_DYNAMIC_DISPATCH(clear_negligible)(taps.data(), count, kRoundingError, plane);
  });
}

}  // namespace axil::kernels
#endif
