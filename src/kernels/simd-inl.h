// Vectors, and the ends of arrays that do not fill one. Like every -inl.h file, this is compiled once for
// each instruction set, so it has Highway's toggling guard in place of #pragma once.
#if defined(AXIL_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_SIMD_INL_H
#undef AXIL_KERNELS_SIMD_INL_H
#else
#define AXIL_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>

#ifndef AXIL_UNROLL
#define AXIL_UNROLL _Pragma("GCC unroll 32")
// For a long lambda, which GCC would leave as a call even inside HWY_FLATTEN.
#define AXIL_INLINE __attribute__((always_inline))
// For a loop whose output may be its input, element for element. GCC would otherwise run that case
// unvectorised.
#ifdef __clang__
#define AXIL_INDEPENDENT
#else
#define AXIL_INDEPENDENT _Pragma("GCC ivdep")
#endif
#endif

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
using Vec = hn::Vec<Floats>;

inline constexpr Floats kFloats;
inline constexpr Ints kInts;
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vec splat(float x) { return hn::Set(kFloats, x); }
HWY_INLINE Vec load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vec x, float* to) { hn::StoreU(x, kFloats, to); }

/// The first `count` lanes, and zeros. No memory past them is touched.
HWY_INLINE Vec load(const float* from, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return load(from);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
#else
  float lanes[kLanes] = {};
  std::memcpy(lanes, from, count * sizeof(float));
  return load(lanes);
#endif
}

HWY_INLINE void store(Vec x, float* to, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) return store(x, to);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(x, hn::FirstN(kFloats, count), kFloats, to);
#else
  // AVX2 has a masked store too, but it is very slow on AMD's cores.
  float lanes[kLanes];
  store(x, lanes);
  int64_t done = 0;
  AXIL_UNROLL for (int64_t piece = kLanes / 2; piece > 0; piece /= 2) {
    if ((count & piece) == 0) continue;
    std::memcpy(to + done, lanes + done, piece * sizeof(float));
    done += piece;
  }
#endif
}

/// Keeps GCC from loading a vector again for each use, and from regrouping a sum of integers.
template <class V>
HWY_INLINE V in_register(V x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  asm("" : "+v"(x.raw));
#endif
  return x;
}

/// Calls `step(i, count)` for each vector of an array. `count` is a constant for all but the last.
template <class Step>
HWY_INLINE void for_each_vector(int64_t size, Step step) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) step(i, kLanes);
  if (i < size) step(i, size - i);
}

// x held to a bound that is not NaN. A NaN in x stays, which on x86 depends on the order of the operands.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
HWY_INLINE Vec at_least(Vec x, Vec bound) { return hn::Max(bound, x); }
HWY_INLINE Vec at_most(Vec x, Vec bound) { return hn::Min(bound, x); }
#else
HWY_INLINE Vec at_least(Vec x, Vec bound) { return hn::IfThenElse(hn::Lt(x, bound), bound, x); }
HWY_INLINE Vec at_most(Vec x, Vec bound) { return hn::IfThenElse(hn::Gt(x, bound), bound, x); }
#endif
HWY_INLINE Vec clamp(Vec x, Vec low, Vec high) { return at_most(at_least(x, low), high); }

// A NaN in either wins.
HWY_INLINE Vec greatest(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
HWY_INLINE Vec least(Vec a, Vec b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }

HWY_INLINE float sum_of(Vec x) { return hn::GetLane(hn::SumOfLanes(kFloats, x)); }

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
