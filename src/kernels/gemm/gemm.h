// Whole matrix products: split into blocks that fit the cache, and shared among threads.
#pragma once

#include "base/function_ref.h"
#include "kernels/gemm/block.h"
#include "kernels/gemm/partition.h"

namespace axil::kernels {

/// How a constant B is packed. Sizes are in elements.
struct MatrixLayout {
  int64_t depth;
  int64_t columns;
  DType element = DType::Float32;
  bool is_paired = false;  ///< As paired_weights.h tells. Otherwise as block.h does.

  int64_t panel_stride() const;
  int64_t size() const;
  /// From a matrix with any strides. Ordinary panels must be of float32.
  void pack(const float* b, int64_t row_stride, int64_t column_stride, void* packed) const;
  /// Makes such a matrix the B of a block.
  void aim(GemmBlock& block, Weights packed) const;
};

/// The cycles of work that also reads its weights. Those are used once in a run, so they come from memory.
double cycles_with_weights(double cycles, double weights);

/// Shares the blocks of a GemmPartition among as many of the threads as are worth it.
void for_each_block(const GemmShape& shape, int threads, FunctionRef<void(const GemmPartition::Block&)> task);

/// The part of a product that a block covers. Pointers to the rows of A are left to the caller.
GemmBlock part_of(GemmBlock whole, const GemmPartition::Block& part);

/// Like multiply(), but a long sum is taken in slices, so that A's share of each stays in the cache.
void multiply_in_slices(const GemmBlock& block);

}  // namespace axil::kernels
