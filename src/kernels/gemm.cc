#include "kernels/gemm.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/target.h"

namespace axil::kernels {
namespace {

/// The longest slice of a sum. It decides the rounding, so it must not follow the threads or the cache.
constexpr int64_t kMaxSlice = 512;

int64_t even_share(int64_t total, int64_t most) {
  return total > most ? divide_up(total, divide_up(total, most)) : total;
}

}  // namespace

void for_each_block(int64_t items, int64_t rows, int64_t columns, int64_t depth, int threads,
                    FunctionRef<void(int64_t, int64_t, int64_t, int64_t, int64_t)> block) {
  // Even a single row has to read all of B, which takes about as long as multiplying by a whole tile.
  const double work = static_cast<double>(items) * static_cast<double>(std::max(rows, kTileRows)) *
                      static_cast<double>(columns) * static_cast<double>(depth + 8);
  threads = threads_worth(cycles_for(work), threads);

  // A's share of a slice takes up to half of L2, and B streams past it.
  const int64_t slice_bytes = std::max<int64_t>(even_share(depth, kMaxSlice), 128) * int64_t{sizeof(float)};
  const int64_t tiles = divide_up(rows, kTileRows);
  const int64_t width = panel_width();
  const int64_t panels = divide_up(columns, width);
  int64_t row_blocks = divide_up(tiles, cache_size() / 2 / slice_bytes / kTileRows);
  int64_t column_blocks = 1;

  // A thread that has its own rows reads all of B. One that has its own columns reads all of A, and trades
  // its part of C with the others in the next step.
  constexpr int64_t kBlocksPerThread = 4;
  const int64_t wanted = threads > 1 ? divide_up(threads * kBlocksPerThread, items) : 1;
  const bool owns_rows = rows >= columns || depth * columns <= rows * (depth + columns);
  if (!owns_rows) {
    column_blocks = std::min(panels, round_up(divide_up(wanted, row_blocks), items < threads ? threads : 1));
    row_blocks = std::min(tiles, std::max(row_blocks, divide_up(wanted, column_blocks) / 2));
  } else if (threads > 1) {
    row_blocks = std::min(tiles, round_up(std::max(row_blocks, columns > rows ? 1 : wanted), threads));
    column_blocks = std::min(panels, std::max<int64_t>(wanted / row_blocks, 1));
  }

  parallel_for(items * column_blocks * row_blocks, threads, [&](int64_t index) {
    const int64_t i = (owns_rows ? index / column_blocks : index) % row_blocks;
    const int64_t j = (owns_rows ? index : index / row_blocks) % column_blocks;
    const auto row_at = [&](int64_t n) { return rows * (tiles * n / row_blocks) / tiles; };
    const auto column_at = [&](int64_t n) { return std::min(panels * n / column_blocks * width, columns); };
    block(index / row_blocks / column_blocks, row_at(i), row_at(i + 1) - row_at(i), column_at(j),
          column_at(j + 1) - column_at(j));
  });
}

GemmBlock part_of(GemmBlock whole, int64_t first_row, int64_t rows, int64_t first_column, int64_t columns) {
  whole.rows = rows;
  whole.columns = columns;
  if (whole.a != nullptr) whole.a += first_row * whole.a_stride;
  whole.b += first_column / panel_width() * whole.panel_stride;
  whole.c += first_row * whole.c_stride + first_column;
  if (whole.bias != nullptr) whole.bias += first_column;
  if (whole.addend != nullptr) whole.addend += first_row * whole.addend_stride + first_column;
  return whole;
}

void multiply_in_slices(const GemmBlock& block) {
  if (block.taps * block.depth <= kMaxSlice) return multiply(block);

  const int64_t depth = even_share(block.depth, kMaxSlice);
  const int64_t taps = even_share(block.taps, std::max<int64_t>(kMaxSlice / block.depth, 1));
  const int64_t width = panel_width();
  GemmBlock slice = block;
  slice.activation = {};
  for (int64_t tap = 0; tap < block.taps; tap += taps) {
    for (int64_t k = 0; k < block.depth; k += depth) {
      slice.taps = std::min(taps, block.taps - tap);
      slice.depth = std::min(depth, block.depth - k);
      if (block.a_pointers != nullptr) {
        slice.a_pointers = block.a_pointers + tap;
        slice.a_offset = block.a_offset + k;
      } else if (block.a_steps != nullptr) {
        slice.a_steps = block.a_steps + k;
      } else {
        slice.a = block.a + k;
      }
      slice.b_next = slice.b + slice.taps * slice.depth * width;
      if (tap + slice.taps == block.taps && k + slice.depth == block.depth)
        slice.activation = block.activation;
      multiply(slice);

      slice.b = slice.b_next;
      slice.bias = nullptr;
      slice.addend = block.c;
      slice.addend_stride = block.c_stride;
    }
  }
}

}  // namespace axil::kernels
