// The passes of a softmax, which attention shares.
#if defined(AXIL_KERNELS_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_SOFTMAX_INL_H
#undef AXIL_KERNELS_SOFTMAX_INL_H
#else
#define AXIL_KERNELS_SOFTMAX_INL_H
#endif

#include "kernels/elementwise/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// A NaN may be missed here. It still spoils the row, by way of the sum.
HWY_INLINE float largest_of(const float* x, int64_t length) {
  Vec even = splat(-kInfinity);
  Vec odd = even;
  int64_t i = 0;
  for (; i + 2 * kLanes <= length; i += 2 * kLanes) {
    even = hn::Max(even, load(x + i));
    odd = hn::Max(odd, load(x + i + kLanes));
  }
  for (; i < length; i += kLanes) {
    even = hn::Max(even, hn::IfThenElse(hn::FirstN(kFloats, length - i), load(x + i, length - i), even));
  }
  return hn::GetLane(hn::MaxOfLanes(kFloats, hn::Max(even, odd)));
}

/// Returns the sum of exp(x - top), and stores the terms if `y` is not null.
HWY_INLINE float exponentiate(const float* x, float top, float* y, int64_t length) {
  Vec sum = hn::Zero(kFloats);
  for_each_vector(length, [&](int64_t i, int64_t n) HWY_ATTR {
    const Vec term = exp_below_overflow(hn::Sub(load(x + i, n), splat(top)));
    if (y != nullptr) store(term, y + i, n);
    sum = hn::Add(sum, n == kLanes ? term : hn::IfThenElseZero(hn::FirstN(kFloats, n), term));
  });
  return sum_of(sum);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
