#include "kernels/coding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/coding.cc"
#include <hwy/foreach_target.h>

#include "kernels/coding-inl.h"
#include "kernels/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

HWY_FLATTEN void decode_codes(const Coding& coding, const uint8_t* codes, float* y, int64_t size) {
  const Decoder decoder(coding);
  for_each_vector(size, [&](int64_t i, int64_t n) HWY_ATTR { store(decoder.load(codes + i, n), y + i, n); });
}

HWY_FLATTEN void encode_codes(const Coding& coding, const float* x, uint8_t* codes, int64_t size) {
  const Encoder encoder(coding);
  for_each_vector(size, [&](int64_t i, int64_t n) HWY_ATTR { encoder.store(load(x + i, n), codes + i, n); });
}

HWY_FLATTEN void sum_codes(const Coding& a_coding, const uint8_t* a, const Coding& b_coding, const uint8_t* b,
                           const Coding& y_coding, uint8_t* y, int64_t size) {
  const Decoder first(a_coding);
  const Decoder second(b_coding);
  const Encoder encoder(y_coding);
  for_each_vector(size, [&](int64_t i, int64_t n) HWY_ATTR {
    encoder.store(hn::Add(first.load(a + i, n), second.load(b + i, n)), y + i, n);
  });
}

template <int kBits>
HWY_FLATTEN void decode_words(const uint32_t* words, int64_t rows, const float* scales, const float* zeros,
                              float* panel) {
  const auto mask = hn::Set(kWords, (1 << kBits) - 1);
  for (int64_t i = 0; i < kPanelWidth; i += kLanes) {
    const Vec scale = load(scales + i);
    const Vec zero = load(zeros + i);
    for (int64_t row = 0; row < rows; row += 32 / kBits) {
      auto word = hn::LoadU(kWords, words + row * kBits / 32 * kPanelWidth + i);
      AXIL_UNROLL for (int k = 0; k < 32 / kBits; ++k, word = hn::ShiftRight<kBits>(word)) {
        const Vec code = hn::ConvertTo(kFloats, hn::BitCast(kInts, hn::And(word, mask)));
        store(hn::Mul(hn::Sub(code, zero), scale), panel + (row + k) * kPanelWidth + i);
      }
    }
  }
}

void decode_weights(int bits, const uint32_t* words, int64_t rows, const float* scales, const float* zeros,
                    float* panel) {
  (bits == 2   ? decode_words<2>
   : bits == 4 ? decode_words<4>
               : decode_words<8>)(words, rows, scales, zeros, panel);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(decode_codes);
HWY_EXPORT(encode_codes);
HWY_EXPORT(sum_codes);
HWY_EXPORT(decode_weights);

void decode(const Coding& coding, const uint8_t* codes, float* y, int64_t size) {
  HWY_DYNAMIC_DISPATCH(decode_codes)(coding, codes, y, size);
}

void encode(const Coding& coding, const float* x, uint8_t* codes, int64_t size) {
  HWY_DYNAMIC_DISPATCH(encode_codes)(coding, x, codes, size);
}

void add_codes(const Coding& a_coding, const uint8_t* a, const Coding& b_coding, const uint8_t* b,
               const Coding& y_coding, uint8_t* y, int64_t size) {
  HWY_DYNAMIC_DISPATCH(sum_codes)(a_coding, a, b_coding, b, y_coding, y, size);
}

void decode_panel(int bits, const uint32_t* words, int64_t rows, const float* scales, const float* zeros,
                  float* panel) {
  HWY_DYNAMIC_DISPATCH(decode_weights)(bits, words, rows, scales, zeros, panel);
}

}  // namespace axil::kernels
#endif
