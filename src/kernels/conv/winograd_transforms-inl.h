#if defined(AXIL_KERNELS_WINOGRAD_TRANSFORMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#undef AXIL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#else
#define AXIL_KERNELS_WINOGRAD_TRANSFORMS_INL_H
#endif

#include <numbers>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// The three transforms along one axis, for kTile results of a kernel of kKernel taps. taps() undoes
/// weights().
template <int kTile, int kKernel>
struct Transform;

/// For the y axis of a convolution that has none.
template <>
struct Transform<1, 1> {
  static HWY_INLINE void weights(const Vec (&g)[1], Vec (&u)[1]) { u[0] = g[0]; }
  static HWY_INLINE void taps(const Vec (&u)[1], Vec (&g)[1]) { g[0] = u[0]; }
  static HWY_INLINE void input(const Vec (&d)[1], Vec (&v)[1]) { v[0] = d[0]; }
  static HWY_INLINE void output(const Vec (&m)[1], Vec (&y)[1]) { y[0] = m[0]; }
};

/// At the points 0, 1, -1 and infinity.
template <>
struct Transform<2, 3> {
  static HWY_INLINE void weights(const Vec (&g)[3], Vec (&u)[4]) {
    const Vec even = hn::Mul(hn::Add(g[0], g[2]), splat(0.5F));
    u[0] = g[0];
    u[1] = hn::MulAdd(g[1], splat(0.5F), even);
    u[2] = hn::NegMulAdd(g[1], splat(0.5F), even);
    u[3] = g[2];
  }
  static HWY_INLINE void taps(const Vec (&u)[4], Vec (&g)[3]) {
    g[0] = u[0];
    g[1] = hn::Sub(u[1], u[2]);
    g[2] = u[3];
  }
  static HWY_INLINE void input(const Vec (&d)[4], Vec (&v)[4]) {
    v[0] = hn::Sub(d[0], d[2]);
    v[1] = hn::Add(d[2], d[1]);
    v[2] = hn::Sub(d[2], d[1]);
    v[3] = hn::Sub(d[3], d[1]);
  }
  static HWY_INLINE void output(const Vec (&m)[4], Vec (&y)[2]) {
    y[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
    y[1] = hn::Add(m[3], hn::Sub(m[1], m[2]));
  }
};

/// At 0, a, -a, b, -b and infinity, with a = 1/sqrt(2) and b = sqrt(2). These points give a fifth of the
/// error of the usual 1 and 2.
template <int kTile, int kKernel>
  requires(kTile + kKernel == 7)
struct Transform<kTile, kKernel> {
  static constexpr float kB = std::numbers::sqrt2_v<float>;
  static constexpr float kA = kB / 2;

  /// g[first] + square * g[first + 2] + square^2 * g[first + 4]
  static HWY_INLINE Vec every_other(const Vec (&g)[kKernel], int first, float square) {
    const int last = first + (kKernel - 1 - first) / 2 * 2;
    Vec sum = g[last];
    AXIL_UNROLL for (int i = last - 2; i >= first; i -= 2) sum = hn::MulAdd(sum, splat(square), g[i]);
    return sum;
  }
  static HWY_INLINE void weights(const Vec (&g)[kKernel], Vec (&u)[6]) {
    const Vec even_a = every_other(g, 0, 0.5F);
    const Vec odd_a = every_other(g, 1, 0.5F);
    const Vec even_b = every_other(g, 0, 2);
    const Vec odd_b = every_other(g, 1, 2);
    u[0] = g[0];
    u[1] = hn::Div(hn::MulAdd(odd_a, splat(kA), even_a), splat(-1.5F));
    u[2] = hn::Div(hn::NegMulAdd(odd_a, splat(kA), even_a), splat(-1.5F));
    u[3] = hn::Div(hn::MulAdd(odd_b, splat(kB), even_b), splat(6));
    u[4] = hn::Div(hn::NegMulAdd(odd_b, splat(kB), even_b), splat(6));
    u[5] = g[kKernel - 1];
  }
  static HWY_INLINE void taps(const Vec (&u)[6], Vec (&g)[kKernel]) {
    const Vec odd_a = hn::Mul(hn::Sub(u[2], u[1]), splat(0.75F / kA));
    g[0] = u[0];
    g[1] = odd_a;
    g[kKernel - 1] = u[5];
    if constexpr (kKernel == 5) {
      const Vec even_a = hn::Mul(hn::Add(u[1], u[2]), splat(-0.75F));
      const Vec odd_b = hn::Mul(hn::Sub(u[3], u[4]), splat(3 / kB));
      g[3] = hn::Div(hn::Sub(odd_b, odd_a), splat(1.5F));
      g[1] = hn::NegMulAdd(g[3], splat(0.5F), odd_a);
      g[2] = hn::Mul(hn::NegMulAdd(g[4], splat(0.25F), hn::Sub(even_a, g[0])), splat(2));
    }
  }
  static HWY_INLINE void input(const Vec (&d)[6], Vec (&v)[6]) {
    const Vec even_a = hn::NegMulAdd(d[2], splat(2), d[4]);
    const Vec odd_a = hn::NegMulAdd(d[1], splat(2), d[3]);
    const Vec even_b = hn::NegMulAdd(d[2], splat(0.5F), d[4]);
    const Vec odd_b = hn::NegMulAdd(d[1], splat(0.5F), d[3]);
    v[0] = hn::NegMulAdd(d[2], splat(2.5F), hn::Add(d[0], d[4]));
    v[1] = hn::MulAdd(odd_a, splat(kA), even_a);
    v[2] = hn::NegMulAdd(odd_a, splat(kA), even_a);
    v[3] = hn::MulAdd(odd_b, splat(kB), even_b);
    v[4] = hn::NegMulAdd(odd_b, splat(kB), even_b);
    v[5] = hn::NegMulAdd(d[3], splat(2.5F), hn::Add(d[1], d[5]));
  }
  static HWY_INLINE void output(const Vec (&m)[6], Vec (&y)[kTile]) {
    const Vec even_a = hn::Add(m[1], m[2]);
    const Vec odd_a = hn::Mul(hn::Sub(m[1], m[2]), splat(kA));
    const Vec even_b = hn::Add(m[3], m[4]);
    const Vec odd_b = hn::Mul(hn::Sub(m[3], m[4]), splat(kB));
    y[0] = hn::Add(m[0], hn::Add(even_a, even_b));
    if constexpr (kTile == 2) {
      y[1] = hn::Add(m[5], hn::Add(odd_a, odd_b));
    } else {
      y[1] = hn::Add(odd_a, odd_b);
      y[2] = hn::MulAdd(even_a, splat(0.5F), hn::Add(even_b, even_b));
      y[3] = hn::MulAdd(odd_a, splat(0.5F), hn::MulAdd(odd_b, splat(2), m[5]));
    }
  }
};

template <int kTile, int kKernel>
struct Axis : Transform<kTile, kKernel> {
  static constexpr int kResults = kTile;
  static constexpr int kTaps = kKernel;
  static constexpr int kPoints = kTile + kKernel - 1;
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
