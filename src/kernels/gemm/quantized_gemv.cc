#include "kernels/gemm/quantized_gemv.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/quantized_gemv.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// The field of a word that starts `shift` bits up, less the middle of its range. With the right exponent
/// above it, the field already is a float, a power of two too large.
template <int kBits>
HWY_INLINE Vec centred_field(hn::Vec<Ints> word, int shift) {
  const auto mask = hn::Set(kInts, ((1 << kBits) - 1) << shift);
  const auto offset = static_cast<float>(1 << (23 - shift));
  const auto biased = hn::OrAnd(hn::BitCast(kInts, splat(offset)), word, mask);
  return hn::Sub(hn::BitCast(kFloats, biased), splat(offset + (1 << (kBits - 1))));
}

template <int kBits, bool kHasZeros>
HWY_FLATTEN void multiply_panel(const QuantizedGemv& gemv) {
  constexpr int kPerWord = 32 / kBits;
  constexpr int64_t kRowsAhead = 16;
  const float* x = gemv.x;
  const auto* words = reinterpret_cast<const int32_t*>(gemv.words);
  Vec totals[kPanelVectors];
  AXIL_UNROLL for (Vec& total : totals) total = splat(0);

  for (int64_t at = 0; at < gemv.blocks * kPanelWidth; at += kPanelWidth) {
    Vec sums[kPanelVectors][2];
    Vec zeros[kPanelVectors];
    AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      sums[v][0] = sums[v][1] = splat(0);
      zeros[v] = kHasZeros ? hn::Sub(load(gemv.zeros + at + v * kLanes), splat(1 << (kBits - 1))) : splat(0);
    }
    for (const float* end = x + gemv.block; x != end; x += kPerWord, words += kPanelWidth) {
      AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
        if (v * kLanes % kLineFloats == 0) __builtin_prefetch(words + kRowsAhead * kPanelWidth + v * kLanes);
        const auto low = hn::LoadU(kInts, words + v * kLanes);
        const auto high = hn::ShiftRight<16>(low);
        AXIL_UNROLL for (int k = 0; k < kPerWord; ++k) {
          Vec weight = centred_field<kBits>(k < kPerWord / 2 ? low : high, k * kBits % 16);
          if constexpr (kHasZeros) weight = hn::Sub(weight, zeros[v]);
          sums[v][k % 2] = hn::MulAdd(splat(x[k]), weight, sums[v][k % 2]);
        }
      }
    }
    AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) {
      totals[v] = hn::MulAdd(hn::Add(sums[v][0], sums[v][1]), load(gemv.scales + at + v * kLanes), totals[v]);
    }
  }
  AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) store(totals[v], gemv.y + v * kLanes);
}

template <int kBits>
void multiply_with_bits(const QuantizedGemv& gemv) {
  return gemv.zeros != nullptr ? multiply_panel<kBits, true>(gemv) : multiply_panel<kBits, false>(gemv);
}

void multiply_quantized_panel(const QuantizedGemv& gemv) {
  if (gemv.bits == 2) return multiply_with_bits<2>(gemv);
  return gemv.bits == 4 ? multiply_with_bits<4>(gemv) : multiply_with_bits<8>(gemv);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(multiply_quantized_panel);

void multiply_quantized(const QuantizedGemv& gemv) { HWY_DYNAMIC_DISPATCH(multiply_quantized_panel)(gemv); }

}  // namespace axil::kernels
#endif
