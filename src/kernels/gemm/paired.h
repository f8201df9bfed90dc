// Products above the multiply-add peak, by Winograd's inner product. Two terms take one multiplication:
//
//   a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// The last two products belong to A's row and to B's column alone, so each is summed once. Where a CPU has
// adders beside its multipliers the two additions are free, and two of every three terms are paired.
//
// Adding a to b loses the digits of the smaller. So rows and columns are first scaled to one size, by powers
// of two, and a row whose sum would still be swamped is multiplied in the usual way.
#pragma once

#include "kernels/gemm/block.h"

namespace axil::kernels {

/// With fewer rows a product waits for its weights, which ordinary panels deliver a little faster.
inline constexpr int64_t kFewestPairedRows = 8;

/// Whether products with such a constant B should be quicker in pairs on this CPU.
bool pairs_pay(int64_t depth, int64_t columns);
/// The share of the usual time that they take, or 1 if they do not pay.
double time_in_pairs(int64_t depth, int64_t columns);

/// C = activation(bias + A B + addend) on one thread, for a block with a `reach` and no `a_steps`. B is laid
/// out as paired_weights.h tells.
void multiply_paired(const GemmBlock& block);

}  // namespace axil::kernels
