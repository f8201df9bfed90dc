// Between floats and the 8-bit codes of quantised models. The results are the same on every CPU.
#pragma once

#include <cstdint>

namespace axil::kernels {

/// A code stands for (code - zero) * scale.
struct Coding {
  bool is_signed;
  float scale = 1;
  int zero = 0;

  /// Flipping the top bit turns a signed code into an unsigned one that is this much larger.
  int offset() const { return is_signed ? 128 : 0; }
};

void decode(const Coding& coding, const uint8_t* codes, float* y, int64_t size);

/// Rounds to nearest even, and saturates. NaN becomes 0.
void encode(const Coding& coding, const float* x, uint8_t* codes, int64_t size);

/// The same as decoding both, adding and encoding.
void add_codes(const Coding& a_coding, const uint8_t* a, const Coding& b_coding, const uint8_t* b,
               const Coding& y_coding, uint8_t* y, int64_t size);

/// Rows of one panel of weights, from 32-bit words that each hold a column's codes of `bits` bits for several
/// rows, the first in the low bits. Scales and zeros have one element for each column.
void decode_panel(int bits, const uint32_t* words, int64_t rows, const float* scales, const float* zeros,
                  float* panel);

}  // namespace axil::kernels
