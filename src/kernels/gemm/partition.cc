#include "kernels/gemm/partition.h"

#include <algorithm>

#include "base/rounding.h"
#include "kernels/gemm/block.h"

namespace axil::kernels {
namespace {

/// A thread that has its own rows reads all of B. One that has its own columns reads all of A, and trades its
/// part of C with the others in the next step.
bool splitting_rows_moves_less(const GemmShape& shape) {
  return shape.rows >= shape.columns ||
         shape.depth * shape.columns <= shape.rows * (shape.depth + shape.columns);
}

}  // namespace

GemmPartition::GemmPartition(const GemmShape& shape, int64_t panel_width, int64_t rows_in_cache, int threads,
                             int64_t row_granule)
    : shape_(shape),
      panel_width_(panel_width),
      row_granule_(row_granule),
      granules_(divide_up(shape.rows, row_granule)),
      panels_(divide_up(shape.columns, panel_width)),
      threads_own_rows_(splitting_rows_moves_less(shape)),
      grid_{divide_up(granules_, std::max<int64_t>(rows_in_cache / row_granule, 1)), 1} {
  if (threads > 1 && tasks() > 0 && panels_ > 0) grid_ = quickest_grid(grid_.row_blocks, threads);
}

double GemmPartition::duration(const Grid& grid, int threads) const {
  // Fetching a block's part of B takes about as long as this many more rows would, and its part of A as long
  // as this many more columns. Products in pairs also scale A.
  const int64_t rows_for_b = shape_.is_paired ? 16 : 3;
  const int64_t columns_for_a = shape_.is_paired ? 48 : 8;
  // Some thread is always late, and the others can take over only those blocks that it has not begun.
  constexpr double kLateness = 0.15;
  const int64_t rows = divide_up(granules_, grid.row_blocks) * row_granule_;
  const int64_t columns = divide_up(panels_, grid.column_blocks) * panel_width_;
  const int64_t rounds = divide_up(shape_.items * grid.row_blocks * grid.column_blocks, threads);
  return (static_cast<double>(rounds) + kLateness) * static_cast<double>(rows + rows_for_b) *
         static_cast<double>(columns + columns_for_a);
}

GemmPartition::Grid GemmPartition::quickest_grid(int64_t fewest_row_blocks, int threads) const {
  constexpr int64_t kRoundsTried = 4;
  const int64_t most_row_blocks =
      std::max(fewest_row_blocks, row_granule_ > 1 ? granules_ : divide_up(shape_.rows, kTileRows));
  const int64_t most_column_blocks = std::min(panels_, 2 * kRoundsTried * threads);
  Grid best{fewest_row_blocks, 1};
  double least = duration(best, threads);
  for (int64_t column_blocks = 1; column_blocks <= most_column_blocks;) {
    const int64_t strips = shape_.items * column_blocks;
    const int64_t fewest_rounds = divide_up(strips * fewest_row_blocks, threads);
    for (int64_t rounds = fewest_rounds; rounds < fewest_rounds + kRoundsTried; ++rounds) {
      const Grid grid{std::min(rounds * threads / strips, most_row_blocks), column_blocks};
      if (const double time = duration(grid, threads); time < least) {
        best = grid;
        least = time;
      }
      if (grid.row_blocks == most_row_blocks) break;
    }
    // More blocks help only if they are narrower.
    const int64_t widest = divide_up(panels_, column_blocks);
    if (widest == 1) break;
    column_blocks = divide_up(panels_, widest - 1);
  }
  return best;
}

GemmPartition::Block GemmPartition::block(int64_t task) const {
  const int64_t row_blocks = grid_.row_blocks;
  const int64_t column_blocks = grid_.column_blocks;
  const int64_t i = (threads_own_rows_ ? task / column_blocks : task) % row_blocks;
  const int64_t j = (threads_own_rows_ ? task : task / row_blocks) % column_blocks;
  const auto row_at = [&](int64_t n) {
    return std::min(granules_ * n / row_blocks * row_granule_, shape_.rows);
  };
  const auto column_at = [&](int64_t n) {
    return std::min(panels_ * n / column_blocks * panel_width_, shape_.columns);
  };
  return {task / row_blocks / column_blocks, row_at(i), row_at(i + 1) - row_at(i), column_at(j),
          column_at(j + 1) - column_at(j)};
}

}  // namespace axil::kernels
