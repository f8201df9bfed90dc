#include "kernels/integer_block.h"

#include "kernels/gemm_block.h"

#include "base/watch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer_block.cc"
#include <hwy/foreach_target.h>

#include "kernels/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

using Words = hn::Vec<Ints>;

/// The signed element of each word that ends `above` bits below its top.
template <int kBits>
HWY_INLINE Words signed_part(Words words, int above) {
  return hn::ShiftRight<32 - kBits>(hn::ShiftLeftSame(words, above));
}

// Highway has no dot product of bytes, and its target for VNNI asks for more than Ice Lake has.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
bool has_quads() { return __builtin_cpu_supports("avx512vnni") != 0; }
HWY_INLINE Words add_quads(Words sum, Words a, Words b) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#elif HWY_TARGET == HWY_AVX2
bool has_quads() { return __builtin_cpu_supports("avxvnni") != 0; }
HWY_INLINE Words add_quads(Words sum, Words a, Words b) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  return sum;
}
#else
// Without vectors both take as long, and quads take less memory.
bool has_quads() { return HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128; }
HWY_INLINE Words add_quads(Words sum, Words a, Words b) {
  AXIL_UNROLL for (int above = 0; above < 32; above += 8) {
    sum = hn::Add(
        sum, hn::Mul(hn::And(signed_part<8>(a, above), hn::Set(kInts, UINT8_MAX)), signed_part<8>(b, above)));
  }
  return sum;
}
#endif

HWY_INLINE Words add_pairs(Words sum, Words a, Words b) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Add(sum, hn::Add(hn::Mul(signed_part<16>(a, 0), signed_part<16>(b, 0)),
                              hn::Mul(signed_part<16>(a, 16), signed_part<16>(b, 16))));
#else
  const hn::Repartition<int16_t, Ints> halves;
  Words second = hn::Zero(kInts);
  const Words first = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(halves, a), hn::BitCast(halves, b),
                                                    hn::Zero(kInts), second);
  return in_register(hn::Add(sum, hn::RearrangeToOddPlusEven(first, second)));
#endif
}

template <Word kWord, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tile(const IntegerBlock& block, int64_t row) {
  Words sums[kRows][kVectors];
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::LoadU(kInts, block.bias + v * kLanes);
  }
  const int32_t* b = block.b;
  // The next panel, which follows this one, arrives while the last tile computes.
  const int64_t ahead = block.is_last && row + kRows == std::ssize(block.starts)
                            ? std::ssize(block.steps) * block.length * kPanelWidth
                            : 0;
  for (const int64_t step : block.steps) {
    const int32_t* a[kRows];
    AXIL_UNROLL for (int r = 0; r < kRows; ++r) a[r] = block.a + block.starts[row + r];
    _Pragma("GCC unroll 2") for (int64_t k = step, end = step + block.length; k < end;
                                 ++k, b += kPanelWidth) {
      AXIL_UNROLL for (int64_t i = 0; i < kVectors * kLanes; i += kLineFloats)
          __builtin_prefetch(b + ahead + i, 0, 2);
      Words weights[kVectors];
      AXIL_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] =
          in_register(hn::LoadU(kInts, b + v * kLanes));
      AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
        const Words x = hn::Set(kInts, a[r][k]);
        AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = kWord == Word::Pair ? add_pairs(sums[r][v], x, weights[v])
                                           : add_quads(sums[r][v], x, weights[v]);
        }
      }
    }
  }
  int32_t* to = block.sums + row * kPanelWidth;
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::StoreU(sums[r][v], kInts, to + r * kPanelWidth + v * kLanes);
  }
}

template <Word kWord, int kVectors>
void multiply_rows(const IntegerBlock& block) {
  int64_t row = 0;
  const int64_t rows = std::ssize(block.starts);
  for (; row + kTileRows <= rows; row += kTileRows) multiply_tile<kWord, kTileRows, kVectors>(block, row);
  for (; row + 4 <= rows; row += 4) multiply_tile<kWord, 4, kVectors>(block, row);
  for (; row + 2 <= rows; row += 2) multiply_tile<kWord, 2, kVectors>(block, row);
  if (row < rows) multiply_tile<kWord, 1, kVectors>(block, row);
}

void multiply_words(const IntegerBlock& block) {
  const bool half = block.columns <= kPanelWidth / 2;
  if (block.word == Word::Pair) {
    (half ? multiply_rows<Word::Pair, kPanelVectors / 2> : multiply_rows<Word::Pair, kPanelVectors>)(block);
  } else {
    (half ? multiply_rows<Word::Quad, kPanelVectors / 2> : multiply_rows<Word::Quad, kPanelVectors>)(block);
  }
}

void spread(Word word, const uint8_t* codes, int64_t count, uint8_t flip, int zero, void* words) {
  int64_t i = 0;
  if (word == Word::Quad) {
    const hn::ScalableTag<uint8_t> bytes;
    auto* to = static_cast<uint8_t*>(words);
    for (; i + static_cast<int64_t>(hn::Lanes(bytes)) <= count; i += hn::Lanes(bytes)) {
      hn::StoreU(hn::Xor(hn::LoadU(bytes, codes + i), hn::Set(bytes, flip)), bytes, to + i);
    }
    for (; i < count; ++i) to[i] = codes[i] ^ flip;
    return;
  }
  const hn::ScalableTag<int16_t> halves;
  auto* to = static_cast<int16_t*>(words);
  for (; i + static_cast<int64_t>(hn::Lanes(halves)) <= count; i += hn::Lanes(halves)) {
    const auto wide = hn::PromoteTo(halves, hn::LoadU(hn::Rebind<uint8_t, decltype(halves)>(), codes + i));
    hn::StoreU(hn::Sub(hn::Xor(wide, hn::Set(halves, flip)), hn::Set(halves, zero)), halves, to + i);
  }
  for (; i < count; ++i) to[i] = static_cast<int16_t>((codes[i] ^ flip) - zero);
}

HWY_FLATTEN void rescale_panel(const Rescaling& shared) {
  const Rescaling job = shared;  // a copy, which the stores cannot alias
  const Vec low = splat(job.activation.alpha);
  const Vec high = splat(job.activation.beta);
  for_each_vector(job.columns, [&](int64_t i, int64_t n) HWY_ATTR {
    const Vec unit = job.unit != nullptr ? load(job.unit + i, n) : splat(1);
    const Vec bias = job.bias != nullptr ? load(job.bias + i, n) : splat(0);
    for (int64_t row = 0; row < job.rows; ++row) {
      // Not fused, as some CPUs could not.
      Vec y = hn::Add(
          hn::Mul(hn::ConvertTo(kFloats, hn::LoadU(kInts, job.sums + row * kPanelWidth + i)), unit), bias);
      if (job.addend != nullptr) y = hn::Add(y, load(job.addend + row * job.addend_stride + i, n));
      store(job.activation.is_clip() ? clamp(y, low, high) : y, job.y + row * job.y_stride + i, n);
    }
  });
  if (job.activation.needs_pass()) activate_rows(job.activation, job.y, job.rows, job.columns, job.y_stride);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(has_quads);
HWY_EXPORT(spread);
HWY_EXPORT(multiply_words);
HWY_EXPORT(rescale_panel);

bool prefers_quads() { return HWY_DYNAMIC_DISPATCH(has_quads)(); }

void spread_codes(Word word, const uint8_t* codes, int64_t count, uint8_t flip, int zero, void* words) {
  HWY_DYNAMIC_DISPATCH(spread)(word, codes, count, flip, zero, words);
}

void multiply_integers(const IntegerBlock& block) {
  checkpoint();
  HWY_DYNAMIC_DISPATCH(multiply_words)(block);
}

void rescale(const Rescaling& job) { HWY_DYNAMIC_DISPATCH(rescale_panel)(job); }

}  // namespace axil::kernels
#endif
