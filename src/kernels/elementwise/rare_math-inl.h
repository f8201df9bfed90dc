// Trigonometric and hyperbolic functions, powers and remainders on vectors, each within a few units in the
// last place over its whole range. The few lanes that a vector formula cannot serve go to the C library.
#if defined(AXIL_KERNELS_RARE_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_RARE_MATH_INL_H
#undef AXIL_KERNELS_RARE_MATH_INL_H
#else
#define AXIL_KERNELS_RARE_MATH_INL_H
#endif

#include <cmath>

#include "kernels/elementwise/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

using Mask = hn::Mask<Floats>;

/// Exact products need a fused multiply-add.
inline constexpr bool kHasFma = HWY_NATIVE_FMA != 0;
inline constexpr float kPi = std::numbers::pi_v<float>;

/// `result` in the lanes that are served, and `exact(a, b)` in the others.
HWY_INLINE Vec completed(Mask is_served, Vec result, Vec a, Vec b, double (*exact)(double, double)) {
  if (HWY_LIKELY(hn::AllTrue(kFloats, is_served))) return result;
  float lanes[4][kLanes];
  store(hn::IfThenElseZero(is_served, splat(1)), lanes[0]);
  store(result, lanes[1]);
  store(a, lanes[2]);
  store(b, lanes[3]);
  for (int64_t i = 0; i < kLanes; ++i) {
    if (lanes[0][i] == 0) lanes[1][i] = static_cast<float>(exact(lanes[2][i], lanes[3][i]));
  }
  return load(lanes[1]);
}

HWY_INLINE Mask has_sign_bit(Vec x) { return hn::Lt(hn::CopySign(splat(1), x), splat(0)); }

/// An angle as a whole number of quarter turns and a rest, of which it has the sine and the cosine.
struct Quadrant {
  HWY_INLINE explicit Quadrant(Vec x) : is_served(hn::Lt(hn::Abs(x), splat(kHasFma ? 5e5F : 0.78F))) {
    // pi / 2 in three parts, which carry 72 bits.
    constexpr float kHigh = 0x1.921fb6p0F;
    constexpr float kMiddle = -0x1.777a5cp-25F;
    constexpr float kLow = -0x1.ee59dap-50F;
    const Vec rounder = splat(0x1.8p23F);
    const Vec shifted = hn::MulAdd(x, splat(2 / kPi), rounder);
    const Vec n = hn::Sub(shifted, rounder);
    const Vec r =
        hn::NegMulAdd(n, splat(kLow), hn::NegMulAdd(n, splat(kMiddle), hn::NegMulAdd(n, splat(kHigh), x)));
    const Vec z = hn::Mul(r, r);
    turns = hn::BitCast(kInts, shifted);
    sine =
        hn::MulAdd(hn::Mul(r, z), polynomial(z, -1.666664507e-01F, 8.331598249e-03F, -1.944445132e-04F), r);
    cosine = polynomial(z, 1.0F, -4.999999938e-01F, 4.166658681e-02F, -1.388569680e-03F, 2.429798449e-05F);
  }

  /// The sine of the whole angle, turned on by some more quarters.
  HWY_INLINE Vec sine_after(int quarters) const {
    const auto all = hn::Add(turns, hn::Set(kInts, quarters));
    const Mask is_odd = hn::RebindMask(kFloats, hn::TestBit(all, hn::Set(kInts, 1)));
    const Vec sign = hn::BitCast(kFloats, hn::ShiftLeft<30>(hn::And(all, hn::Set(kInts, 2))));
    return hn::Xor(hn::IfThenElse(is_odd, cosine, sine), sign);
  }

  Mask is_served;
  hn::Vec<Ints> turns;
  Vec sine;
  Vec cosine;
};

HWY_INLINE Vec sin(Vec x) {
  const Quadrant angle(x);
  return completed(angle.is_served, angle.sine_after(0), x, x,
                   [](double a, double /*b*/) { return std::sin(a); });
}

HWY_INLINE Vec cos(Vec x) {
  const Quadrant angle(x);
  return completed(angle.is_served, angle.sine_after(1), x, x,
                   [](double a, double /*b*/) { return std::cos(a); });
}

HWY_INLINE Vec tan(Vec x) {
  const Quadrant angle(x);
  return completed(angle.is_served, hn::Div(angle.sine_after(0), angle.sine_after(1)), x, x,
                   [](double a, double /*b*/) { return std::tan(a); });
}

HWY_INLINE Vec atan2(Vec y, Vec x) {
  const Vec rise = hn::Abs(y);
  const Vec run = hn::Abs(x);
  const Mask is_steep = hn::Gt(rise, run);
  const Vec quotient = hn::Div(hn::IfThenElse(is_steep, run, rise), hn::IfThenElse(is_steep, rise, run));
  // Two zeros or two infinities have no quotient.
  const Vec slope =
      hn::IfThenElse(hn::Eq(rise, run), hn::IfThenZeroElse(hn::Eq(rise, splat(0)), splat(1)), quotient);
  const Vec z = hn::Mul(slope, slope);
  const Vec series = polynomial(z, -3.333316696e-01F, 1.999413718e-01F, -1.421420891e-01F, 1.067893936e-01F,
                                -7.580576117e-02F, 4.355351508e-02F, -1.658116883e-02F, 2.974586554e-03F);
  const Vec flat = hn::MulAdd(hn::Mul(slope, z), series, slope);
  const Vec acute = hn::IfThenElse(is_steep, hn::Sub(splat(kPi / 2), flat), flat);
  return hn::CopySign(hn::IfThenElse(has_sign_bit(x), hn::Sub(splat(kPi), acute), acute), y);
}

/// sqrt(1 - x^2), without cancelling near 1.
HWY_INLINE Vec other_leg(Vec x) { return hn::Sqrt(hn::Mul(hn::Sub(splat(1), x), hn::Add(splat(1), x))); }

HWY_INLINE Vec asin(Vec x) { return atan2(x, other_leg(x)); }
HWY_INLINE Vec acos(Vec x) { return atan2(other_leg(x), x); }

HWY_INLINE Vec expm1(Vec x) {
  return hn::IfThenElse(hn::Gt(x, splat(64)), exp(x), expm1_below_overflow(at_most(x, splat(64))));
}

HWY_INLINE Vec log1p(Vec x) {
  // log(1 + x), corrected for what rounding 1 + x has lost.
  const Vec sum = hn::Add(splat(1), x);
  const Vec lost = hn::Div(hn::Sub(x, hn::Sub(sum, splat(1))), sum);
  return hn::Add(log(sum), hn::IfThenZeroElse(hn::IsNaN(lost), lost));
}

HWY_INLINE Vec cosh(Vec x) {
  // The square root of e^|x| does not overflow before the result does.
  const Vec root = exp(hn::Mul(hn::Abs(x), splat(0.5F)));
  const Vec half = hn::Mul(hn::Mul(root, splat(0.5F)), root);
  return hn::Add(half, hn::Div(splat(0.25F), half));
}

HWY_INLINE Vec sinh(Vec x) {
  const Vec t = expm1_below_overflow(at_most(hn::Abs(x), splat(20)));
  const Vec near = hn::Mul(hn::Add(t, hn::Div(t, hn::Add(t, splat(1)))), splat(0.5F));
  return hn::CopySign(hn::IfThenElse(hn::Gt(hn::Abs(x), splat(20)), cosh(x), near), x);
}

/// log(1 + excess), or for so large an x that its square could overflow, log(2 x).
HWY_INLINE Vec hyperbolic_area(Vec x, Vec excess) {
  const Mask is_large = hn::Gt(x, splat(1e9F));
  return hn::Add(log1p(hn::IfThenElse(is_large, x, excess)),
                 hn::IfThenElseZero(is_large, splat(std::numbers::ln2_v<float>)));
}

HWY_INLINE Vec asinh(Vec x) {
  const Vec square = hn::Mul(x, x);
  const Vec excess =
      hn::Add(hn::Abs(x), hn::Div(square, hn::Add(splat(1), hn::Sqrt(hn::Add(square, splat(1))))));
  return hn::CopySign(hyperbolic_area(hn::Abs(x), excess), x);
}

HWY_INLINE Vec acosh(Vec x) {
  const Vec above = hn::Sub(x, splat(1));
  return hyperbolic_area(x, hn::MulAdd(hn::Sqrt(above), hn::Sqrt(hn::Add(x, splat(1))), above));
}

HWY_INLINE Vec atanh(Vec x) {
  const Vec a = hn::Abs(x);
  return hn::CopySign(hn::Mul(log1p(hn::Div(hn::Add(a, a), hn::Sub(splat(1), a))), splat(0.5F)), x);
}

HWY_INLINE Vec pow(Vec x, Vec y) {
  // With |x| = m 2^e, the large part of y log2 |x| is y e, which a multiply-add gives exactly.
  const auto [m, e] = split_exponent(hn::Abs(x));
  const Vec small = hn::Mul(hn::Mul(log_near_one(m), splat(std::numbers::log2e_v<float>)), y);
  const Vec total = hn::MulAdd(y, e, small);
  const auto [n, power] = nearest_octave(total, 1);
  const Vec rest = hn::Add(hn::MulSub(y, e, n), small);
  const Vec magnitude = hn::Mul(power, exp_near_zero(hn::Mul(rest, splat(std::numbers::ln2_v<float>))));

  const Mask is_zero = hn::And(hn::Eq(x, splat(0)), hn::Gt(y, splat(0)));
  const Vec half = hn::Mul(y, splat(0.5F));
  const Mask is_whole = hn::Eq(hn::Round(y), y);
  const Mask is_odd = hn::AndNot(hn::Eq(hn::Round(half), half), is_whole);
  const Vec result =
      hn::Or(hn::IfThenZeroElse(is_zero, magnitude), hn::IfThenElseZero(is_odd, hn::CopySign(splat(0), x)));

  const Mask is_normal = hn::And(hn::Ge(hn::Abs(x), splat(0x1p-126F)), hn::Lt(hn::Abs(x), splat(kInfinity)));
  const Mask is_moderate =
      hn::And(hn::Lt(hn::Abs(small), splat(kHasFma ? 4 : 0)), hn::Lt(hn::Abs(total), splat(125)));
  const Mask is_real = hn::Or(hn::Gt(x, splat(0)), is_whole);
  const Mask is_served = hn::Or(is_zero, hn::And(hn::And(is_normal, is_moderate), is_real));
  return completed(is_served, result, x, y, [](double a, double b) { return std::pow(a, b); });
}

/// As C's fmod, and as exact.
HWY_INLINE Vec remainder(Vec a, Vec b) {
  const Vec dividend = hn::Abs(a);
  const Vec divisor = hn::Abs(b);
  // Rounding can make the quotient one too large, never too small.
  const Vec quotient = hn::Floor(hn::Div(dividend, divisor));
  const Vec rest = hn::NegMulAdd(quotient, divisor, dividend);
  const Vec result = hn::IfThenElse(hn::Lt(rest, splat(0)), hn::Add(rest, divisor), rest);
  const Mask is_served =
      hn::And(hn::Lt(quotient, splat(kHasFma ? 0x1p23F : 0)), hn::Lt(divisor, splat(kInfinity)));
  return completed(is_served, hn::CopySign(result, a), a, b,
                   [](double p, double q) { return std::fmod(p, q); });
}

/// With the sign of b, as in Python.
HWY_INLINE Vec modulo(Vec a, Vec b) {
  const Vec rest = remainder(a, b);
  const Mask differs = hn::Xor(hn::Lt(rest, splat(0)), hn::Lt(b, splat(0)));
  return hn::IfThenElse(hn::AndNot(hn::Eq(rest, splat(0)), differs), hn::Add(rest, b), rest);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
