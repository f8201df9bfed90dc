#if defined(AXIL_KERNELS_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#undef AXIL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#else
#define AXIL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#endif

#include "kernels/conv/winograd_points.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// sum + factor x, for a factor that is known when compiling.
HWY_INLINE Vec add_multiple(Vec sum, double factor, Vec x) {
  const auto rounded = static_cast<float>(factor);
  if (rounded == 1) return hn::Add(sum, x);
  return rounded == -1 ? hn::Sub(sum, x) : hn::MulAdd(splat(rounded), x, sum);
}

/// The transforms of F(m, r) along one axis. The points p and -p share their even and odd parts.
template <int kM, int kR>
struct Axis {
  static constexpr int kResults = kM;
  static constexpr int kTaps = kR;
  static constexpr int kPoints = kM + kR - 1;
  static constexpr int kPairs = kPoints / 2 - 1;

  static constexpr std::array<Polynomial, kPoints> kInput = [] {
    std::array<Polynomial, kPoints> rows{};
    for (int i = 0; i < kPoints; ++i) rows[i] = vanishing_at_others(kPoints, i);
    return rows;
  }();
  static constexpr std::array<Polynomial, kPoints> kPowers = [] {
    std::array<Polynomial, kPoints> rows{};
    for (int i = 0; i < (kPoints - 1) * kM; ++i)
      rows[i / kM][i % kM] = power_of(winograd_point(kPoints, i / kM), i % kM);
    return rows;
  }();

  /// Every other term of a row, from `top` down to `bottom`, over the factor of the first.
  static HWY_INLINE Vec terms(const Vec (&d)[kPoints], int row, int top, int bottom) {
    Vec sum = d[top];
    AXIL_UNROLL for (int i = top - 2; i >= bottom; i -= 2) sum =
        add_multiple(sum, kInput[row][i] / kInput[row][top], d[i]);
    return sum;
  }

  static HWY_INLINE void input(const Vec (&d)[kPoints], Vec (&v)[kPoints]) {
    v[0] = terms(d, 0, kPoints - 2, 0);
    AXIL_UNROLL for (int i = 1; i < 2 * kPairs; i += 2) {
      const Vec even = terms(d, i, kPoints - 2, 2);
      const Vec odd = terms(d, i, kPoints - 3, 1);
      v[i] = add_multiple(even, kPowers[i][1], odd);
      v[i + 1] = add_multiple(even, -kPowers[i][1], odd);
    }
    v[kPoints - 1] = terms(d, kPoints - 1, kPoints - 1, 1);
  }

  static HWY_INLINE void output(const Vec (&m)[kPoints], Vec (&y)[kM]) {
    y[0] = m[0];
    y[kM - 1] = m[kPoints - 1];
    AXIL_UNROLL for (int i = 1; i < 2 * kPairs; i += 2) {
      const Vec parts[2] = {hn::Add(m[i], m[i + 1]), hn::Sub(m[i], m[i + 1])};
      AXIL_UNROLL for (int k = 0; k < kM; ++k) {
        const bool is_first = i == 1 && k > 0 && k < kM - 1;
        y[k] = is_first ? hn::Mul(parts[k % 2], splat(static_cast<float>(kPowers[i][k])))
                        : add_multiple(y[k], kPowers[i][k], parts[k % 2]);
      }
    }
  }
};

/// For an axis that is not transformed.
template <>
struct Axis<1, 1> {
  static constexpr int kResults = 1;
  static constexpr int kTaps = 1;
  static constexpr int kPoints = 1;

  static HWY_INLINE void input(const Vec (&d)[1], Vec (&v)[1]) { v[0] = d[0]; }
  static HWY_INLINE void output(const Vec (&m)[1], Vec (&y)[1]) { y[0] = m[0]; }
};

/// Applies one transform down the columns of a rectangle, and then another along its rows.
template <auto kDown, int kHeight, int kNewHeight, auto kAlong, int kWidth, int kNewWidth, class Read,
          class Write>
HWY_INLINE void transform_both_ways(Read read, Write write) {
  Vec half[kNewHeight][kWidth];
  AXIL_UNROLL for (int x = 0; x < kWidth; ++x) {
    Vec column[kHeight];
    Vec result[kNewHeight];
    AXIL_UNROLL for (int y = 0; y < kHeight; ++y) column[y] = read(y * kWidth + x);
    kDown(column, result);
    AXIL_UNROLL for (int y = 0; y < kNewHeight; ++y) half[y][x] = result[y];
  }
  AXIL_UNROLL for (int y = 0; y < kNewHeight; ++y) {
    Vec result[kNewWidth];
    kAlong(half[y], result);
    AXIL_UNROLL for (int x = 0; x < kNewWidth; ++x) write(y, x, result[x]);
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
