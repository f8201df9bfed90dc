// Sums of products of the bytes or halves within each 32-bit word.
#if defined(AXIL_KERNELS_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_DOT_INL_H
#undef AXIL_KERNELS_DOT_INL_H
#else
#define AXIL_KERNELS_DOT_INL_H
#endif

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

#include "kernels/simd-inl.h"
#include "kernels/target.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

using Words = hn::Vec<Ints>;

/// The signed element of each word that ends `above` bits below its top.
template <int kBits>
HWY_INLINE Words signed_part(Words words, int above) {
  return hn::ShiftRight<32 - kBits>(hn::ShiftLeftSame(words, above));
}

/// add_quads() multiplies uint8 by int8, but on NEON int8 by int8.
inline constexpr bool kQuadsAreSigned = HWY_TARGET == HWY_NEON;
/// Whether any CPU that gets this target has add_quads() as one instruction, or nothing better.
inline constexpr bool kMayHaveQuads = HWY_TARGET != HWY_SSE4;
inline constexpr bool kHasBytePairs = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4;

// Highway has no dot product of bytes, and its target for VNNI asks for more than Ice Lake has.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
inline bool has_quads() { return __builtin_cpu_supports("avx512vnni") != 0; }
HWY_INLINE Words add_quads(Words sum, Words a, Words b) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#elif HWY_TARGET == HWY_AVX2
inline bool has_quads() { return __builtin_cpu_supports("avxvnni") != 0 && allows_avx_vnni(); }
HWY_INLINE Words add_quads(Words sum, Words a, Words b) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  return sum;
}
#elif HWY_TARGET == HWY_NEON
inline bool has_quads() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0; }
HWY_INLINE Words add_quads(Words sum, Words a, Words b) {
  asm(".arch armv8.2-a+crypto+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
      : "+w"(sum.raw)
      : "w"(a.raw), "w"(b.raw));
  return sum;
}
#else
// Without vectors both take as long, and U8S8 takes less memory.
inline bool has_quads() { return HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128; }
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
  const Words products = hn::RearrangeToOddPlusEven(first, second);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // In place, where GCC would add into another register and then move the sum back.
  asm("vpaddd %1, %0, %0" : "+v"(sum.raw) : "v"(products.raw));
  return sum;
#else
  return in_register(hn::Add(sum, products));
#endif
#endif
}

/// The same in one instruction, on an x86 CPU that has_quads().
HWY_INLINE Words add_pairs_at_once(Words sum, Words a, Words b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
#elif HWY_TARGET == HWY_AVX2
  asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  return sum;
#else
  return add_pairs(sum, a, b);
#endif
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
// Two sums of 16 bits in each word, which saturate.
#if HWY_TARGET <= HWY_AVX3
HWY_INLINE Words byte_pairs(Words u8, Words s8) { return {_mm512_maddubs_epi16(u8.raw, s8.raw)}; }
#elif HWY_TARGET == HWY_AVX2
HWY_INLINE Words byte_pairs(Words u8, Words s8) { return {_mm256_maddubs_epi16(u8.raw, s8.raw)}; }
#else
HWY_INLINE Words byte_pairs(Words u8, Words s8) { return {_mm_maddubs_epi16(u8.raw, s8.raw)}; }
#endif

HWY_INLINE Words add_halves(Words sum, Words halves) {
  return add_pairs(sum, halves, hn::Set(kInts, 0x10001));
}
#endif

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
