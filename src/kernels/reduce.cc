// Many rows, or many elements, into one: reductions, pools and interpolation.
#include "kernels/reduce.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "base/parallel.h"
#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/conv/small_max_pool.h"
#include "kernels/conv/window.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduce.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

template <Reduction kKind>
HWY_INLINE Vec fold(Vec a, Vec b) {
  if constexpr (kKind == Reduction::Sum) return hn::Add(a, b);
  return kKind == Reduction::Max ? greatest(a, b) : least(a, b);
}

/// Folds `count` rows, at least one, that `row(i)` finds.
template <Reduction kKind, class Row>
HWY_INLINE void fold_rows(Row row, int64_t count, int64_t size, float scale, float* y) {
  constexpr int kChains = 4;
  int64_t c = 0;
  for (; c + kChains * kLanes <= size; c += kChains * kLanes) {
    Vec results[kChains];
    AXIL_UNROLL for (int v = 0; v < kChains; ++v) results[v] = load(row(0) + c + v * kLanes);
    for (int64_t i = 1; i < count; ++i) {
      AXIL_UNROLL for (int v = 0; v < kChains; ++v) results[v] =
          fold<kKind>(results[v], load(row(i) + c + v * kLanes));
    }
    AXIL_UNROLL for (int v = 0; v < kChains; ++v)
        store(hn::Mul(results[v], splat(scale)), y + c + v * kLanes);
  }
  for_each_vector(size - c, [&](int64_t at, int64_t n) HWY_ATTR {
    Vec result = load(row(0) + c + at, n);
    for (int64_t i = 1; i < count; ++i) result = fold<kKind>(result, load(row(i) + c + at, n));
    store(hn::Mul(result, splat(scale)), y + c + at, n);
  });
}

template <Reduction kKind>
HWY_INLINE float fold_line(const float* x, int64_t length) {
  const Vec neutral = splat(kKind == Reduction::Sum ? 0 : x[0]);
  Vec result = neutral;
  // In pairs of pairs, so that only one fold in four waits for the one before.
  for (; length >= 4 * kLanes; length -= 4 * kLanes, x += 4 * kLanes) {
    result = fold<kKind>(result, fold<kKind>(fold<kKind>(load(x), load(x + kLanes)),
                                             fold<kKind>(load(x + 2 * kLanes), load(x + 3 * kLanes))));
  }
  for_each_vector(length, [&](int64_t i, int64_t n) HWY_ATTR {
    result = fold<kKind>(result, hn::IfThenElse(hn::FirstN(kFloats, n), load(x + i, n), neutral));
  });
  if (kKind == Reduction::Sum) return sum_of(result);
  if (!hn::AllFalse(kFloats, hn::IsNaN(result))) return std::numeric_limits<float>::quiet_NaN();
  return hn::GetLane(kKind == Reduction::Max ? hn::MaxOfLanes(kFloats, result)
                                             : hn::MinOfLanes(kFloats, result));
}

template <Reduction kKind>
HWY_FLATTEN void reduce_as(const float* x, int64_t length, int64_t inner, int64_t size, float scale,
                           float* y) {
  if (inner == 1) {
    *y = scale * fold_line<kKind>(x, length);
  } else {
    fold_rows<kKind>([&](int64_t i) { return x + i * inner; }, length, size, scale, y);
  }
}

/// `size` of the `inner` columns of one matrix.
void reduce_columns(Reduction kind, const float* x, int64_t length, int64_t inner, int64_t size, float scale,
                    float* y) {
  switch (kind) {
    case Reduction::Sum: return reduce_as<Reduction::Sum>(x, length, inner, size, scale, y);
    case Reduction::Min: return reduce_as<Reduction::Min>(x, length, inner, size, scale, y);
    case Reduction::Max: return reduce_as<Reduction::Max>(x, length, inner, size, scale, y);
  }
}

HWY_FLATTEN Extremes extremes_of_line(const float* x, int64_t length) {
  Vec low = splat(x[0]);
  Vec high = low;
  auto has_nan = hn::IsNaN(low);
  const auto take = [&](Vec a, Vec b) HWY_ATTR {
    low = hn::Min(low, hn::Min(a, b));
    high = hn::Max(high, hn::Max(a, b));
    has_nan = hn::Or(has_nan, hn::Or(hn::IsNaN(a), hn::IsNaN(b)));
  };
  for (; length >= 2 * kLanes; length -= 2 * kLanes, x += 2 * kLanes) take(load(x), load(x + kLanes));
  for (; length > 0; --length, ++x) take(splat(*x), low);
  if (!hn::AllFalse(kFloats, has_nan)) return {NAN, NAN};
  return {hn::GetLane(hn::MinOfLanes(kFloats, low)), hn::GetLane(hn::MaxOfLanes(kFloats, high))};
}

HWY_FLATTEN void sum_down_columns(const float* x, int64_t rows, int64_t step, int64_t columns, float* y) {
  for_each_vector(columns, [&](int64_t c, int64_t n) HWY_ATTR {
#if HWY_TARGET == HWY_SCALAR
    double total = 0;
    for (int64_t row = 0, at = c; row < rows; ++row, at += step) {
      total += x[at];
      store(splat(static_cast<float>(total)), y + at, n);
    }
#else
    const hn::Half<Floats> half;
    const hn::Repartition<double, Floats> doubles;
    auto low = hn::Zero(doubles);
    auto high = low;
    for (int64_t row = 0, at = c; row < rows; ++row, at += step) {
      const Vec terms = load(x + at, n);
      low = hn::Add(low, hn::PromoteTo(doubles, hn::LowerHalf(half, terms)));
      high = hn::Add(high, hn::PromoteTo(doubles, hn::UpperHalf(half, terms)));
      store(hn::Combine(kFloats, hn::DemoteTo(half, high), hn::DemoteTo(half, low)), y + at, n);
    }
#endif
  });
}

/// How many taps at this position are inside the padded input.
int64_t padded_taps(const WindowAxis& axis, int64_t position) {
  const int64_t room = axis.input + axis.pad_after - axis.at(position, 0);
  return std::clamp<int64_t>((room + axis.dilation - 1) / axis.dilation, 0, axis.kernel);
}

/// For so few channels that a pixel would leave most of a vector empty. Vectors run along the line, over a
/// window at every pixel, and the stride then picks among them.
template <Reduction kKind>
HWY_INLINE void slide_along_line(const float* line, const WindowAxis& x, int64_t channels, int64_t windows,
                                 float scale, float* slid, float* y) {
  const int64_t size = ((windows - 1) * x.stride + 1) * channels;
  fold_rows<kKind>([&](int64_t i) { return line + i * x.dilation * channels; }, x.kernel, size, scale,
                   x.stride == 1 ? y : slid);
  for (int64_t c = 0; c < channels && x.stride > 1; ++c) {
    for (int64_t i = 0; i < windows; ++i) y[i * channels + c] = slid[i * x.stride * channels + c];
  }
}

/// Windows two pixels apart in one plane, straight from the rows under them. Short lines would wait for the
/// stores of a pass before.
template <Reduction kKind>
HWY_INLINE void halve_plane(std::span<const float* const> rows, const WindowAxis& x, int64_t first,
                            int64_t windows, float scale, float* y) {
  for_each_vector(windows, [&](int64_t i, int64_t n) HWY_ATTR AXIL_INLINE {
    const int64_t start = x.at(first + i, 0);
    const int64_t reach = 2 * n - 1;
    Vec low = splat(kKind == Reduction::Sum ? 0 : -HUGE_VALF);
    [[maybe_unused]] Vec high = low;
    for (const float* row : rows) {
      // The processor does not see a stream in several short rows that are read side by side.
      const float* ahead = row + start + 16 * x.input;
      __builtin_prefetch(ahead);
      __builtin_prefetch(ahead + kLanes);
      for (int64_t tap = 0; tap < x.kernel; ++tap) {
        const float* pixels = row + start + tap * x.dilation;
        low = fold<kKind>(low, reach >= kLanes ? load(pixels) : load(pixels, reach));
        if (reach > kLanes) high = fold<kKind>(high, load(pixels + kLanes, reach - kLanes));
      }
    }
#if HWY_TARGET != HWY_SCALAR
    low = hn::ConcatEven(kFloats, high, low);
#endif
    store(hn::Mul(low, splat(scale)), y + i, n);
  });
}

/// Windows that lie wholly inside one line or two, for pixels of so few vectors that finding each
/// window's taps would take longer than folding them.
template <Reduction kKind, int kRows>
HWY_INLINE void pool_inside(const float* const* rows, const WindowAxis& x, int64_t channels, int64_t first,
                            int64_t windows, float scale, float* y) {
  const int64_t tap_step = x.dilation * channels;
  const int64_t window_step = x.stride * channels;
  const int64_t taps = x.kernel;
  for_each_vector(channels, [&](int64_t c, int64_t n) HWY_ATTR AXIL_INLINE {
    const auto tap_at = [&](int64_t at) HWY_ATTR AXIL_INLINE {
      const Vec top = load(rows[0] + at, n);
      return kRows == 2 ? fold<kKind>(top, load(rows[kRows - 1] + at, n)) : top;
    };
    int64_t start = x.at(first, 0) * channels + c;
    for (int64_t i = 0; i < windows; ++i, start += window_step) {
      Vec result = tap_at(start);
      for (int64_t tap = 1; tap < taps; ++tap) result = fold<kKind>(result, tap_at(start + tap * tap_step));
      store(hn::Mul(result, splat(scale)), y + i * channels + c, n);
    }
  });
}

/// The rows under a window are folded first, whole, and then the pixels of the result.
template <Reduction kKind>
HWY_FLATTEN void pool_as(Pooling kind, const Windows& windows, const float* image, float* y, int64_t begin,
                         int64_t end) {
  const WindowAxis x = windows.x;
  const int64_t channels = windows.channels;
  const float** rows = scratch<const float*>(Scratch::Pointers, windows.tap_rows());
  float* folded = scratch<float>(Scratch::Task, 2 * x.input * channels);
  float* slid = folded + x.input * channels;
  // Windows of more taps are taken one by one, with a checkpoint before each.
  constexpr int64_t kManyTaps = 256;
  const bool is_narrow = channels * x.stride <= 2 * kLanes && channels < kLanes && x.kernel <= kManyTaps;
  const bool has_few_vectors = !is_narrow && channels <= 4 * kLanes && x.kernel <= kManyTaps;
  // These windows lie wholly inside the line.
  const int64_t inner_begin = std::max<int64_t>(divide_up(x.pad_before, x.stride), 0);
  const int64_t inner_end = std::min(x.output, (x.input + x.pad_before - x.reach(1) + x.stride) / x.stride);
  y += begin * x.output * channels;
  for (int64_t row = begin; row < end; ++row) {
    windows.input_rows(image, row, rows);
    const int64_t real_rows = std::remove(rows, rows + windows.tap_rows(), nullptr) - rows;
    const int64_t padded_rows = kind != Pooling::AverageWithPadding
                                    ? 0
                                    : padded_taps(windows.y, row % windows.y.output) *
                                          padded_taps(windows.z, row / windows.y.output % windows.z.output);
    const bool halves = is_narrow && channels == 1 && x.stride == 2;
    const bool reads_both_rows = has_few_vectors && real_rows == 2 && x.reach(1) <= x.stride;
    const bool needs_line = !(halves || reads_both_rows) || inner_begin > 0 || inner_end < x.output;
    if (real_rows > 1 && needs_line)
      fold_rows<kKind>([&](int64_t i) { return rows[i]; }, real_rows, x.input * channels, 1, folded);
    const float* line = real_rows > 1 ? folded : rows[0];

    const auto scale_of = [&](int64_t column, int64_t taps) {
      if (kKind == Reduction::Max || kind == Pooling::Sum) return 1.0F;
      return 1 / static_cast<float>(kind == Pooling::Average ? real_rows * taps
                                                             : padded_rows * padded_taps(x, column));
    };

    for (int64_t column = 0; column < x.output; ++column, y += channels) {
      if ((is_narrow || has_few_vectors) && real_rows > 0 && column == inner_begin && column < inner_end) {
        const float scale = scale_of(column, x.kernel);
        if (halves) {
          halve_plane<kKind>({rows, rows + real_rows}, x, column, inner_end - column, scale, y);
        } else if (reads_both_rows) {
          pool_inside<kKind, 2>(rows, x, channels, column, inner_end - column, scale, y);
        } else if (has_few_vectors) {
          pool_inside<kKind, 1>(&line, x, channels, column, inner_end - column, scale, y);
        } else {
          slide_along_line<kKind>(line + x.at(column, 0) * channels, x, channels, inner_end - column, scale,
                                  slid, y);
        }
        y += (inner_end - 1 - column) * channels;
        column = inner_end - 1;
        continue;
      }
      if (x.kernel > kManyTaps) checkpoint();
      int64_t first = x.at(column, 0);
      int64_t taps = real_rows > 0 ? x.kernel : 0;
      for (; taps > 0 && first < 0; --taps) first += x.dilation;
      while (taps > 0 && first + (taps - 1) * x.dilation >= x.input) --taps;
      if (taps == 0) {
        std::fill_n(y, channels, kind == Pooling::Max ? std::numeric_limits<float>::lowest() : 0);
        continue;
      }
      fold_rows<kKind>([&](int64_t i) { return line + (first + i * x.dilation) * channels; }, taps, channels,
                       scale_of(column, taps), y);
    }
  }
}

void pool_rows(Pooling kind, const Windows& windows, const float* image, float* y, int64_t begin,
               int64_t end) {
  (kind == Pooling::Max ? pool_as<Reduction::Max> : pool_as<Reduction::Sum>)(kind, windows, image, y, begin,
                                                                             end);
}

HWY_FLATTEN void blend_rows(const float* const* rows, const float* weights, int64_t count, int64_t size,
                            float* y) {
  constexpr int kChains = 4;
  int64_t start = 0;
  for (; start + kChains * kLanes <= size; start += kChains * kLanes) {
    Vec sums[kChains];
    AXIL_UNROLL for (Vec& sum : sums) sum = splat(0);
    for (int64_t i = 0; i < count; ++i) {
      if (weights[i] == 0) continue;
      AXIL_UNROLL for (int v = 0; v < kChains; ++v) {
        sums[v] = hn::MulAdd(splat(weights[i]), load(rows[i] + start + v * kLanes), sums[v]);
      }
    }
    AXIL_UNROLL for (int v = 0; v < kChains; ++v) store(sums[v], y + start + v * kLanes);
  }
  for_each_vector(size - start, [&](int64_t c, int64_t n) HWY_ATTR {
    Vec sum = splat(0);
    for (int64_t i = 0; i < count; ++i) {
      if (weights[i] != 0) sum = hn::MulAdd(splat(weights[i]), load(rows[i] + start + c, n), sum);
    }
    store(sum, y + start + c, n);
  });
}

HWY_FLATTEN void largest_of_rows(const float* const* rows, const float* weights, int64_t count, int64_t size,
                                 float* y) {
  for_each_vector(size, [&](int64_t c, int64_t n) HWY_ATTR {
    Vec largest = splat(-std::numeric_limits<float>::infinity());
    for (int64_t i = 0; i < count; ++i) {
      const Vec term = hn::Mul(splat(weights[i]), load(rows[i] + c, n));
      largest = hn::IfThenElse(hn::Gt(term, largest), term, largest);
    }
    store(largest, y + c, n);
  });
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(reduce_columns);
HWY_EXPORT(extremes_of_line);
HWY_EXPORT(sum_down_columns);
HWY_EXPORT(pool_rows);
HWY_EXPORT(blend_rows);
HWY_EXPORT(largest_of_rows);

namespace {

/// Reduces each run of `piece` rows, into y [outer, pieces, inner].
void reduce_pieces(Reduction kind, const float* x, int64_t outer, int64_t length, int64_t inner,
                   int64_t piece, float scale, float* y, int threads) {
  constexpr int64_t kBand = 256;
  const int64_t pieces = divide_up(length, piece);
  const int64_t bands = divide_up(inner, kBand);
  const int64_t cost = 8 + std::min(piece, length) * std::min(inner, kBand) / 4;
  parallel_ranges(outer * pieces * bands, cost, threads, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t column = i % bands * kBand;
      const int64_t row = i / bands % pieces * piece;
      HWY_DYNAMIC_DISPATCH(reduce_columns)
      (kind, x + (i / bands / pieces * length + row) * inner + column, std::min(piece, length - row), inner,
       std::min(kBand, inner - column), scale, y + i / bands * inner + column);
    }
  });
}

}  // namespace

void reduce(Reduction kind, const float* x, int64_t outer, int64_t length, int64_t inner, float scale,
            float* y, int threads) {
  // Long sums are taken as a tree. That keeps them exact, and lets threads share one.
  // Even pieces of an image's pixels go to the threads that wrote them.
  const int64_t piece = inner == 1 ? 1024 : std::max<int64_t>(divide_up(length, divide_up(length, 128)), 2);
  float* partial =
      length > piece
          ? scratch<float>(Scratch::Shared, 2 * outer * divide_up(length, piece) * inner + outer * inner)
          : nullptr;
  for (; length > piece; length = divide_up(length, piece)) {
    reduce_pieces(kind, x, outer, length, inner, piece, 1, partial, threads);
    x = partial;
    partial += outer * divide_up(length, piece) * inner;
  }
  reduce_pieces(kind, x, outer, length, inner, piece, scale, y, threads);
}

Extremes extremes_of(const float* x, int64_t size, int threads) {
  constexpr int64_t kPiece = 1 << 14;
  const int64_t pieces = divide_up(size, kPiece);
  float* ends = scratch<float>(Scratch::Shared, 2 * pieces);
  parallel_ranges(pieces, kPiece / 8, threads, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const Extremes found =
          HWY_DYNAMIC_DISPATCH(extremes_of_line)(x + i * kPiece, std::min(kPiece, size - i * kPiece));
      ends[2 * i] = found.least;
      ends[2 * i + 1] = found.greatest;
    }
  });
  return HWY_DYNAMIC_DISPATCH(extremes_of_line)(ends, 2 * pieces);
}

void running_sums(const float* x, int64_t rows, int64_t step, int64_t columns, float* y) {
  HWY_DYNAMIC_DISPATCH(sum_down_columns)(x, rows, step, columns, y);
}

void pool(Pooling kind, const Windows& windows, const float* x, float* y, int threads) {
  const int64_t cost = windows.x.output * windows.taps() * (2 + windows.channels / lanes());
  parallel_ranges(windows.rows(), cost, threads, [&](int64_t begin, int64_t end) {
    if (is_small_max_pool(kind, windows)) return pool_small_maxima(windows, x, y, begin, end);
    HWY_DYNAMIC_DISPATCH(pool_rows)(kind, windows, x, y, begin, end);
  });
}

void blend(const float* const* rows, const float* weights, int64_t count, int64_t size, float* y) {
  HWY_DYNAMIC_DISPATCH(blend_rows)(rows, weights, count, size, y);
}

void largest_weighted(const float* const* rows, const float* weights, int64_t count, int64_t size, float* y) {
  HWY_DYNAMIC_DISPATCH(largest_of_rows)(rows, weights, count, size, y);
}

}  // namespace axil::kernels
#endif
