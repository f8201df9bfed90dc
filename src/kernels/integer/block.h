// The GEMM micro-kernel for 8-bit integers. Its sums are exact, so they are the same on every CPU.
//
// Both operands are 32-bit words, each with a few neighbouring elements of the sum, so that one instruction
// multiplies two words and adds up the products. B's words are packed in panels, as floats are.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/elementwise/float32.h"
#include "kernels/integer/quantize.h"

namespace axil::kernels {

/// The value is the number of elements.
enum class Word : uint8_t {
  S16S16 = 2,  ///< int16 by int16, for any weights.
  U8S8 = 4,    ///< uint8 of A by int8 of B.
};

/// The largest magnitude of weights that this CPU multiplies exactly as U8S8, which is faster: 128 with a dot
/// product such as VNNI's, 64 where pairs are summed in 16 bits, and otherwise 0.
int byte_weight_limit();

/// A's words from its bytes q: (q ^ flip) - zero for S16S16, and q ^ flip for U8S8.
void spread_into_words(Word word, const uint8_t* quantized, int64_t count, uint8_t flip, int zero,
                       void* words);

/// What becomes of the sums: activation(sums * unit + bias + addend), unless they are kept as they are.
struct IntegerOutput {
  enum class Kind : uint8_t { Sums, Floats, Quantized };

  Kind kind;
  const int32_t* integer_bias;  ///< Part of the sums. Like the next three, null for none.
  const float* unit;
  const float* bias;
  const float* addend;
  Activation activation;
  Quantization quantization;
  void* y;
  int64_t stride;  ///< Of y and the addend.
};

/// One panel of (A - zero) B. Row i of A is pieces of `length` words, which start at a + starts[i] +
/// steps[t].
struct IntegerBlock {
  Word word;
  const void* a;
  std::span<const int64_t> starts;
  std::span<const int64_t> steps;
  int64_t length;
  int zero;
  const int32_t* b;  ///< Its last row has the sum of each column. The next panel follows.
  int64_t columns;
  int64_t first_row;  ///< Like the next, its place in the output.
  int64_t first_column;
  /// Each column has its own bytes of A, one for each step, and B is S16S16 with one element in each word.
  /// The columns must fill whole vectors.
  bool is_depthwise = false;
};

void multiply_integers(const IntegerBlock& block, const IntegerOutput& output);

}  // namespace axil::kernels
