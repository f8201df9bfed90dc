#if defined(AXIL_KERNELS_CODING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_CODING_INL_H
#undef AXIL_KERNELS_CODING_INL_H
#else
#define AXIL_KERNELS_CODING_INL_H
#endif

#include "kernels/integer/quantize.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

inline constexpr hn::Rebind<uint8_t, Floats> kBytes;
inline constexpr hn::RebindToUnsigned<Floats> kWords;

class Dequantizer {
 public:
  HWY_INLINE explicit Dequantizer(const Quantization& quantization)
      : flip_(hn::Set(kInts, quantization.offset())),
        zero_(hn::Set(kInts, quantization.zero + quantization.offset())),
        scale_(splat(quantization.scale)) {}

  /// No memory past the first `count` bytes is touched.
  HWY_INLINE Vec load(const uint8_t* quantized, int64_t count) const {
    uint8_t last[kLanes] = {};
    if (count < kLanes) std::memcpy(last, quantized, count);
    const auto q = hn::Xor(hn::PromoteTo(kInts, hn::LoadU(kBytes, count < kLanes ? last : quantized)), flip_);
    return hn::Mul(hn::ConvertTo(kFloats, hn::Sub(q, zero_)), scale_);
  }

 private:
  hn::Vec<Ints> flip_;
  hn::Vec<Ints> zero_;
  Vec scale_;
};

class Quantizer {
 public:
  HWY_INLINE explicit Quantizer(const Quantization& quantization)
      : low_(splat(static_cast<float>(-quantization.offset() - quantization.zero))),
        high_(hn::Add(low_, splat(UINT8_MAX))),
        scale_(splat(quantization.scale)),
        zero_(hn::Set(kInts, quantization.zero)) {}

  HWY_INLINE void store(Vec x, uint8_t* quantized, int64_t count) const {
    const Vec ratio = clamp(hn::Div(x, scale_), low_, high_);
    // Adding this rounds, and leaves the integer in the low bits.
    const Vec q = hn::BitCast(kFloats, hn::Add(hn::BitCast(kInts, hn::Add(ratio, splat(0x1.8p23F))), zero_));
    const auto words = hn::BitCast(kWords, hn::IfThenElseZero(hn::Eq(ratio, ratio), q));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    const hn::Vec<decltype(kBytes)> bytes{_mm512_maskz_cvtepi32_epi8(UINT16_MAX, words.raw)};
#else
    const auto bytes = hn::TruncateTo(kBytes, words);
#endif
    uint8_t last[kLanes];
    hn::StoreU(bytes, kBytes, count < kLanes ? last : quantized);
    if (count < kLanes) std::memcpy(quantized, last, count);
  }

 private:
  Vec low_;
  Vec high_;
  Vec scale_;
  hn::Vec<Ints> zero_;
};

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
