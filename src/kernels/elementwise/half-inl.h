// Vectors of float32 from and to 16-bit floats.
#if defined(AXIL_KERNELS_HALF_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_HALF_INL_H
#undef AXIL_KERNELS_HALF_INL_H
#else
#define AXIL_KERNELS_HALF_INL_H
#endif

#include "base/number_casts.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// Without instructions for it, Highway's conversions lose NaN and the infinities.
inline constexpr bool kHasFloat16 =
    (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || (HWY_ARCH_ARM_A64 && kLanes > 1);
inline constexpr hn::Rebind<hwy::float16_t, Floats> kHalves;

HWY_INLINE Vec load_float16(const uint16_t* from) {
  if constexpr (kHasFloat16)
    return hn::PromoteTo(kFloats, hn::LoadU(kHalves, reinterpret_cast<const hwy::float16_t*>(from)));
  float lanes[kLanes];
  for (int64_t i = 0; i < kLanes; ++i) lanes[i] = from_float16(from[i]);
  return load(lanes);
}

HWY_INLINE void store_float16(Vec x, uint16_t* to) {
  if constexpr (kHasFloat16)
    return hn::StoreU(hn::DemoteTo(kHalves, x), kHalves, reinterpret_cast<hwy::float16_t*>(to));
  float lanes[kLanes];
  store(x, lanes);
  for (int64_t i = 0; i < kLanes; ++i) to[i] = to_float16(lanes[i]);
}

HWY_INLINE Vec load_bfloat16(const uint16_t* from) {
  const auto words = hn::PromoteTo(kInts, hn::LoadU(hn::Rebind<uint16_t, Floats>(), from));
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(words));
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
