#include "kernels/conv/winograd.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/conv/winograd_on_the_fly.h"
#include "kernels/gemm/gemm.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/conv/winograd.cc"
#include <hwy/foreach_target.h>

#include "kernels/conv/winograd_transforms-inl.h"
#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

template <class Y, class X>
HWY_FLATTEN void transform_panel(const float* panel, int64_t channels, float* transformed) {
  const int64_t plane = channels * kPanelWidth;
  for (int64_t i = 0; i < plane; i += kLanes) {
    transform_both_ways<Y::weights, Y::kTaps, Y::kPoints, X::weights, X::kTaps, X::kPoints>(
        [&](int tap) HWY_ATTR { return load(panel + tap * plane + i); },
        [&](int y, int x, Vec u) HWY_ATTR { store(u, transformed + (y * X::kPoints + x) * plane + i); });
  }
}

/// From one panel as the scheme stores it to [taps * channels, filters].
template <class Y, class X>
HWY_NOINLINE void restore_panel(Weights stored, bool is_on_the_fly, int64_t channels, int64_t filters,
                                float* panel) {
  if (is_on_the_fly) return restore_on_the_fly_weights(stored, channels, filters, panel);
  const int64_t plane = channels * kPanelWidth;
  for (int64_t i = 0; i < plane; i += kLanes) {
    transform_both_ways<Y::taps, Y::kPoints, Y::kTaps, X::taps, X::kPoints, X::kTaps>(
        [&](int point) HWY_ATTR { return load(stored.as() + point * plane + i); },
        [&](int y, int x, Vec g) HWY_ATTR { store(g, panel + (y * X::kTaps + x) * plane + i); });
  }
}

/// A tile, by its top left output pixel.
struct Corner {
  int64_t image, y, x;
  bool has_outlier = false;
};

/// The input pixels under a tile.
template <class Y, class X>
struct TileInput {
  HWY_INLINE TileInput(const Convolution& conv, Corner corner, const float* zeros)
      : height(std::min<int64_t>(Y::kResults, conv.windows.y.output - corner.y)),
        width(std::min<int64_t>(X::kResults, conv.windows.x.output - corner.x)) {
    const Windows& w = conv.windows;
    for (int y = 0; y < Y::kPoints; ++y) {
      const int64_t iy = corner.y + y - w.y.pad_before;
      for (int x = 0; x < X::kPoints; ++x) {
        const int64_t ix = corner.x + x - w.x.pad_before;
        const int64_t index = (corner.image * w.y.input + iy) * w.x.input + ix;
        pixels[y * X::kPoints + x] = w.y.has(iy) && w.x.has(ix) ? conv.x + index * w.channels : zeros;
      }
    }
  }

  static int index(int64_t y, int64_t x, int tap) {
    return static_cast<int>((y + tap / X::kTaps) * X::kPoints + x + tap % X::kTaps);
  }

  int64_t height;  ///< Of the results that are inside the image.
  int64_t width;
  const float* pixels[Y::kPoints * X::kPoints];
};

/// The transforms mix all of a tile's pixels, so each result gets rounding errors in proportion to the
/// largest. Those stay near 1e-5 of a result while the tile's sum of squares is within this factor of its
/// window's.
constexpr float kLargestEnergyRatio = 1 << 14;

template <class Y, class X>
HWY_NOINLINE bool outweighs_some_window(const TileInput<Y, X>& tile, int64_t channels, float total) {
  float energies[Y::kPoints * X::kPoints];
  for (int i = 0; i < Y::kPoints * X::kPoints; ++i) {
    Vec sum = splat(0);
    for (int64_t c = 0; c < channels; c += kLanes) {
      const Vec x = load(tile.pixels[i] + c, channels - c);
      sum = hn::MulAdd(x, x, sum);
    }
    energies[i] = sum_of(sum);
  }
  for (int64_t y = 0; y < tile.height; ++y) {
    for (int64_t x = 0; x < tile.width; ++x) {
      float window = 0;
      for (int tap = 0; tap < Y::kTaps * X::kTaps; ++tap) window += energies[tile.index(y, x, tap)];
      if (total / kLargestEnergyRatio > window) return true;
    }
  }
  return false;
}

/// Points lie `plane` floats apart, and vectors of channels `spacing` vectors. Returns whether the tile holds
/// a NaN, an infinity or a number so large that it would spoil results that do not read it.
template <class Y, class X>
HWY_NOINLINE HWY_FLATTEN bool transform_input(const Convolution& conv, Corner corner, const float* zeros,
                                              float* v, int64_t plane, int64_t spacing) {
  const TileInput<Y, X> tile(conv, corner, zeros);
  // Each window holds one of the up to four pixels in the middle, so their sums of squares usually settle it.
  constexpr int kTop = Y::kTaps - 1;
  constexpr int kLeft = X::kTaps - 1;
  constexpr int kBottom = std::max(kTop, Y::kResults - 1);
  constexpr int kRight = std::max(kLeft, X::kResults - 1);
  Vec middle[2][2] = {{splat(0), splat(0)}, {splat(0), splat(0)}};
  Vec rest[2] = {splat(0), splat(0)};
  for_each_vector(conv.windows.channels, [&](int64_t c, int64_t n) HWY_ATTR {
    float* to = v + c * spacing;
    transform_both_ways<Y::input, Y::kPoints, Y::kPoints, X::input, X::kPoints, X::kPoints>(
        [&](int i) HWY_ATTR {
          const Vec value = load(tile.pixels[i] + c, n);
          const int y = i / X::kPoints;
          const int x = i % X::kPoints;
          const bool is_middle = y >= kTop && y <= kBottom && x >= kLeft && x <= kRight;
          Vec& energy = is_middle ? middle[y - kTop][x - kLeft] : rest[y % 2];
          energy = hn::MulAdd(value, value, energy);
          return value;
        },
        [&](int /*y*/, int /*x*/, Vec value) HWY_ATTR {
          store(value, to);
          to += plane;
        });
  });

  Vec all = hn::Add(rest[0], rest[1]);
  Vec least = middle[0][0];
  AXIL_UNROLL for (int y = 0; y <= kBottom - kTop; ++y) {
    AXIL_UNROLL for (int x = 0; x <= kRight - kLeft; ++x) {
      all = hn::Add(all, middle[y][x]);
      const bool is_needed = (y == 0 || tile.height > kBottom) && (x == 0 || tile.width > kRight);
      if (is_needed) least = hn::Min(least, middle[y][x]);
    }
  }
  const float total = sum_of(all);
  if (!std::isfinite(total)) return true;
  return total / kLargestEnergyRatio > sum_of(least) &&
         outweighs_some_window(tile, conv.windows.channels, total);
}

/// One tile and one panel of filters by the direct method, with weights from restore_panel().
template <class Y, class X>
HWY_NOINLINE void convolve_directly(const Convolution& conv, Corner corner, const float* zeros,
                                    const float* panel, int64_t first_filter, int64_t filters) {
  constexpr int kTaps = Y::kTaps * X::kTaps;
  const TileInput<Y, X> tile(conv, corner, zeros);
  for (int64_t y = 0; y < tile.height; ++y) {
    const float* windows[X::kResults * kTaps];
    for (int i = 0; i < tile.width * kTaps; ++i)
      windows[i] = tile.pixels[tile.index(y, i / kTaps, i % kTaps)];
    const int64_t pixel =
        (corner.image * conv.windows.y.output + corner.y + y) * conv.windows.x.output + corner.x;
    const int64_t start = pixel * conv.filters + first_filter;
    multiply_in_slices({.rows = tile.width,
                        .columns = filters,
                        .depth = conv.windows.channels,
                        .taps = kTaps,
                        .a_pointers = windows,
                        .a_stride = kTaps,
                        .b = panel,
                        .c = conv.y + start,
                        .c_stride = conv.filters,
                        .bias = conv.bias != nullptr ? conv.bias + first_filter : nullptr,
                        .addend = conv.addend != nullptr ? conv.addend + start : nullptr,
                        .addend_stride = conv.filters,
                        .activation = conv.activation});
  }
}

template <class Y, class X>
HWY_NOINLINE HWY_FLATTEN void transform_output(const Convolution& conv, Corner corner, const float* m,
                                               int64_t plane, int64_t first_filter, int64_t filters) {
  const int64_t height = std::min<int64_t>(Y::kResults, conv.windows.y.output - corner.y);
  const int64_t width = std::min<int64_t>(X::kResults, conv.windows.x.output - corner.x);
  const int64_t pixel = conv.filters;
  const int64_t row = conv.windows.x.output * pixel;
  const int64_t start =
      (corner.image * conv.windows.y.output + corner.y) * row + corner.x * pixel + first_filter;
  float* out = conv.y + start;
  const float* addend = conv.addend != nullptr ? conv.addend + start : nullptr;
  const bool clips = conv.activation.is_clip();
  const Vec low = splat(clips ? conv.activation.alpha : -HUGE_VALF);
  const Vec high = splat(clips ? conv.activation.beta : HUGE_VALF);

  for_each_vector(filters, [&](int64_t c, int64_t n) HWY_ATTR {
    const Vec bias = conv.bias != nullptr ? load(conv.bias + first_filter + c, n) : hn::Zero(kFloats);
    transform_both_ways<Y::output, Y::kPoints, Y::kResults, X::output, X::kPoints, X::kResults>(
        [&](int i) HWY_ATTR { return load(m + i * plane + c); },
        [&](int y, int x, Vec sum) HWY_ATTR {
          if (y >= height || x >= width) return;
          const int64_t at = y * row + x * pixel + c;
          sum = hn::Add(sum, bias);
          if (addend != nullptr) sum = hn::Add(sum, load(addend + at, n));
          store(clamp(sum, low, high), out + at, n);
        });
  });
  for (int64_t y = 0; y < height && conv.activation.needs_pass(); ++y) {
    activate_rows(conv.activation, out + y * row, width, filters, pixel);
  }
}

/// Some tiles, and some panels of filters. The weights stream past once, in the order in which they lie.
template <class Y, class X>
void convolve_tiles(const Convolution& conv, bool is_on_the_fly, int64_t first_tile, int64_t tiles,
                    int64_t first_panel, int64_t end_panel) {
  constexpr int kPoints = Y::kPoints * X::kPoints;
  const int64_t channels = conv.windows.channels;
  const int64_t across = divide_up(conv.windows.x.output, X::kResults);
  const int64_t down = divide_up(conv.windows.y.output, Y::kResults);
  // An odd number of cache lines between the planes keeps a tile's points in different sets of the cache.
  const auto spread = [](int64_t floats) { return (divide_up(floats, kLineFloats) | 1) * kLineFloats; };
  const int64_t depth = round_up(channels, kLanes);
  const int64_t rows = is_on_the_fly ? round_up(tiles, kOnTheFlyTiles) : tiles;
  const int64_t v_plane = spread(rows * depth);
  const int64_t m_plane = spread(rows * kPanelWidth);
  float* v = scratch<float>(Scratch::Task, kPoints * (v_plane + m_plane) + channels);
  float* m = v + kPoints * v_plane;
  float* zeros = m + kPoints * m_plane;
  std::fill_n(zeros, channels, 0.0F);

  Corner* corners = scratch<Corner>(Scratch::Pointers, rows);
  for (int64_t i = 0; i < rows; ++i) {
    const int64_t tile = first_tile + std::min(i, tiles - 1);
    corners[i] = {tile / across / down, tile / across % down * Y::kResults, tile % across * X::kResults};
    if (is_on_the_fly) {
      float* group = v + i / kOnTheFlyTiles * kOnTheFlyTiles * kPoints * depth;
      corners[i].has_outlier =
          transform_input<Y, X>(conv, corners[i], zeros, group + i % kOnTheFlyTiles * kLanes,
                                kOnTheFlyTiles * kLanes, kPoints * kOnTheFlyTiles);
    } else {
      corners[i].has_outlier = transform_input<Y, X>(conv, corners[i], zeros, v + i * depth, v_plane, 1);
    }
  }

  const bool has_outliers =
      std::any_of(corners, corners + tiles, [](Corner corner) { return corner.has_outlier; });
  float* restored = has_outliers
                        ? scratch<float>(Scratch::Handover, Y::kTaps * X::kTaps * channels * kPanelWidth)
                        : nullptr;
  const int64_t panel_size = (is_on_the_fly ? Y::kTaps * X::kTaps : kPoints) * channels * kPanelWidth;
  for (int64_t panel = first_panel; panel < end_panel; ++panel) {
    const int64_t filters = std::min(kPanelWidth, conv.filters - panel * kPanelWidth);
    const Weights weights = conv.weights + panel * panel_size;
    if (is_on_the_fly) {
      multiply_on_the_fly({rows / kOnTheFlyTiles, channels, filters, weights, v, m, m_plane});
    } else {
      for (int point = 0; point < kPoints; ++point) {
        const float* matrix = weights.as() + point * channels * kPanelWidth;
        multiply({.rows = tiles,
                  .columns = round_up(filters, kLanes),
                  .depth = channels,
                  .a = v + point * v_plane,
                  .a_stride = depth,
                  .b = matrix,
                  .b_next = matrix + channels * kPanelWidth,
                  .c = m + point * m_plane,
                  .c_stride = kPanelWidth});
      }
    }
    if (restored != nullptr) restore_panel<Y, X>(weights, is_on_the_fly, channels, filters, restored);
    for (int64_t i = 0; i < tiles; ++i) {
      if (corners[i].has_outlier) {
        convolve_directly<Y, X>(conv, corners[i], zeros, restored, panel * kPanelWidth, filters);
      } else {
        transform_output<Y, X>(conv, corners[i], m + i * kPanelWidth, m_plane, panel * kPanelWidth, filters);
      }
    }
  }
}

/// Calls `function` with the y and x axes of a scheme.
template <class Function>
void with_axes(const Winograd& scheme, Function function) {
  const auto with_x = [&](auto x) { return scheme.is_square ? function(x, x) : function(Axis<1, 1>(), x); };
  if (scheme.kernel == 5) return with_x(Axis<2, 5>());
  return scheme.tile == 4 ? with_x(Axis<4, 3>()) : function(Axis<2, 3>(), Axis<2, 3>());
}

void winograd_weights(const Winograd& scheme, const float* panel, int64_t channels, float* transformed) {
  with_axes(scheme, [&]<class Y, class X>(Y, X) { transform_panel<Y, X>(panel, channels, transformed); });
}

void winograd_tiles(const Winograd& scheme, const Convolution& conv, int64_t first_tile, int64_t tiles,
                    int64_t first_panel, int64_t end_panel) {
  with_axes(scheme, [&]<class Y, class X>(Y, X) {
    convolve_tiles<Y, X>(conv, scheme.is_on_the_fly, first_tile, tiles, first_panel, end_panel);
  });
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(winograd_weights);
HWY_EXPORT(winograd_tiles);

std::optional<Winograd> choose_winograd(const Windows& windows, int64_t filters) {
  const auto is_plain = [](const WindowAxis& axis) { return axis.stride == 1 && axis.dilation == 1; };
  const int kernel = static_cast<int>(std::min<int64_t>(windows.x.kernel, INT_MAX));
  const bool is_square = windows.y.kernel == kernel;
  if ((kernel != 3 && kernel != 5) || (!is_square && windows.y.kernel != 1) || !is_plain(windows.x) ||
      !is_plain(windows.y)) {
    return std::nullopt;
  }

  // Weights are used once in a run, so they come from memory, at a few bytes a cycle.
  constexpr double kCyclesPerWeight = 0.8;
  // Each point of a tile is loaded, combined and stored twice on its way in, and again on its way out.
  constexpr double kCyclesPerTransformedVector = 4;
  const auto weights = static_cast<double>(windows.channels * filters);
  const auto cost = [&](const Winograd& scheme) {
    const auto tiles = static_cast<double>(scheme.tiles(windows));
    const auto vectors = static_cast<double>(
        scheme.tile == 1 ? 0 : divide_up(windows.channels, lanes()) + divide_up(filters, lanes()));
    // Short sums spend a good part of their time on starting and storing.
    const double overhead = scheme.tile == 1 ? 1 : 1 + 8 / static_cast<double>(windows.channels);
    // For every 24 multiply-adds, a transform on the fly makes 9 more.
    const double products =
        scheme.is_on_the_fly ? static_cast<double>(round_up(scheme.tiles(windows), kOnTheFlyTiles)) * 33 / 24
                             : tiles;
    return std::max(cycles_for(scheme.points() * products * weights) * overhead,
                    scheme.stored() * weights * kCyclesPerWeight) +
           scheme.points() * tiles * vectors * kCyclesPerTransformedVector;
  };
  Winograd best{7 - kernel, kernel, is_square};
  if (kernel == 3 && is_square) {
    if (const Winograd small{2, 3, true}; cost(small) <= cost(best)) best = small;
    if (const Winograd small_image{4, 3, true, true};
        can_transform_on_the_fly() && cost(small_image) <= cost(best))
      best = small_image;
  }
  constexpr double kMargin = 1.15;  // for the memory that the weights take
  return cost({1, kernel, is_square}) < kMargin * cost(best) ? std::nullopt : std::optional(best);
}

void transform_weights(const Winograd& scheme, const float* panel, int64_t channels, float* transformed) {
  HWY_DYNAMIC_DISPATCH(winograd_weights)(scheme, panel, channels, transformed);
}

void convolve_winograd(const Winograd& scheme, const Convolution& conv, int threads) {
  const Windows& windows = conv.windows;
  const int64_t points = scheme.points();
  const int64_t tiles = scheme.tiles(windows);
  const int64_t panels = divide_up(conv.filters, panel_width());
  threads = threads_worth(cycles_for(static_cast<double>(tiles * points * windows.channels * conv.filters)),
                          threads);

  // A group's transformed input should stay in L2, but each pass over the weights must serve enough tiles.
  constexpr int64_t kFewestTiles = 5 * kTileRows;
  const int64_t fitting =
      cache_size() / 2 / (points * (windows.channels + panel_width()) * int64_t{sizeof(float)});
  int64_t groups = divide_up(tiles, std::max(fitting, kFewestTiles));
  // With few groups, threads share the filters instead, and each transforms the input for itself.
  const int64_t shares = groups < threads ? std::min(panels, divide_up(threads, groups)) : 1;
  if (shares == 1) groups = std::min(tiles, round_up(groups, threads));

  parallel_for(groups * shares, threads, [&](int64_t index) {
    const int64_t group = index % groups;
    const int64_t share = index / groups;
    const int64_t first = tiles * group / groups;
    HWY_DYNAMIC_DISPATCH(winograd_tiles)
    (scheme, conv, first, tiles * (group + 1) / groups - first, panels * share / shares,
     panels * (share + 1) / shares);
  });
}

}  // namespace axil::kernels
#endif
