#include "kernels/conv/winograd_plan.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "kernels/conv/winograd_on_the_fly.h"
#include "kernels/gemm/paired.h"
#include "kernels/target.h"

namespace axil::kernels {
namespace {

/// Products in pairs scale their rows once for all the filters that they take. More would leave the cache.
constexpr int64_t kMostPairedFilters = 512;

/// Each phase of the stride has its taps shared out evenly, so that most pieces have r or r - 1.
void cut_kernel(TiledAxis& axis) {
  const int64_t kernel = axis.window.kernel;
  for (int64_t phase = 0; phase < std::min(axis.tap_step, kernel); ++phase) {
    const int64_t taps = divide_up(kernel - phase, axis.tap_step);
    const int64_t count = divide_up(taps, axis.taps);
    if (axis.piece_count + count > TiledAxis::kMostPieces) {
      axis.piece_count = 0;
      return;
    }
    for (int64_t i = 0; i < count; ++i) {
      const int64_t first = taps * i / count;
      const int64_t length = taps * (i + 1) / count - first;
      axis.all_pieces[axis.piece_count++] = {static_cast<int32_t>(phase + first * axis.tap_step),
                                             static_cast<int32_t>(length)};
      axis.whole_pieces += length == axis.taps ? 1 : 0;
    }
  }
}

void tile_axis(TiledAxis& axis, const WindowAxis& window, int tile, int taps) {
  axis.window = window;
  axis.tile = tile;
  axis.taps = taps;
  if (tile > 1) {
    const int64_t common = std::gcd(window.stride, window.dilation);
    axis.result_step = window.dilation / common;
    axis.tap_step = window.stride / common;
  }
  const int64_t span = tile * axis.result_step;
  axis.tiles = window.output / span * axis.result_step + std::min(axis.result_step, window.output % span);
  cut_kernel(axis);
}

/// The products of all the filters wait for their transform, so less of a group of tiles stays in the cache.
double time_in_pairs_at(const WinogradPlan& plan, int64_t depth) {
  const double waiting = plan.scheme.is_square() ? 0.15 : 0.05;
  return time_in_pairs(depth, std::min(plan.filters, kMostPairedFilters)) + waiting;
}

double cycles_of(const WinogradPlan& plan) {
  const Winograd& scheme = plan.scheme;
  const auto tiles = static_cast<double>(plan.tiles());
  const auto filters = static_cast<double>(round_up(plan.filters, lanes()));
  double weights = 0;
  double products = 0;
  for (int point = 0; point < plan.points(); ++point) {
    const int64_t depth = plan.matrix_at(point).depth;
    weights += static_cast<double>(depth) * filters;
    // Short sums spend a good part of their time on starting and storing.
    products += scheme.is_paired ? static_cast<double>(depth) * time_in_pairs_at(plan, depth)
                                 : static_cast<double>(depth + 8);
  }
  products *= tiles * filters;
  if (scheme.is_on_the_fly) {
    weights /= 4;
    // For every 24 multiply-adds, the transform makes 9 more.
    products *= static_cast<double>(round_up(plan.tiles(), kOnTheFlyTiles)) / tiles * 33 / 24;
  }

  // Each point of a tile is loaded, combined and stored for each axis, on its way in and on its way out.
  const double per_vector = !scheme.is_square() ? 3 : plan.pieces() > 1 ? 5.5 : 4;
  const double per_piece = 4 * plan.points();
  const auto vectors = static_cast<double>(plan.pieces() * divide_up(plan.channels, lanes()) +
                                           divide_up(plan.filters, lanes()));
  const double transforms =
      tiles * (plan.points() * vectors * per_vector + static_cast<double>(plan.pieces()) * per_piece);
  return cycles_with_weights(cycles_for(products), weights) + transforms;
}

}  // namespace

WinogradPlan::WinogradPlan(const Winograd& chosen, const Windows& windows, int64_t filter_count)
    : scheme(chosen),
      batch(windows.batch),
      channels(windows.channels),
      filters(filter_count),
      input_size(channels),
      output_size(filters) {
  const std::array given{&windows.z, &windows.y, &windows.x};
  const std::array roles{&z, &y, &x};
  int next_transformed = 2;
  int next_other = scheme.is_square() ? 0 : 1;
  int64_t tap_stride = 1;
  for (int i = 2; i >= 0; --i) {
    const bool is_transformed = scheme.axes[i];
    TiledAxis& axis = *roles[is_transformed ? next_transformed-- : next_other--];
    tile_axis(axis, *given[i], is_transformed ? scheme.tile : 1, is_transformed ? scheme.taps : 1);
    axis.input_stride = std::exchange(input_size, input_size * given[i]->input);
    axis.output_stride = std::exchange(output_size, output_size * given[i]->output);
    axis.tap_stride = std::exchange(tap_stride, tap_stride * given[i]->kernel);
  }
}

int64_t WinogradPlan::filters_at_once() const {
  if (!scheme.is_paired) return panel_width();
  return round_up(divide_up(filters, divide_up(filters, kMostPairedFilters)), panel_width());
}

std::optional<WinogradPlan> plan_for_more_pixels(const WinogradPlan& stored, const Windows& windows) {
  constexpr Winograd kLargeTiles{4, 3, {false, true, true}};
  // Restoring and transforming a weight takes as long as multiplying it by this many tiles.
  constexpr int64_t kTilesOfTransform = 24;
  const bool has_large_tiles = stored.points() == 36 && !stored.scheme.is_on_the_fly;
  if (has_large_tiles || stored.tiles() < 2 * kTilesOfTransform || windows.y.kernel != 3 ||
      windows.x.kernel != 3)
    return std::nullopt;
  const WinogradPlan plan(kLargeTiles, windows, stored.filters);
  if (plan.pieces() != windows.z.kernel) return std::nullopt;
  const auto tiles = static_cast<double>(std::min(plan.tiles(), kMostTilesInGroup));
  return cycles_of(plan) * (1 + kTilesOfTransform / tiles) < cycles_of(stored) ? std::optional(plan)
                                                                               : std::nullopt;
}

std::string Winograd::describe() const {
  return str("{}Winograd {}x{}{}", is_on_the_fly ? "on-the-fly " : "", is_square() ? tile : 1, tile,
             is_paired ? " in pairs" : "");
}

std::optional<Winograd> choose_winograd(const Windows& windows, int64_t filters, double direct_cycles) {
  // With fewer, the transforms take most of the time. Such layers are also a model's first or last.
  constexpr int64_t kFewestChannels = 12;
  if (std::min(windows.channels, filters) < kFewestChannels) return std::nullopt;
  std::optional<Winograd> best;
  constexpr double kMargin = 1.15;  // for the digits that it loses
  double least = direct_cycles / kMargin;
  const auto consider = [&](Winograd scheme) {
    WinogradPlan plan(scheme, windows, filters);
    if (plan.tiles() == 0 || plan.pieces() == 0 || plan.y.whole_pieces == 0 || plan.x.whole_pieces == 0)
      return;
    if (scheme.is_on_the_fly && plan.pieces() > 1) return;
    plan.scheme.is_paired = !scheme.is_on_the_fly && plan.tiles() >= kFewestPairedRows &&
                            time_in_pairs_at(plan, plan.matrix_at(0).depth) < 0.95;
    if (const double cycles = cycles_of(plan); cycles < least) {
      best = plan.scheme;
      least = cycles;
    }
  };
  for (int axis = 0; axis < 3; ++axis) {
    for (const auto& [tile, taps] : kLineForms) consider({tile, taps, {axis == 0, axis == 1, axis == 2}});
    const std::array others{axis != 0, axis != 1, axis != 2};
    for (const auto& [tile, taps] : kSquareForms) consider({tile, taps, others});
    if (can_transform_on_the_fly()) consider({4, 3, others, true});
  }
  return best;
}

}  // namespace axil::kernels
