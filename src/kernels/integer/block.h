// The GEMM micro-kernel for 8-bit integers. Its sums are exact, so they are the same on every CPU.
//
// Both operands are 32-bit words, each with a few neighbouring elements of the sum, so that one instruction
// multiplies two words and adds up the products. B's words are packed in panels, as floats are.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/integer/output.h"

namespace axil::kernels {

/// The value is the number of elements.
enum class Word : uint8_t {
  S16S16 = 2,  ///< int16 by int16, for any weights.
  U8S8 = 4,    ///< uint8 of A by int8 of B.
};

constexpr int64_t element_size(Word word) { return int64_t{sizeof(int32_t)} / static_cast<int>(word); }

/// The largest magnitude of weights that this CPU multiplies exactly as U8S8, which is faster: 128 with a dot
/// product such as VNNI's, 64 where pairs are summed in 16 bits, and otherwise 0.
int byte_weight_limit();

/// The cycles for each multiply-add of such words, at this CPU's peak.
double cycles_per_product(Word word);

/// One panel of (A - zero) B. Row i of A is pieces of `length` words, which start `starts[i] + steps[t]`
/// bytes into `a`.
struct IntegerBlock {
  Word word;
  const void* a;
  std::span<const int64_t> starts;
  std::span<const int64_t> steps;
  int64_t length;
  int zero;          ///< Only for U8S8.
  const int32_t* b;  ///< Its last row has the sum of each column. The next panel follows.
  /// A piece is then one word for each column, and is read to the panel's whole width.
  bool is_depthwise = false;
};

/// Stores to the rows from `first_row` on.
void multiply_integers(const IntegerBlock& block, const PanelOutput& output, int64_t first_row);

/// Only A B, modulo 2^32, in rows as wide as a panel. B then has no row of sums.
void sum_products(const IntegerBlock& block, int64_t columns, int32_t* sums);

}  // namespace axil::kernels
