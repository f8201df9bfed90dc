#include "kernels/integer/lines.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/lines.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// Calls `step(tag, i)` for vectors of T that cover an array and no more. The last overlaps the one before.
template <class T, class Step>
HWY_INLINE void cover(int64_t count, Step step) {
  constexpr hn::ScalableTag<T> kWhole;
  constexpr int64_t kWidth = hn::MaxLanes(kWhole);
  if (count < kWidth) {
    for (int64_t i = 0; i < count; ++i) step(hn::CappedTag<T, 1>(), i);
    return;
  }
  for (int64_t i = 0; i < count; i += kWidth) step(kWhole, std::min(i, count - kWidth));
}

template <class D>
HWY_INLINE hn::Vec<D> unsigned_bytes(D bytes, Quantization quantization, const uint8_t* from) {
  return hn::Xor(hn::LoadU(bytes, from), hn::Set(bytes, quantization.offset()));
}

template <class D>
HWY_INLINE hn::Vec<D> centered_halves(D halves, Quantization quantization, const uint8_t* from) {
  const auto bytes = unsigned_bytes(hn::Rebind<uint8_t, D>(), quantization, from);
  return hn::Sub(hn::PromoteTo(halves, bytes), hn::Set(halves, quantization.unsigned_zero()));
}

HWY_FLATTEN void spread(Word word, Quantization quantization, const uint8_t* bytes, int64_t count,
                        void* words) {
  if (word == Word::U8S8) {
    return cover<uint8_t>(count, [&](auto tag, int64_t i) HWY_ATTR {
      hn::StoreU(unsigned_bytes(tag, quantization, bytes + i), tag, static_cast<uint8_t*>(words) + i);
    });
  }
  cover<int16_t>(count, [&](auto tag, int64_t i) HWY_ATTR {
    hn::StoreU(centered_halves(tag, quantization, bytes + i), tag, static_cast<int16_t*>(words) + i);
  });
}

HWY_FLATTEN void interleave(Word word, Quantization quantization, const uint8_t* const* lines, int64_t count,
                            int32_t* words) {
  const uint8_t* const first = lines[0];
  const uint8_t* const second = lines[1];
  if (word == Word::S16S16) {
    return cover<int16_t>(count, [&](auto tag, int64_t i) HWY_ATTR {
      hn::StoreInterleaved2(centered_halves(tag, quantization, first + i),
                            centered_halves(tag, quantization, second + i), tag,
                            reinterpret_cast<int16_t*>(words + i));
    });
  }
  const uint8_t* const third = lines[2];
  const uint8_t* const fourth = lines[3];
  cover<uint8_t>(count, [&](auto tag, int64_t i) HWY_ATTR {
    const auto of = [&](const uint8_t* line) HWY_ATTR { return unsigned_bytes(tag, quantization, line + i); };
    hn::StoreInterleaved4(of(first), of(second), of(third), of(fourth), tag,
                          reinterpret_cast<uint8_t*>(words + i));
  });
}

template <class Byte>
HWY_FLATTEN void keep_larger_as(const uint8_t* bytes, int64_t count, uint8_t* largest) {
  const auto* from = reinterpret_cast<const Byte*>(bytes);
  auto* to = reinterpret_cast<Byte*>(largest);
  cover<Byte>(count, [&](auto tag, int64_t i) HWY_ATTR {
    hn::StoreU(hn::Max(hn::LoadU(tag, from + i), hn::LoadU(tag, to + i)), tag, to + i);
  });
}

void keep_larger(bool is_signed, const uint8_t* bytes, int64_t count, uint8_t* largest) {
  (is_signed ? keep_larger_as<int8_t> : keep_larger_as<uint8_t>)(bytes, count, largest);
}

template <class Byte>
HWY_FLATTEN void largest_as(ByteRuns runs, int64_t taps, int64_t tap_step, uint8_t* largest) {
  constexpr hn::ScalableTag<Byte> kTag;
  constexpr int64_t kWidth = hn::MaxLanes(kTag);
  static_assert(kWidth <= kByteSlack);
  const auto* from = reinterpret_cast<const Byte*>(runs.first);
  auto* to = reinterpret_cast<Byte*>(largest);
  for (int64_t run = 0; run < runs.count; ++run, from += runs.step, to += runs.length) {
    for (int64_t i = 0; i < runs.length; i += kWidth) {
      auto top = hn::LoadU(kTag, from + i);
      for (int64_t tap = 1; tap < taps; ++tap) top = hn::Max(top, hn::LoadU(kTag, from + i + tap * tap_step));
      hn::StoreU(top, kTag, to + i);
    }
  }
}

void largest_of_taps(bool is_signed, const ByteRuns& runs, int64_t taps, int64_t tap_step, uint8_t* largest) {
  (is_signed ? largest_as<int8_t> : largest_as<uint8_t>)(runs, taps, tap_step, largest);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(spread);
HWY_EXPORT(interleave);
HWY_EXPORT(keep_larger);
HWY_EXPORT(largest_of_taps);

void spread_into_words(Word word, const Quantization& quantization, const uint8_t* bytes, int64_t count,
                       void* words) {
  HWY_DYNAMIC_DISPATCH(spread)(word, quantization, bytes, count, words);
}

void interleave_into_words(Word word, const Quantization& quantization, const uint8_t* const* lines,
                           int64_t count, int32_t* words) {
  HWY_DYNAMIC_DISPATCH(interleave)(word, quantization, lines, count, words);
}

void keep_larger_bytes(bool is_signed, const uint8_t* bytes, int64_t count, uint8_t* largest) {
  HWY_DYNAMIC_DISPATCH(keep_larger)(is_signed, bytes, count, largest);
}

void largest_bytes(bool is_signed, const ByteRuns& runs, int64_t taps, int64_t tap_step, uint8_t* largest) {
  HWY_DYNAMIC_DISPATCH(largest_of_taps)(is_signed, runs, taps, tap_step, largest);
}

}  // namespace axil::kernels
#endif
