#include "kernels/gemm/gemm.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/gemm/paired.h"
#include "kernels/gemm/paired_weights.h"
#include "kernels/target.h"

namespace axil::kernels {
namespace {

/// The longest slice of a sum. It decides the rounding, so it must not follow the threads or the cache.
constexpr int64_t kMaxSlice = 512;

int64_t even_share(int64_t total, int64_t most) {
  return total > most ? divide_up(total, divide_up(total, most)) : total;
}

}  // namespace

int64_t MatrixLayout::panel_stride() const {
  return is_paired ? PairedLayout{depth, columns, element}.panel_stride() : depth * panel_width();
}

int64_t MatrixLayout::size() const {
  return is_paired ? PairedLayout{depth, columns, element}.size() : depth * round_up(columns, panel_width());
}

void MatrixLayout::pack(const float* b, int64_t row_stride, int64_t column_stride, void* packed) const {
  if (is_paired) return pack_paired({depth, columns, element}, b, row_stride, column_stride, packed);
  pack_panels(b, depth, columns, row_stride, column_stride, static_cast<float*>(packed));
}

void MatrixLayout::aim(GemmBlock& block, Weights packed) const {
  block.b = packed;
  block.panel_stride = panel_stride();
  block.reach = is_paired ? (packed + PairedLayout{depth, columns, element}.reach_offset()).as() : nullptr;
}

double cycles_with_weights(double cycles, double weights) {
  constexpr double kCyclesToRead = 0.7;
  // Even while it is hidden, reading them slows the other threads. They also cost memory, and time to load.
  constexpr double kCyclesToKeep = 0.15;
  return std::max(cycles, weights * kCyclesToRead) + weights * kCyclesToKeep;
}

void for_each_block(const GemmShape& shape, int threads,
                    FunctionRef<void(const GemmPartition::Block&)> task) {
  // Even a single row has to read all of B, which takes about as long as multiplying by a whole tile.
  const double work = static_cast<double>(shape.items) *
                      static_cast<double>(std::max(shape.rows, kTileRows)) *
                      static_cast<double>(shape.columns) * static_cast<double>(shape.depth + 8);
  threads = threads_worth(cycles_for(work), threads);

  // A's share of a slice takes up to half of L2, and B streams past it.
  const int64_t row_bytes =
      std::max<int64_t>(even_share(shape.depth, kMaxSlice), 128) * int64_t{sizeof(float)};
  const GemmPartition partition(shape, panel_width(), cache_size() / 2 / row_bytes, threads);
  parallel_for(partition.tasks(), threads, [&](int64_t index) { task(partition.block(index)); });
}

GemmBlock part_of(GemmBlock whole, const GemmPartition::Block& part) {
  const auto& [item, first_row, rows, first_column, columns] = part;
  whole.rows = rows;
  whole.columns = columns;
  if (whole.a != nullptr) whole.a += first_row * whole.a_stride;
  whole.b = whole.b + first_column / panel_width() * whole.panel_stride;
  whole.c += first_row * whole.c_stride + first_column;
  if (whole.bias != nullptr) whole.bias += first_column;
  if (whole.addend != nullptr) whole.addend += first_row * whole.addend_stride + first_column;
  return whole;
}

void multiply_in_slices(const GemmBlock& block) {
  if (block.reach != nullptr) return multiply_paired(block);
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
      const Weights next = slice.b + slice.taps * slice.depth * width;
      const bool is_last = tap + slice.taps == block.taps && k + slice.depth == block.depth;
      slice.b_next = is_last ? block.b_next : next.as<void>();
      if (is_last) slice.activation = block.activation;
      multiply(slice);

      slice.b = next;
      slice.bias = nullptr;
      slice.addend = block.c;
      slice.addend_stride = block.c_stride;
    }
  }
}

}  // namespace axil::kernels
