#include "kernels/normalize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/normalize.cc"
#include <hwy/foreach_target.h>

#include "kernels/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// A float32 sum of this many terms in each lane is still exact enough. Longer ones go on in double.
constexpr int64_t kPiece = 256 * kLanes;

/// Rows that would leave most of a vector empty share their exponentials' vectors.
HWY_INLINE void softmax_short_rows(const float* x, float* y, int64_t size, int64_t length) {
  for (int64_t start = 0; start < size; start += length) {
    const float top = *std::max_element(x + start, x + start + length);
    for (int64_t i = start; i < start + length; ++i) y[i] = x[i] - top;
  }
  exponentiate(y, 0, y, size);
  for (float* row = y; row < y + size; row += length) {
    const float factor = 1 / std::accumulate(row, row + length, 0.0F);
    for (int64_t i = 0; i < length; ++i) row[i] *= factor;
  }
}

/// log(sum(exp(x - top))). The terms that are 1 are counted apart, or they would drown a small remainder.
HWY_INLINE float log_of_sum(const float* x, float top, int64_t length) {
  double excess = -1;
  for (int64_t start = 0; start < length; start += kPiece) {
    Vec ones = hn::Zero(kFloats);
    Vec rest = ones;
    for_each_vector(std::min(kPiece, length - start), [&](int64_t i, int64_t n) HWY_ATTR {
      const Vec power = hn::IfThenElse(hn::FirstN(kFloats, n), hn::Sub(load(x + start + i, n), splat(top)),
                                       splat(-kInfinity));
      const auto is_top = hn::Eq(power, hn::Zero(kFloats));
      ones = hn::Add(ones, hn::IfThenElseZero(is_top, splat(1)));
      rest = hn::Add(rest, hn::IfThenZeroElse(is_top, exp_below_overflow(power)));
    });
    excess = excess + sum_of(ones) + sum_of(rest);
  }
  return static_cast<float>(std::log1p(excess));
}

HWY_INLINE void scale_row(const float* x, float factor, float* y, int64_t length) {
  for_each_vector(length, [&](int64_t i, int64_t n)
                              HWY_ATTR { store(hn::Mul(load(x + i, n), splat(factor)), y + i, n); });
}

HWY_FLATTEN void softmax_rows(const float* x, float* y, int64_t rows, int64_t length, bool log) {
  if (length <= 4 && !log) return softmax_short_rows(x, y, rows * length, length);
  for (int64_t row = 0; row < rows; ++row, x += length, y += length) {
    const float top = largest_of(x, length);
    if (!log) {
      double sum = 0;
      for (int64_t i = 0; i < length; i += kPiece)
        sum += exponentiate(x + i, top, y + i, std::min(kPiece, length - i));
      scale_row(y, 1 / static_cast<float>(sum), y, length);
      continue;
    }
    const Vec shift = splat(log_of_sum(x, top, length));
    for_each_vector(length, [&](int64_t i, int64_t n) HWY_ATTR {
      store(hn::Sub(hn::Sub(load(x + i, n), splat(top)), shift), y + i, n);
    });
  }
}

/// The mean of term(x).
template <class Term>
HWY_INLINE float mean_of(const float* x, int64_t length, Term term) {
  constexpr int kChains = 4;
  double total = 0;
  for (int64_t i = 0; i < length;) {
    const int64_t end = std::min(i + kPiece, length);
    Vec sums[kChains];
    AXIL_UNROLL for (Vec& sum : sums) sum = hn::Zero(kFloats);
    for (; i + kChains * kLanes <= end; i += kChains * kLanes) {
      AXIL_UNROLL for (int v = 0; v < kChains; ++v) sums[v] =
          hn::Add(sums[v], term(load(x + i + v * kLanes)));
    }
    for (; i < end; i += kLanes) {
      sums[0] =
          hn::Add(sums[0], hn::IfThenElseZero(hn::FirstN(kFloats, end - i), term(load(x + i, end - i))));
    }
    total += sum_of(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
  }
  return static_cast<float>(total / static_cast<double>(length));
}

/// The statistics of a row, in units of 1 / `shrink`.
struct Moments {
  Vec shrink;
  /// The first element. Measured from it, a flat row is exactly zero, and a large offset costs no precision.
  Vec origin;
  Vec mean;
  float variance;

  HWY_INLINE Vec deviation(Vec x) const { return hn::Sub(hn::MulSub(x, shrink, origin), mean); }
};

HWY_INLINE Moments moments_of(const float* x, int64_t length, bool center, float shrink) {
  Moments found{splat(shrink), splat(center ? x[0] * shrink : 0), splat(0), 0};
  // Two passes, since the mean of squares less the squared mean cancels when the mean is large.
  if (center)
    found.mean =
        splat(mean_of(x, length, [&](Vec v) HWY_ATTR { return hn::MulSub(v, found.shrink, found.origin); }));
  found.variance =
      mean_of(x, length, [&](Vec v) HWY_ATTR { return hn::Mul(found.deviation(v), found.deviation(v)); });
  return found;
}

HWY_NOINLINE HWY_FLATTEN void normalize_one_by_one(RowNorm norm, const float* x, float* y, int64_t begin,
                                                   int64_t end, int64_t length) {
  constexpr float kAgainstOverflow = 0x1p-80F;
  const float* scales = norm.channels == 0 ? norm.scale : nullptr;
  const float* biases = norm.channels == 0 ? norm.bias : nullptr;
  x += begin * length;
  y += begin * length;
  for (int64_t row = begin; row < end; ++row, x += length, y += length) {
    Moments moments = moments_of(x, length, norm.center, 1);
    if (!std::isfinite(moments.variance)) moments = moments_of(x, length, norm.center, kAgainstOverflow);
    const float shrink = hn::GetLane(moments.shrink);
    const Vec factor = splat(1 / std::sqrt(moments.variance + norm.epsilon * shrink * shrink));
    const auto of_row = [&](const float* given, float otherwise) HWY_ATTR {
      return splat(given != nullptr && norm.channels > 0 ? given[row % norm.channels] : otherwise);
    };
    const Vec row_scale = of_row(norm.scale, 1);
    const Vec row_bias = of_row(norm.bias, 0);
    for_each_vector(length, [&](int64_t i, int64_t n) HWY_ATTR {
      const Vec scale = scales != nullptr ? load(scales + i, n) : row_scale;
      const Vec bias = biases != nullptr ? load(biases + i, n) : row_bias;
      store(hn::MulAdd(hn::Mul(moments.deviation(load(x + i, n)), factor), scale, bias), y + i, n);
    });
  }
}

/// Lane i is the mean of `term(i, elements)` over row i, for up to a vector of rows.
HWY_INLINE Vec means_of_rows(const float* x, int64_t rows, int64_t length, auto term) {
  Vec sums[kLanes];
  for (int64_t row = 0; row < rows; ++row) {
    Vec sum = splat(0);
    for_each_vector(length, [&](int64_t i, int64_t n) HWY_ATTR {
      const Vec terms = term(row, load(x + row * length + i, n));
      sum = hn::Add(sum, n == kLanes ? terms : hn::IfThenElseZero(hn::FirstN(kFloats, n), terms));
    });
    sums[row] = sum;
  }
  for (int64_t row = rows; row < kLanes; ++row) sums[row] = splat(0);
#if HWY_TARGET != HWY_SCALAR
  AXIL_UNROLL for (int64_t count = kLanes / 2; count > 0; count /= 2) {
    AXIL_UNROLL for (int64_t i = 0; i < count; ++i) {
      sums[i] = hn::Add(hn::ConcatEven(kFloats, sums[2 * i + 1], sums[2 * i]),
                        hn::ConcatOdd(kFloats, sums[2 * i + 1], sums[2 * i]));
    }
  }
#endif
  return hn::Div(sums[0], splat(static_cast<float>(length)));
}

/// Short rows share the sums across lanes, the divisions and the root, which would take most of their time.
HWY_INLINE void normalize_together(const RowNorm& norm, const float* x, float* y, int64_t rows,
                                   int64_t length) {
  const auto origin_of = [&](int64_t row) HWY_ATTR { return splat(norm.center ? x[row * length] : 0); };
  float means[kLanes] = {};
  if (norm.center) {
    store(means_of_rows(x, rows, length,
                        [&](int64_t row, Vec v) HWY_ATTR { return hn::Sub(v, origin_of(row)); }),
          means);
  }
  const Vec variances = means_of_rows(x, rows, length, [&](int64_t row, Vec v) HWY_ATTR {
    const Vec deviation = hn::Sub(hn::Sub(v, origin_of(row)), splat(means[row]));
    return hn::Mul(deviation, deviation);
  });
  float factors[kLanes];
  store(hn::Div(splat(1), hn::Sqrt(hn::Add(variances, splat(norm.epsilon)))), factors);

  for (int64_t row = 0; row < rows; ++row) {
    if (HWY_UNLIKELY(!(factors[row] > 0))) {  // the variance may have overflowed
      normalize_one_by_one(norm, x, y, row, row + 1, length);
      continue;
    }
    const Vec origin = origin_of(row);
    const Vec mean = splat(means[row]);
    const Vec factor = splat(factors[row]);
    for_each_vector(length, [&](int64_t i, int64_t n) HWY_ATTR {
      const Vec deviation = hn::Sub(hn::Sub(load(x + row * length + i, n), origin), mean);
      const Vec scale = norm.scale != nullptr ? load(norm.scale + i, n) : splat(1);
      const Vec bias = norm.bias != nullptr ? load(norm.bias + i, n) : splat(0);
      store(hn::MulAdd(hn::Mul(deviation, factor), scale, bias), y + row * length + i, n);
    });
  }
}

HWY_FLATTEN void normalize_rows(RowNorm norm, const float* x, float* y, int64_t begin, int64_t end,
                                int64_t length) {
  constexpr int64_t kLongestShortRow = 24 * kLanes;
  if (length > kLongestShortRow || norm.channels > 0)
    return normalize_one_by_one(norm, x, y, begin, end, length);
  for (int64_t row = begin; row < end; row += kLanes)
    normalize_together(norm, x + row * length, y + row * length, std::min(kLanes, end - row), length);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(softmax_rows);
HWY_EXPORT(normalize_rows);

void softmax(const float* x, float* y, int64_t rows, int64_t length, bool log, int threads) {
  parallel_ranges(rows, 60 + 2 * length, threads, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(softmax_rows)(x + begin * length, y + begin * length, end - begin, length, log);
  });
}

void normalize(const RowNorm& norm, const float* x, float* y, int64_t rows, int64_t length, int threads) {
  parallel_ranges(rows, 60 + length, threads, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(normalize_rows)(norm, x, y, begin, end, length);
  });
}

}  // namespace axil::kernels
#endif
