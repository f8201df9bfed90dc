#include "kernels/gemm/paired.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "base/error.h"
#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/elementwise/loops.h"
#include "kernels/gemm/paired_weights.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/paired.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/paired_tile-inl.h"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// One slice of a block's sum, with its own part of the epilogue.
struct Slice {
  int64_t start;
  int64_t depth;
  int64_t third;
  int64_t share_of_strip;  ///< Its depth over the number of strips, in whole cache lines.
  Weights b;               ///< Its part of the first panel.
  const void* next;        ///< The strip that will follow its last, or null.
  const float* bias;
  const float* addend;
  int64_t addend_stride;
  Activation activation;
};

/// The rows of a slice of A: first those to be paired, and then the others.
struct SortedRows {
  PairedRow* rows;
  float* elements;
  int64_t paired = 0;
};

HWY_INLINE float power_of_two(int exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

/// Calls `step(i, read)` for each vector of a third. `read(x, part)` gives that vector of one third of x.
template <class Step>
HWY_INLINE void for_each_triple(int64_t depth, int64_t third, Step step) {
  int64_t i = 0;
  for (; 2 * third + i + kLanes <= depth; i += kLanes)
    step(i, [&](const float* x, int part) HWY_ATTR { return load(x + part * third + i); });
  for (; i < third; i += kLanes) {
    step(i, [&](const float* x, int part) HWY_ATTR {
      const int64_t count = std::min(third, depth - part * third) - i;
      return load(x + part * third + i, std::max<int64_t>(count, 0));
    });
  }
}

/// Fills in the row's scale and pairs, unless it cannot be paired safely.
HWY_INLINE bool measure_row(const float* a, int64_t depth, int64_t third, const float* reach,
                            PairedRow& row) {
  Vec squares[3] = {splat(0), splat(0), splat(0)};
  Vec terms[3] = {splat(0), splat(0), splat(0)};
  Vec pairs = splat(0);
  for_each_triple(depth, third, [&](int64_t /*i*/, auto read) HWY_ATTR {
    Vec x[3];
    AXIL_UNROLL for (int part = 0; part < 3; ++part) {
      x[part] = read(a, part);
      squares[part] = hn::MulAdd(x[part], x[part], squares[part]);
      terms[part] = hn::MulAdd(hn::Abs(x[part]), read(reach, part), terms[part]);
    }
    pairs = hn::MulAdd(x[0], x[1], pairs);
  });
  const float energy = sum_of(hn::Add(hn::Add(squares[0], squares[1]), squares[2]));
  const float size_of_terms = sum_of(hn::Add(hn::Add(terms[0], terms[1]), terms[2]));

  // Rounding errors follow the row's length, the root of its energy. In a plain sum they follow the size of
  // the terms. One-hot rows fail this, as do large inputs that meet small weights, and NaN.
  constexpr float kFewestTerms = 3;
  const bool is_in_range = energy > 0x1p-80F && energy < 0x1p80F;
  if (!is_in_range || size_of_terms * size_of_terms < kFewestTerms * energy) return false;

  const int log_of_mean = (std::bit_cast<int>(energy / static_cast<float>(depth)) >> 23) - 127;
  const int exponent = ((log_of_mean + 1) >> 1) - kPairedExponent;
  row.scale = power_of_two(exponent);
  row.pairs = sum_of(hn::OddEven(hn::Neg(pairs), pairs)) * power_of_two(-2 * exponent);
  return true;
}

/// Of its first piece.
HWY_INLINE const float* start_of_row(const GemmBlock& block, int64_t index) {
  if (block.a_pointers == nullptr) return block.a + index * block.a_stride;
  return block.a_pointers[index * block.a_stride] + block.a_offset;
}

/// A slice of one row. One that spans several pieces is copied into `window`.
HWY_INLINE const float* read_row(const GemmBlock& block, const Slice& slice, int64_t index, float* window) {
  if (block.taps == 1) return start_of_row(block, index) + slice.start;
  const float* const* piece = block.a_pointers + index * block.a_stride + slice.start / block.depth;
  int64_t skipped = slice.start % block.depth;
  if (skipped + slice.depth <= block.depth) return *piece + block.a_offset + skipped;
  for (int64_t done = 0; done < slice.depth; ++piece, skipped = 0) {
    const int64_t count = std::min(block.depth - skipped, slice.depth - done);
    const float* from = *piece + block.a_offset + skipped;
    for_each_vector(count,
                    [&](int64_t i, int64_t n) HWY_ATTR { store(load(from + i, n), window + done + i); });
    done += count;
  }
  return window;
}

HWY_NOINLINE HWY_FLATTEN void sort_rows(const GemmBlock& block, const Slice& slice, SortedRows& sorted) {
  float window[PairedSlices::kMostDepth + kLanes];
  const int64_t depth = slice.depth;
  const int64_t third = slice.third;
  int64_t paired = 0;
  int64_t others = block.rows;
  for (int64_t index = 0; index < block.rows; ++index) {
    constexpr int64_t kRowsAhead = 3;
    if (block.taps == 1 && slice.start == 0 && index + kRowsAhead < block.rows)
      prefetch(start_of_row(block, index + kRowsAhead), depth);
    const float* a = read_row(block, slice, index, window);
    PairedRow row{index};
    const int64_t place = measure_row(a, depth, third, block.reach + slice.start, row) ? paired++ : --others;
    sorted.rows[place] = row;
    float* to = sorted.elements + place * kRowStride;
    const Vec factor = splat(1 / row.scale);
    for_each_triple(depth, third, [&](int64_t i, auto read) HWY_ATTR {
      AXIL_UNROLL for (int part = 0; part < 3; ++part)
          store(hn::Mul(read(a, part), factor), to + 3 * i + part * kLanes);
    });
  }
  sorted.paired = paired;
}

/// The epilogue of a tile, but for an activation that needs a pass. `scales` is null if the rows were not
/// paired.
HWY_INLINE void store_columns(const GemmBlock& block, const Slice& slice, int64_t column, int64_t columns,
                              const float* scales, const PairedRow* rows, int64_t height, const float* sums) {
  const bool clips = slice.activation.is_clip();
  const Vec low = splat(slice.activation.alpha);
  const Vec high = splat(slice.activation.beta);
  Vec scale[kStripVectors];
  Vec bias[kStripVectors];
  AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) {
    const int64_t i = v * kLanes;
    scale[v] = scales != nullptr ? load(scales + i) : splat(1);
    bias[v] = slice.bias != nullptr && i < columns ? load(slice.bias + column + i, columns - i) : splat(0);
  }
  float* const c = block.c + column;
  const float* const addend = slice.addend != nullptr ? slice.addend + column : nullptr;
  const int64_t c_stride = block.c_stride;
  const int64_t addend_stride = slice.addend_stride;
  for (int64_t r = 0; r < height; ++r, sums += kStripWidth) {
    const PairedRow row = rows[r];
    AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) {
      const int64_t i = v * kLanes;
      if (i >= columns) break;
      Vec sum = hn::MulAdd(hn::Mul(load(sums + i), splat(row.scale)), scale[v], bias[v]);
      if (addend != nullptr) sum = hn::Add(sum, load(addend + row.index * addend_stride + i, columns - i));
      store(clips ? clamp(sum, low, high) : sum, c + row.index * c_stride + i, columns - i);
    }
  }
}

HWY_NOINLINE HWY_FLATTEN void store_tile(const GemmBlock& block, const Slice& slice, int64_t column,
                                         const float* scales, const PairedRow* rows, int64_t height,
                                         const float* sums) {
  const int64_t left = block.columns - column;
  if (HWY_LIKELY(left >= kStripWidth))
    return store_columns(block, slice, column, kStripWidth, scales, rows, height, sums);
  store_columns(block, slice, column, left, scales, rows, height, sums);
}

HWY_INLINE void prefetch_rows(const float* column, int64_t stride, const PairedRow* rows, int64_t height) {
  for (int64_t r = 0; r < height; ++r) {
    AXIL_UNROLL for (int64_t i = 0; i < kStripWidth; i += kLineFloats)
        __builtin_prefetch(column + rows[r].index * stride + i);
  }
}

/// Scaling a slice of A would wait for memory. So each strip fetches its share of the next slice meanwhile.
HWY_INLINE void prefetch_next_slice(const GemmBlock& block, const Slice& slice, int64_t column,
                                    const PairedRow* rows, int64_t height) {
  if (block.taps > 1) return;
  const int64_t start = slice.start + slice.depth;
  const int64_t first = start + column / kStripWidth * slice.share_of_strip;
  const int64_t count = std::min({first + slice.share_of_strip, start + slice.depth, block.depth}) - first;
  for (int64_t r = 0; r < height && count > 0; ++r)
    prefetch(start_of_row(block, rows[r].index) + first, count);
}

/// Some of the sorted rows, shared out evenly among tiles, times one strip.
HWY_INLINE void multiply_rows(const GemmBlock& block, const Slice& slice, int64_t column, bool are_paired,
                              int64_t count, PairedTile tile, StripLookahead& lookahead) {
  if (count == 0) return;
  const int64_t tiles = divide_up(count, kTileHeight);
  const int64_t least = count / tiles;
  for (int64_t i = 0; i < tiles; ++i) {
    const int64_t height = least + (i < count % tiles ? 1 : 0);
    prefetch_rows(block.c + column, block.c_stride, tile.rows, height);
    if (slice.addend != nullptr && slice.addend != block.c)
      prefetch_rows(slice.addend + column, slice.addend_stride, tile.rows, height);
    prefetch_next_slice(block, slice, column, tile.rows, height);
    HWY_ALIGN float sums[kTileHeight * kStripWidth];
    tile_kernel(tile.b.element(), are_paired, height, 1)(tile, lookahead, sums);
    store_tile(block, slice, column, are_paired ? tile.head : nullptr, tile.rows, height, sums);
    tile.rows += height;
    tile.a += height * kRowStride;
  }
}

HWY_INLINE Weights strip_at(const GemmBlock& block, const Slice& slice, int64_t column) {
  const int64_t rows_in_strip = PairedLayout{.element = slice.b.element()}.rows_in_strip(slice.third);
  return slice.b + (column / kPanelWidth * block.panel_stride + column % kPanelWidth * rows_in_strip);
}

HWY_INLINE PairedTile tile_at(const GemmBlock& block, const Slice& slice, const SortedRows& sorted,
                              int64_t column) {
  const Weights strip = strip_at(block, slice, column);
  const int64_t head_rows = PairedLayout{.element = strip.element()}.rows_in_strip(0);
  return {sorted.rows,
          sorted.elements,
          slice.third,
          strip.as(),
          strip + head_rows * kStripWidth,
          block.panel_stride * strip.element_size()};
}

/// GEMV, for as many panels as come in whole groups. Returns the first column that is left.
HWY_INLINE int64_t multiply_single_row(const GemmBlock& block, const Slice& slice, const SortedRows& sorted) {
  constexpr int64_t kGroupWidth = kGemvPanels * kPanelWidth;
  const bool is_paired = sorted.paired == 1;
  const PairedTileKernel kernel = tile_kernel(slice.b.element(), is_paired, 1, kGemvPanels);
  const int64_t end = block.columns / kGroupWidth * kGroupWidth;
  StripLookahead none;
  for (int64_t group = 0; group < end; group += kGroupWidth) {
    for (int64_t column = group; column < group + kPanelWidth; column += kStripWidth) {
      const PairedTile tile = tile_at(block, slice, sorted, column);
      HWY_ALIGN float sums[kGemvPanels * kStripWidth];
      kernel(tile, none, sums);
      for (int64_t p = 0; p < kGemvPanels; ++p) {
        const float* scales = is_paired ? bytes_on(tile.head, p * tile.panel_stride) : nullptr;
        store_tile(block, slice, column + p * kPanelWidth, scales, tile.rows, 1, sums + p * kStripWidth);
      }
    }
  }
  if (slice.activation.needs_pass()) activate_rows(slice.activation, block.c, 1, end, block.c_stride);
  return end;
}

/// `widened` has room for one strip.
HWY_NOINLINE void multiply_slice(const GemmBlock& block, const Slice& slice, const SortedRows& sorted,
                                 float* widened) {
  const DType element = slice.b.element();
  const bool widens = is_half(element) && block.rows > kHalfTileHeight;
  const UnaryLoop widen = widens ? cast_loop(element, DType::Float32) : nullptr;
  const int64_t pace =
      divide_up(6 * kStripWidth * slice.b.element_size(), divide_up(block.rows, kTileHeight));

  const int64_t first = block.rows == 1 ? multiply_single_row(block, slice, sorted) : 0;
  for (int64_t column = first; column < block.columns; column += kStripWidth) {
    const int64_t end = std::min(column + kStripWidth, block.columns);
    const void* next = end < block.columns ? strip_at(block, slice, end).as<void>() : slice.next;
    StripLookahead lookahead{static_cast<const char*>(next), next != nullptr ? pace : 0};

    PairedTile tile = tile_at(block, slice, sorted, column);
    if (widens) {
      widen(tile.b.as<void>(), widened, 3 * slice.third * kStripWidth);
      tile.b = widened;
    }
    multiply_rows(block, slice, column, true, sorted.paired, tile, lookahead);
    tile.rows += sorted.paired;
    tile.a += sorted.paired * kRowStride;
    multiply_rows(block, slice, column, false, block.rows - sorted.paired, tile, lookahead);

    const int64_t panel = column / kPanelWidth * kPanelWidth;
    if (slice.activation.needs_pass() && (end == block.columns || end == panel + kPanelWidth))
      activate_rows(slice.activation, block.c + panel, block.rows, end - panel, block.c_stride);
  }
}

void multiply_in_pairs(const GemmBlock& block) {
  constexpr int64_t kStripSize = PairedSlices::kMostDepth * kStripWidth;
  constexpr int64_t kFloatsOfRow = sizeof(PairedRow) / sizeof(float);
  float* widened = scratch<float>(Scratch::Pairs, kStripSize + block.rows * (kRowStride + kFloatsOfRow));
  float* elements = widened + kStripSize;
  SortedRows sorted{reinterpret_cast<PairedRow*>(elements + block.rows * kRowStride), elements};

  const PairedSlices slices(block.taps * block.depth);
  const PairedLayout layout{.element = block.b.element()};
  Slice slice{.b = block.b, .bias = block.bias, .addend = block.addend, .addend_stride = block.addend_stride};
  for (int64_t i = 0; i < slices.count(); ++i) {
    checkpoint();
    const bool is_last = i + 1 == slices.count();
    slice.start = i * slices.depth;
    slice.depth = slices.depth_of(i);
    slice.third = slices.third_of(i);
    slice.share_of_strip =
        round_up(divide_up(slice.depth, divide_up(block.columns, kStripWidth)), kLineFloats);
    const Weights next = slice.b + layout.rows_in_strip(slice.third) * kPanelWidth;
    slice.next = is_last ? block.b_next : next.as<void>();
    if (is_last) slice.activation = block.activation;
    sort_rows(block, slice, sorted);
    multiply_slice(block, slice, sorted, widened);

    slice.b = next;
    slice.bias = nullptr;
    slice.addend = block.c;
    slice.addend_stride = block.c_stride;
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace axil::kernels::HWY_NAMESPACE {
void multiply_in_pairs(const GemmBlock& /*block*/) { fail("this instruction set has no products in pairs"); }
}  // namespace axil::kernels::HWY_NAMESPACE
#endif

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(multiply_in_pairs);

double time_in_pairs(int64_t depth, int64_t columns) {
  if (!has_separate_adders() || depth == 0 || columns == 0) return 1;
  const auto terms = static_cast<double>(PairedSlices(depth).depth);
  const auto width = static_cast<double>(columns);
  // Sixteen registers hold too few sums to hide how long each takes.
  const double tiles = lanes() >= 16 ? 0.71 : 0.86;
  const double storing = 12 / terms;
  const double scaling_rows = 10 / width + 90 * static_cast<double>(lanes()) / (terms * width);
  const double time = tiles + storing + scaling_rows;
  // A smaller gain is lost when threads share the columns, as each then scales all the rows.
  const double limit = lanes() >= 16 ? 0.89 : 0.94;
  return time < limit ? time : 1;
}

bool pairs_pay(int64_t depth, int64_t columns) { return time_in_pairs(depth, columns) < 1; }

void multiply_paired(const GemmBlock& block) { HWY_DYNAMIC_DISPATCH(multiply_in_pairs)(block); }

}  // namespace axil::kernels
#endif
