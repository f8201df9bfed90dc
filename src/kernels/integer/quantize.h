// Between floats and the 8-bit integers of quantised models. The results are the same on every CPU.
#pragma once

#include <cstdint>

namespace axil::kernels {

/// An integer q stands for (q - zero) * scale.
struct Quantization {
  bool is_signed;
  float scale = 1;
  int zero = 0;

  /// Flipping the top bit turns a signed integer into an unsigned one that is this much larger.
  int offset() const { return is_signed ? 128 : 0; }
  int unsigned_zero() const { return zero + offset(); }
};

void dequantize(const Quantization& quantization, const uint8_t* quantized, float* y, int64_t size);

/// Rounds to nearest even, and saturates. NaN becomes 0. With `factors`, each x is multiplied by its own
/// first.
void quantize(const Quantization& quantization, const float* x, uint8_t* quantized, int64_t size,
              const float* factors = nullptr);

/// The same as decoding both, adding and encoding.
void add_quantized(const Quantization& a_quantization, const uint8_t* a, const Quantization& b_quantization,
                   const uint8_t* b, const Quantization& y_quantization, uint8_t* y, int64_t size);

/// Rows of one panel of weights, from 32-bit words that each hold a column's weights of `bits` bits for
/// several rows, the first in the low bits. Scales and zeros have one element for each column.
void dequantize_panel(int bits, const uint32_t* words, int64_t rows, const float* scales, const float* zeros,
                      float* panel);

}  // namespace axil::kernels
