#pragma once

#include <cstdint>

namespace axil::kernels {

/// A stack of products [rows, depth] x [depth, columns].
struct GemmShape {
  int64_t items;
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

/// How a GEMM is cut into tasks for the threads: a grid of blocks of C, which are small enough for the cache.
/// The depth is never cut among threads, so the sums are the same bits at any thread count.
class GemmPartition {
 public:
  struct Block {
    int64_t item;
    int64_t first_row;
    int64_t rows;
    int64_t first_column;  ///< The start of a panel.
    int64_t columns;
  };

  /// `rows_in_cache` is how many rows of A may wait in L2 while B streams past.
  GemmPartition(const GemmShape& shape, int64_t panel_width, int64_t rows_in_cache, int threads);

  int64_t tasks() const { return shape_.items * row_blocks_ * column_blocks_; }
  /// Neighbouring tasks tend to run on one thread.
  Block block(int64_t task) const;

 private:
  GemmShape shape_;
  int64_t panel_width_;
  int64_t tiles_;
  int64_t panels_;
  bool threads_own_rows_;
  int64_t row_blocks_;
  int64_t column_blocks_ = 1;
};

}  // namespace axil::kernels
