// Transcendental functions on vectors. The polynomials are minimax fits, each with its error noted. NaN gives
// NaN.
#if defined(AXIL_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_MATH_INL_H
#undef AXIL_KERNELS_MATH_INL_H
#else
#define AXIL_KERNELS_MATH_INL_H
#endif

#include <limits>
#include <numbers>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
// ln 2 in two parts, the first so short that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = static_cast<float>(std::numbers::ln2 - 0.693359375);

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
HWY_INLINE Vec polynomial(Vec x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(c0);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(c0));
  }
}

/// x * factor rounded to a whole number n in [-127, 128], and 2^n. The ends give 0 and infinity.
struct Octave {
  Vec n;
  Vec power;
};

HWY_INLINE Octave nearest_octave(Vec x, float factor) {
  // Adding this rounds, and leaves n + 127 in the low bits.
  const Vec magic = splat(0x1.8p23F + 127);
  const Vec shifted = hn::MulAdd(x, splat(factor), magic);
  return {hn::Sub(shifted, magic), hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, shifted)))};
}

HWY_INLINE Vec remainder_in_octave(Vec x, Vec n) {
  return hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
}

/// For |x| up to ln(2) / 2.
HWY_INLINE Vec exp_near_zero(Vec x) {
  return polynomial(x, 1.0F, 1.0F, 4.999922971e-01F, 1.666711567e-01F, 4.189042009e-02F, 8.312501585e-03F);
}

/// For |x| up to 1 / 2.
HWY_INLINE Vec exp2_near_zero(Vec x) {
  return polynomial(x, 1.0F, 6.931469776e-01F, 2.402224201e-01F, 5.550733769e-02F, 9.671517538e-03F,
                    1.326473522e-03F);
}

/// For x <= 88.3, with relative error 2e-7. Results below about 1e-38 are zero, which keeps subnormal
/// numbers, slow on many CPUs, out of what follows.
HWY_INLINE Vec exp_below_overflow(Vec x) {
  x = at_least(x, splat(-88.0F));
  const auto [n, power] = nearest_octave(x, std::numbers::log2e_v<float>);
  return hn::Mul(power, exp_near_zero(remainder_in_octave(x, n)));
}

/// The same for x <= 0, in one step less. Its relative error grows by 1.4e-8 |x|, which is less than the
/// rounding of x causes.
HWY_INLINE Vec exp_to_zero(Vec x) {
  constexpr float kLog2E = std::numbers::log2e_v<float>;
  x = at_least(x, splat(-88.0F));
  const auto [n, power] = nearest_octave(x, kLog2E);
  return hn::Mul(power, exp2_near_zero(hn::MulSub(x, splat(kLog2E), n)));
}

/// The whole range, subnormal results included: far from zero, a factor of e^32 is taken out and put back.
HWY_INLINE Vec exp(Vec x) {
  constexpr float kUp = 7.896296018e+13F;
  constexpr float kDown = 1.266416555e-14F;
  const auto far = hn::Gt(hn::Abs(x), splat(64));
  if (HWY_LIKELY(hn::AllFalse(kFloats, far))) return exp_below_overflow(x);
  const Vec shift = hn::IfThenElseZero(far, hn::CopySign(splat(32), x));
  const Vec factor =
      hn::IfThenElse(far, hn::IfThenElse(hn::Gt(x, splat(0)), splat(kUp), splat(kDown)), splat(1));
  return hn::Mul(exp_below_overflow(at_most(hn::Sub(x, shift), splat(88))), factor);
}

/// For x <= 88.3, and as exact near zero as elsewhere.
HWY_INLINE Vec expm1_below_overflow(Vec x) {
  x = at_least(x, splat(-88.0F));
  const auto [n, power] = nearest_octave(x, std::numbers::log2e_v<float>);
  const Vec r = remainder_in_octave(x, n);
  const Vec tail =
      polynomial(r, 4.999999815e-01F, 1.666654333e-01F, 4.166720108e-02F, 8.366560331e-03F, 1.388251948e-03F);
  return hn::MulAdd(power, hn::MulAdd(hn::Mul(r, r), tail, r), hn::Sub(power, splat(1)));
}

/// A positive normal number as mantissa * 2^exponent, with the mantissa in [sqrt(1/2), sqrt(2)).
struct Scientific {
  Vec mantissa;
  Vec exponent;
};

HWY_INLINE Scientific split_exponent(Vec x) {
  const auto bits = hn::BitCast(kInts, x);
  const auto exponent =
      hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(kInts, splat(std::numbers::sqrt2_v<float> / 2))));
  return {hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(exponent))), hn::ConvertTo(kFloats, exponent)};
}

/// For such a mantissa: 2 atanh((m - 1) / (m + 1)).
HWY_INLINE Vec log_near_one(Vec m) {
  const Vec s = hn::Div(hn::Sub(m, splat(1)), hn::Add(m, splat(1)));
  return hn::Mul(s, polynomial(hn::Mul(s, s), 2.0F, 6.666677650e-01F, 3.997752466e-01F, 2.987222322e-01F));
}

HWY_INLINE Vec log(Vec x) {
  const auto subnormal = hn::Lt(x, splat(std::numeric_limits<float>::min()));
  const auto [m, exponent] = split_exponent(hn::IfThenElse(subnormal, hn::Mul(x, splat(0x1p23F)), x));
  const Vec e = hn::Sub(exponent, hn::IfThenElseZero(subnormal, splat(23)));
  const Vec result = hn::MulAdd(e, splat(kLn2High), hn::MulAdd(e, splat(kLn2Low), log_near_one(m)));

  const auto ordinary = hn::And(hn::Gt(x, splat(0)), hn::Lt(x, splat(kInfinity)));
  const Vec special = hn::IfThenElse(hn::Lt(x, splat(0)), splat(std::numeric_limits<float>::quiet_NaN()),
                                     hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), x));
  return hn::IfThenElse(ordinary, result, special);
}

/// 1 + e^-x, for x in [-89, 88]. It overflows at the lower end, which gives a sigmoid the right limit.
HWY_INLINE Vec inverse_sigmoid(Vec x) {
  const auto [n, power] = nearest_octave(x, -std::numbers::log2e_v<float>);
  // A fused product loses only what float32 lacks of ln 2, which is 2e-9 for each octave.
  const Vec r = HWY_NATIVE_FMA ? hn::NegMulSub(n, splat(std::numbers::ln2_v<float>), x)
                               : remainder_in_octave(hn::Neg(x), n);
  return hn::MulAdd(power, exp_near_zero(r), splat(1));
}

/// y / (1 + e^-x).
HWY_INLINE Vec times_sigmoid(Vec y, Vec x) {
  return hn::Div(y, inverse_sigmoid(clamp(x, splat(-89), splat(88))));
}

/// x held to a bound on the bound's side of zero, by the order of their bits. That leaves the multipliers
/// free, but NaN may become the bound.
HWY_INLINE Vec no_further_than(Vec x, float bound) {
  const hn::RebindToUnsigned<Floats> bits;
  return bound > 0 ? hn::BitCast(kFloats, hn::Min(hn::BitCast(kInts, x), hn::BitCast(kInts, splat(bound))))
                   : hn::BitCast(kFloats, hn::Min(hn::BitCast(bits, x), hn::BitCast(bits, splat(bound))));
}

HWY_INLINE Vec silu(Vec x) {
  return hn::Div(x, inverse_sigmoid(no_further_than(no_further_than(x, 88), -89)));
}

HWY_INLINE Vec sigmoid(Vec x) { return times_sigmoid(splat(1), x); }

HWY_INLINE Vec tanh(Vec x) {
  const Vec t = expm1_below_overflow(at_most(hn::Add(x, x), splat(20)));
  return hn::Div(t, hn::Add(t, splat(2)));
}

/// One over the chance that a standard normal variable exceeds a in [0, 6]. Its eighth root is nearly a
/// polynomial. The chance, and a times the chance, have absolute errors of 3e-7 and 1.4e-7.
HWY_INLINE Vec inverse_normal_tail(Vec a) {
  Vec root =
      polynomial(a, 1.090507746e+00F, 1.087612882e-01F, 4.882555827e-02F, 9.414792061e-03F, 1.010271022e-03F,
                 1.627410238e-04F, 9.060209413e-05F, -1.515155327e-05F, 2.952707746e-06F);
  AXIL_UNROLL for (int i = 0; i < 3; ++i) root = hn::Mul(root, root);
  return root;
}

HWY_INLINE Vec gelu(Vec x) {
  const Vec a = no_further_than(hn::Abs(x), 6);
  return hn::Sub(at_least(x, splat(0)), hn::Div(a, inverse_normal_tail(a)));
}

HWY_INLINE Vec gelu_tanh(Vec x) {
  constexpr float kSlope = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return times_sigmoid(x, hn::Mul(x, polynomial(hn::Mul(x, x), kSlope, kSlope * 0.044715F)));
}

HWY_INLINE Vec erf(Vec x) {
  const Vec near = hn::Mul(x, polynomial(hn::Mul(x, x), 1.128379122e+00F, -3.761232616e-01F, 1.128017984e-01F,
                                         -2.671130263e-02F, 4.917540360e-03F, -5.631373348e-04F));
  const Vec a = at_most(hn::Mul(hn::Abs(x), splat(std::numbers::sqrt2_v<float>)), splat(6));
  const Vec tails = hn::Div(splat(2), inverse_normal_tail(a));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(1)), near, hn::CopySign(hn::Sub(splat(1), tails), x));
}

HWY_INLINE Vec softplus(Vec x) {
  // log(1 + u), corrected for what rounding 1 + u has lost.
  const Vec u = exp_below_overflow(hn::Neg(hn::Abs(x)));
  const Vec w = hn::Add(splat(1), u);
  const Vec lost = hn::Div(hn::Sub(u, hn::Sub(w, splat(1))), w);
  return hn::Add(at_least(x, splat(0)), hn::Add(log(w), lost));
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
