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

GemmPartition::GemmPartition(const GemmShape& shape, int64_t panel_width, int64_t rows_in_cache, int threads)
    : shape_(shape),
      panel_width_(panel_width),
      tiles_(divide_up(shape.rows, kTileRows)),
      panels_(divide_up(shape.columns, panel_width)),
      threads_own_rows_(splitting_rows_moves_less(shape)),
      row_blocks_(divide_up(tiles_, rows_in_cache / kTileRows)) {
  if (threads == 1) return;
  // Spare blocks let a thread that is ahead help the others.
  constexpr int64_t kBlocksPerThread = 4;
  const int64_t wanted = divide_up(threads * kBlocksPerThread, shape.items);
  if (threads_own_rows_) {
    // Each block of rows reads B again, so a wide B gets its spare blocks from the columns.
    if (shape.rows >= shape.columns) row_blocks_ = std::max(row_blocks_, wanted);
    row_blocks_ = std::min(round_up(row_blocks_, threads), tiles_);
    column_blocks_ = std::clamp<int64_t>(wanted / row_blocks_, 1, panels_);
  } else {
    column_blocks_ = divide_up(wanted, row_blocks_);
    if (shape.items < threads) column_blocks_ = round_up(column_blocks_, threads);
    column_blocks_ = std::min(column_blocks_, panels_);
    row_blocks_ = std::clamp(divide_up(wanted, column_blocks_) / 2, row_blocks_, tiles_);
  }
}

GemmPartition::Block GemmPartition::block(int64_t task) const {
  const int64_t i = (threads_own_rows_ ? task / column_blocks_ : task) % row_blocks_;
  const int64_t j = (threads_own_rows_ ? task : task / row_blocks_) % column_blocks_;
  const auto row_at = [&](int64_t n) { return shape_.rows * (tiles_ * n / row_blocks_) / tiles_; };
  const auto column_at = [&](int64_t n) {
    return std::min(panels_ * n / column_blocks_ * panel_width_, shape_.columns);
  };
  return {task / row_blocks_ / column_blocks_, row_at(i), row_at(i + 1) - row_at(i), column_at(j),
          column_at(j + 1) - column_at(j)};
}

}  // namespace axil::kernels
