#pragma once

#include <cstdint>

namespace axil::kernels {

/// A stack of products [rows, depth] x [depth, columns].
struct GemmShape {
  int64_t items;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  bool is_paired = false;  ///< See paired.h.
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

  /// `rows_in_cache` is how many rows of A may wait in L2 while B streams past. Each block starts at a
  /// multiple of `row_granule`.
  GemmPartition(const GemmShape& shape, int64_t panel_width, int64_t rows_in_cache, int threads,
                int64_t row_granule = 1);

  int64_t tasks() const { return shape_.items * grid_.row_blocks * grid_.column_blocks; }
  /// Neighbouring tasks tend to run on one thread.
  Block block(int64_t task) const;

 private:
  struct Grid {
    int64_t row_blocks;
    int64_t column_blocks;
  };

  /// Until the last thread ends, in multiply-adds for each step along the depth.
  double duration(const Grid& grid, int threads) const;
  /// Among the grids whose blocks come close to a multiple of the threads.
  Grid quickest_grid(int64_t fewest_row_blocks, int threads) const;

  GemmShape shape_;
  int64_t panel_width_;
  int64_t row_granule_;
  int64_t granules_;
  int64_t panels_;
  bool threads_own_rows_;
  Grid grid_;
};

}  // namespace axil::kernels
