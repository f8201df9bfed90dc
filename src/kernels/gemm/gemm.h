// Whole matrix products: split into blocks that fit the cache, and shared among threads.
#pragma once

#include "base/function_ref.h"
#include "kernels/gemm/block.h"
#include "kernels/gemm/partition.h"

namespace axil::kernels {

/// Shares the blocks of a GemmPartition among as many of the threads as are worth it.
void for_each_block(const GemmShape& shape, int threads, FunctionRef<void(const GemmPartition::Block&)> task);

/// The part of a product that a block covers. Pointers to the rows of A are left to the caller.
GemmBlock part_of(GemmBlock whole, const GemmPartition::Block& part);

/// Like multiply(), but a long sum is taken in slices, so that A's share of each stays in the cache.
void multiply_in_slices(const GemmBlock& block);

}  // namespace axil::kernels
