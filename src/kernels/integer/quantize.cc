#include "kernels/integer/quantize.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/quantize.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"
#include "kernels/integer/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

HWY_FLATTEN void dequantize_array(const Quantization& quantization, const uint8_t* quantized, float* y,
                                  int64_t size) {
  const Dequantizer dequantizer(quantization);
  for_each_vector(
      size, [&](int64_t i, int64_t n) HWY_ATTR { store(dequantizer.load(quantized + i, n), y + i, n); });
}

/// Quantises `value(i, count)` for each vector of an array.
template <class Value>
HWY_INLINE void quantize_each(const Quantization& quantization, uint8_t* quantized, int64_t size,
                              Value value) {
  const Rounder rounder(quantization);
  const Vec scale = splat(quantization.scale);
  const auto code = [&](int64_t i, int64_t n)
                        HWY_ATTR { return rounder.code_of_any(hn::Div(value(i, n), scale)); };
  int64_t i = 0;
  for (; i + kPanelWidth <= size; i += kPanelWidth) {
    hn::Vec<Ints> codes[kPanelVectors];
    AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v) codes[v] = code(i + v * kLanes, kLanes);
    rounder.store(codes, quantized + i, kLanes);
  }
  for (; i < size; i += kLanes) rounder.store({code(i, size - i)}, quantized + i, size - i);
}

HWY_FLATTEN void quantize_array(const Quantization& quantization, const float* x, const float* factors,
                                uint8_t* quantized, int64_t size) {
  quantize_each(quantization, quantized, size, [&](int64_t i, int64_t n) HWY_ATTR {
    return factors != nullptr ? hn::Mul(load(x + i, n), load(factors + i, n)) : load(x + i, n);
  });
}

HWY_FLATTEN void add_arrays(const Quantization& a_quantization, const uint8_t* a,
                            const Quantization& b_quantization, const uint8_t* b,
                            const Quantization& y_quantization, uint8_t* y, int64_t size) {
  const Dequantizer first(a_quantization);
  const Dequantizer second(b_quantization);
  quantize_each(y_quantization, y, size, [&](int64_t i, int64_t n) HWY_ATTR {
    return hn::Add(first.load(a + i, n), second.load(b + i, n));
  });
}

template <int kBits>
HWY_FLATTEN void dequantize_words(const uint32_t* words, int64_t rows, const float* scales,
                                  const float* zeros, float* panel) {
  const auto mask = hn::Set(kWords, (1 << kBits) - 1);
  for (int64_t i = 0; i < kPanelWidth; i += kLanes) {
    const Vec scale = load(scales + i);
    const Vec zero = load(zeros + i);
    for (int64_t row = 0; row < rows; row += 32 / kBits) {
      auto word = hn::LoadU(kWords, words + row * kBits / 32 * kPanelWidth + i);
      AXIL_UNROLL for (int k = 0; k < 32 / kBits; ++k, word = hn::ShiftRight<kBits>(word)) {
        const Vec q = hn::ConvertTo(kFloats, hn::BitCast(kInts, hn::And(word, mask)));
        store(hn::Mul(hn::Sub(q, zero), scale), panel + (row + k) * kPanelWidth + i);
      }
    }
  }
}

void dequantize_weights(int bits, const uint32_t* words, int64_t rows, const float* scales,
                        const float* zeros, float* panel) {
  (bits == 2   ? dequantize_words<2>
   : bits == 4 ? dequantize_words<4>
               : dequantize_words<8>)(words, rows, scales, zeros, panel);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(dequantize_array);
HWY_EXPORT(quantize_array);
HWY_EXPORT(add_arrays);
HWY_EXPORT(dequantize_weights);

void dequantize(const Quantization& quantization, const uint8_t* quantized, float* y, int64_t size) {
  HWY_DYNAMIC_DISPATCH(dequantize_array)(quantization, quantized, y, size);
}

void quantize(const Quantization& quantization, const float* x, uint8_t* quantized, int64_t size,
              const float* factors) {
  HWY_DYNAMIC_DISPATCH(quantize_array)(quantization, x, factors, quantized, size);
}

void add_quantized(const Quantization& a_quantization, const uint8_t* a, const Quantization& b_quantization,
                   const uint8_t* b, const Quantization& y_quantization, uint8_t* y, int64_t size) {
  HWY_DYNAMIC_DISPATCH(add_arrays)(a_quantization, a, b_quantization, b, y_quantization, y, size);
}

void dequantize_panel(int bits, const uint32_t* words, int64_t rows, const float* scales, const float* zeros,
                      float* panel) {
  HWY_DYNAMIC_DISPATCH(dequantize_weights)(bits, words, rows, scales, zeros, panel);
}

}  // namespace axil::kernels
#endif
