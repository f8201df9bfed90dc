#if defined(AXIL_KERNELS_CODING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_CODING_INL_H
#undef AXIL_KERNELS_CODING_INL_H
#else
#define AXIL_KERNELS_CODING_INL_H
#endif

#include <bit>

#include "kernels/integer/quantize.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

inline constexpr hn::Rebind<uint8_t, Floats> kBytes;
inline constexpr hn::RebindToUnsigned<Floats> kWords;

/// No memory past the first `count` bytes is touched.
HWY_INLINE hn::Vec<Ints> load_bytes(const uint8_t* bytes, int64_t count) {
  uint8_t last[kLanes] = {};
  if (count < kLanes) std::memcpy(last, bytes, count);
  return hn::PromoteTo(kInts, hn::LoadU(kBytes, count < kLanes ? last : bytes));
}

class Dequantizer {
 public:
  HWY_INLINE explicit Dequantizer(const Quantization& quantization)
      : flip_(hn::Set(kInts, quantization.offset())),
        zero_(hn::Set(kInts, quantization.zero + quantization.offset())),
        scale_(splat(quantization.scale)) {}

  HWY_INLINE Vec load(const uint8_t* quantized, int64_t count) const {
    const auto q = hn::Xor(load_bytes(quantized, count), flip_);
    return hn::Mul(hn::ConvertTo(kFloats, hn::Sub(q, zero_)), scale_);
  }

 private:
  hn::Vec<Ints> flip_;
  hn::Vec<Ints> zero_;
  Vec scale_;
};

/// Bytes from numbers that are in steps of the scale. A *code* is such a byte as an unsigned one, in a word,
/// before it is saturated.
class Rounder {
 public:
  HWY_INLINE explicit Rounder(const Quantization& quantization)
      : low_(splat(static_cast<float>(-quantization.offset() - quantization.zero))),
        high_(hn::Add(low_, splat(UINT8_MAX))),
        shift_(hn::Set(kInts, quantization.offset() + quantization.zero - std::bit_cast<int32_t>(kMagic))),
        offset_(hn::Set(kInts, quantization.offset())),
        flip_(hn::Set(kAllBytes, quantization.offset())) {}

  HWY_INLINE Vec saturate(Vec steps) const { return clamp(steps, low_, high_); }

  /// For steps of a magnitude below 2^22.
  HWY_INLINE hn::Vec<Ints> code(Vec steps) const {
    return hn::Add(hn::BitCast(kInts, hn::Add(steps, splat(kMagic))), shift_);
  }

  HWY_INLINE hn::Vec<Ints> code_of_any(Vec steps) const {
    return hn::IfThenElse(hn::RebindMask(kInts, hn::Eq(steps, steps)), code(saturate(steps)), offset_);
  }

  /// Only a single vector may have fewer than all its lanes stored.
  template <int kVectors>
  HWY_INLINE void store(const hn::Vec<Ints> (&codes)[kVectors], uint8_t* to, int64_t count) const {
    // Highway narrows one vector at a time. The packs of x86 work within 128 bits, so a shuffle follows.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    [[maybe_unused]] const __m512i order =
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    if constexpr (kVectors == 4) {
      const __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32(codes[0].raw, codes[1].raw),
                                                _mm512_packs_epi32(codes[2].raw, codes[3].raw));
      return _mm512_storeu_si512(to, _mm512_maskz_permutexvar_epi32(UINT16_MAX, order, bytes) ^ flip_.raw);
    }
    if constexpr (kVectors == 2) {
      const __m512i halves = _mm512_packs_epi32(codes[0].raw, codes[1].raw);
      const __m512i bytes =
          _mm512_maskz_permutexvar_epi32(UINT16_MAX, order, _mm512_packus_epi16(halves, halves));
      return _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                                 _mm512_maskz_extracti64x4_epi64(UINT8_MAX, bytes ^ flip_.raw, 0));
    }
#elif HWY_TARGET == HWY_AVX2
    if constexpr (kVectors == 2) {
      const __m256i halves = _mm256_packs_epi32(codes[0].raw, codes[1].raw);
      const __m128i bytes =
          _mm_packus_epi16(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
      return _mm_storeu_si128(
          reinterpret_cast<__m128i*>(to),
          _mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0)) ^ _mm256_castsi256_si128(flip_.raw));
    }
#endif
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) store_one(codes[v], to + v * kLanes, count);
  }

 private:
  /// Adding this rounds, and leaves the integer in the low bits.
  static constexpr float kMagic = 0x1.8p23F;
  static constexpr hn::ScalableTag<uint8_t> kAllBytes{};

  HWY_INLINE void store_one(hn::Vec<Ints> codes, uint8_t* to, int64_t count) const {
    const auto bytes = hn::Clamp(codes, hn::Zero(kInts), hn::Set(kInts, UINT8_MAX));
    const auto words = hn::BitCast(kWords, hn::Xor(bytes, offset_));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    if (count < kLanes) return _mm512_mask_cvtepi32_storeu_epi8(to, (1U << count) - 1, words.raw);
    hn::StoreU(hn::Vec<decltype(kBytes)>{_mm512_maskz_cvtepi32_epi8(UINT16_MAX, words.raw)}, kBytes, to);
#else
    uint8_t last[kLanes];
    hn::StoreU(hn::TruncateTo(kBytes, words), kBytes, count < kLanes ? last : to);
    if (count < kLanes) std::memcpy(to, last, count);
#endif
  }

  Vec low_;
  Vec high_;
  hn::Vec<Ints> shift_;
  hn::Vec<Ints> offset_;
  hn::Vec<hn::ScalableTag<uint8_t>> flip_;
};

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
