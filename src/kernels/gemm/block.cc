#include "kernels/gemm/block.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/elementwise/loops.h"
#include "kernels/scratch.h"
#include "kernels/transpose.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/block.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

constexpr bool kHasFreeMasks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

/// Tiles of one shape, one below the other.
struct Tiles {
  int64_t row;
  int64_t count;
  int64_t column;
  int64_t columns;
};

/// For a tile whose last vector is not full. `sums` has rows of `stride` floats.
HWY_NOINLINE HWY_FLATTEN void store_ragged(const GemmBlock& block, const Tiles& tiles, int64_t top,
                                           int64_t rows, const float* sums, int64_t stride) {
  const int64_t columns = tiles.columns;
  const bool clips = block.activation.is_clip();
  const Vec low = splat(block.activation.alpha);
  const Vec high = splat(block.activation.beta);
  const int64_t c_stride = block.c_stride;
  const int64_t addend_stride = block.addend_stride;
  float* c = block.c + top * c_stride + tiles.column;
  const float* addend = block.addend != nullptr ? block.addend + top * addend_stride + tiles.column : nullptr;
  for_each_vector(columns, [&](int64_t i, int64_t n) HWY_ATTR {
    for (int64_t row = 0; row < rows; ++row) {
      Vec sum = load(sums + row * stride + i);
      if (addend != nullptr) sum = hn::Add(sum, load(addend + row * addend_stride + i, n));
      store(clips ? clamp(sum, low, high) : sum, c + row * c_stride + i, n);
    }
  });
}

template <int kRows, int kVectors, class Function>
HWY_INLINE void for_each_sum(Vec (&sums)[kRows][kVectors], Function function) {
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) function(sums[r][v], r, v * kLanes);
  }
}

/// Calls `function(sum, element, is_masked)` for a tile of a matrix.
template <int kRows, int kVectors, class T, class Function>
HWY_INLINE void for_each_element(Vec (&sums)[kRows][kVectors], T* row, int64_t stride, Function function) {
  AXIL_UNROLL for (int r = 0; r < kRows; ++r, row += stride) {
    row = opaque(row);
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v)
        function(sums[r][v], row + v * kLanes, kHasFreeMasks && v == kVectors - 1);
  }
}

/// What a tile ends by reading or writing can arrive while it computes.
template <int kRows, int kVectors>
HWY_INLINE void prefetch_tile(const float* row, int64_t stride) {
  AXIL_UNROLL for (int r = 0; r < kRows; ++r, row += stride) {
    row = opaque(row);
    AXIL_UNROLL for (int64_t i = 0; i < kVectors * kLanes; i += kLineFloats) __builtin_prefetch(row + i);
  }
}

/// The ways in which GemmBlock can give A.
enum class Reading : uint8_t { Rows, Pointers, Steps };

template <Reading kReading, int kRows, int kVectors, class B>
HWY_INLINE void sum_tile(const GemmBlock& block, int64_t row, const B* b, Vec (&sums)[kRows][kVectors],
                         Lookahead& lookahead) {
  const auto offset_of = [steps = block.a_steps](int64_t k) {
    return kReading == Reading::Steps ? steps[k] : k;
  };

  const float* a[kRows];
  if constexpr (kReading == Reading::Pointers) {
    for (int64_t tap = 0; tap < block.taps; ++tap) {
      const float* const* entry = block.a_pointers + row * block.a_stride + tap;
      AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
        a[r] = *entry + block.a_offset;
        entry = opaque(entry + block.a_stride);
      }
      b = add_piece(sums, a, block.depth, b, block.panel_stride, lookahead, offset_of);
    }
  } else {
    a[0] = opaque(block.a + row * block.a_stride);
    AXIL_UNROLL for (int r = 1; r < kRows; ++r) a[r] = opaque(a[r - 1] + block.a_stride);
    add_piece(sums, a, block.depth, b, block.panel_stride, lookahead, offset_of);
  }
}

template <Reading kReading, class B, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tiles(const GemmBlock& block, const Tiles& tiles,
                                             Lookahead& shared_lookahead) {
  float start[kVectors * kLanes];
  AXIL_UNROLL for (int64_t i = 0; i < kVectors * kLanes; i += kLanes) {
    store(block.bias != nullptr && i < tiles.columns ? load(block.bias + tiles.column + i, tiles.columns - i)
                                                     : splat(0),
          start + i);
  }
  const B* b = block.b.as<B>() + tiles.column / kPanelWidth * block.panel_stride;
  // Where masks cost nothing, the last vector need not be full.
  const int64_t in_last_vector = tiles.columns - (kVectors - 1) * kLanes;
  const bool is_ragged = in_last_vector < (kHasFreeMasks ? 1 : kLanes);
  const auto last_lanes = hn::FirstN(kFloats, is_ragged ? 0 : in_last_vector);
  const bool has_floor = block.activation.is_clip();
  const bool has_ceiling = has_floor && block.activation.beta != HUGE_VALF;
  float* c = block.c + tiles.row * block.c_stride + tiles.column;
  const float* addend =
      block.addend != nullptr ? block.addend + tiles.row * block.addend_stride + tiles.column : nullptr;
  Lookahead lookahead = shared_lookahead;

  for (int64_t row = tiles.row, end = row + tiles.count * kRows; row < end;
       row += kRows, c += kRows * block.c_stride) {
    prefetch_tile<kRows, kVectors>(c, block.c_stride);
    if (addend != nullptr) prefetch_tile<kRows, kVectors>(addend, block.addend_stride);
    Vec sums[kRows][kVectors];
    const float* bias = opaque(+start);
    for_each_sum(sums, [&](Vec& sum, int /*r*/, int64_t i) HWY_ATTR { sum = load(bias + i); });
    sum_tile<kReading>(block, row, b, sums, lookahead);

    if (HWY_UNLIKELY(is_ragged)) {
      float spilled[kRows][kVectors * kLanes];
      for_each_sum(sums, [&](Vec& sum, int r, int64_t i) HWY_ATTR { store(sum, spilled[r] + i); });
      store_ragged(block, tiles, row, kRows, spilled[0], kVectors * kLanes);
      continue;
    }
    if (addend != nullptr) {
      for_each_element(
          sums, addend, block.addend_stride, [&](Vec& sum, const float* from, bool is_masked) HWY_ATTR {
            sum = hn::Add(sum, is_masked ? hn::MaskedLoad(last_lanes, kFloats, from) : load(from));
          });
      addend += kRows * block.addend_stride;
    }
    if (has_floor) {
      const Vec low = splat(block.activation.alpha);
      for_each_sum(sums, [&](Vec& sum, int /*r*/, int64_t /*i*/) HWY_ATTR { sum = at_least(sum, low); });
    }
    if (has_ceiling) {
      const Vec high = splat(block.activation.beta);
      for_each_sum(sums, [&](Vec& sum, int /*r*/, int64_t /*i*/) HWY_ATTR { sum = at_most(sum, high); });
    }
    for_each_element(sums, c, block.c_stride, [&](Vec& sum, float* to, bool is_masked) HWY_ATTR {
      is_masked ? hn::BlendedStore(sum, last_lanes, kFloats, to) : store(sum, to);
    });
  }
  shared_lookahead = lookahead;
}

using TileKernel = void (*)(const GemmBlock&, const Tiles&, Lookahead&);

/// By rows and then by vectors. Sixteen-bit weights have only tiles of whole panels, to keep the code small.
template <Reading kReading, class B, int... kIndex>
constexpr std::array<TileKernel, sizeof...(kIndex)> tile_kernels(
    std::integer_sequence<int, kIndex...> /*indices*/) {
  constexpr bool kIsWide = std::is_same_v<B, float>;
  return {multiply_tiles < kReading, B, kIndex / kPanelVectors + 1,
          kIsWide ? kIndex % kPanelVectors + 1 : kPanelVectors > ...};
}

/// A tile of one vector needs more rows, or the multipliers would wait for their own results.
inline constexpr int64_t kNarrowTileRows = kTileRows + 2;

/// Rows, shared out evenly among tiles, as a last tile of one row would take nearly as long as a full one.
template <Reading kReading, class B>
class Stack {
 public:
  Stack(int64_t row, int64_t rows, int64_t tallest = kTileRows)
      : row_(row), tiles_(divide_up(rows, tallest)), height_(rows / tiles_), taller_(rows % tiles_) {}

  int64_t tiles() const { return tiles_; }

  HWY_INLINE void multiply_by_panel(const GemmBlock& block, int64_t column, Lookahead& lookahead) const {
    const int64_t columns = std::min(kPanelWidth, block.columns - column);
    if (taller_ > 0) kernel(height_ + 1, columns)(block, {row_, taller_, column, columns}, lookahead);
    kernel(height_, columns)(block, {row_ + taller_ * (height_ + 1), tiles_ - taller_, column, columns},
                             lookahead);
  }

 private:
  static TileKernel kernel(int64_t height, int64_t columns) {
    static constexpr auto kKernels =
        tile_kernels<kReading, B>(std::make_integer_sequence<int, kTileRows * kPanelVectors>());
    if constexpr (std::is_same_v<B, float>) {
      if (height == kNarrowTileRows) return multiply_tiles<kReading, B, kNarrowTileRows, 1>;
      if (height > kTileRows) return multiply_tiles<kReading, B, kTileRows + 1, 1>;
    }
    return kKernels[(height - 1) * kPanelVectors + (columns - 1) / kLanes];
  }

  int64_t row_;
  int64_t tiles_;
  int64_t height_;
  int64_t taller_;
};

/// GEMV. One or two rows would leave the multipliers waiting for their own results, so they take several
/// panels at once. Returns the first column that is left.
template <Reading kReading, class B, int kRows>
int64_t multiply_gemv(const GemmBlock& block) {
  constexpr int kVectors = std::max(8 / kRows, kPanelVectors);
  Lookahead none = Lookahead::idle(block.b.as<B>());
  Tiles tile{0, 1, 0, kVectors * kLanes};
  for (; tile.column + tile.columns <= block.columns; tile.column += tile.columns) {
    multiply_tiles<kReading, B, kRows, kVectors>(block, tile, none);
  }
  return tile.column;
}

template <Reading kReading, class B = float>
void multiply_as(const GemmBlock& block) {
  const int64_t first_column = block.rows == 1   ? multiply_gemv<kReading, B, 1>(block)
                               : block.rows == 2 ? multiply_gemv<kReading, B, 2>(block)
                                                 : 0;
  const auto activate = [&](int64_t row, int64_t rows, int64_t column, int64_t columns) {
    if (!block.activation.needs_pass()) return;
    activate_rows(block.activation, block.c + row * block.c_stride + column, rows, columns, block.c_stride);
  };

  // While all of B stays in L1 or close to it, C is best finished a few rows at a time.
  constexpr int64_t kSmallB = 16 << 10;
  constexpr int64_t kFloatsOfRows = 4 << 10;
  const int64_t depth = block.taps * block.depth;
  if ((depth * block.columns <= kSmallB && block.b_next == nullptr) || block.rows <= 2) {
    Lookahead none = Lookahead::idle(block.b.as<B>());
    const int64_t tallest = std::is_same_v<B, float> && block.columns <= kLanes ? kNarrowTileRows : kTileRows;
    const int64_t most = (1 + kFloatsOfRows / tallest / (depth + block.columns)) * tallest;
    for (int64_t row = 0, rows = 0; row < block.rows; row += rows) {
      rows = block.rows - row < 2 * most ? block.rows - row : most;
      const Stack<kReading, B> stack(row, rows, tallest);
      for (int64_t column = first_column; column < block.columns; column += kPanelWidth) {
        stack.multiply_by_panel(block, column, none);
      }
      activate(row, rows, 0, block.columns);
    }
    return;
  }

  // Otherwise each panel serves all the rows, and the next one is fetched in the meantime.
  const Stack<kReading, B> stack(0, block.rows);
  for (int64_t column = 0; column < block.columns; column += kPanelWidth) {
    const B* panel = block.b.as<B>() + column / kPanelWidth * block.panel_stride;
    const void* next = column + kPanelWidth < block.columns ? panel + block.panel_stride : block.b_next;
    // A panel of half the bytes is fetched at half the pace.
    const int64_t pace = stack.tiles() * (std::is_same_v<B, float> ? 1 : 2);
    Lookahead lookahead = next != nullptr ? Lookahead::across(next, pace) : Lookahead::idle(panel);
    stack.multiply_by_panel(block, column, lookahead);
    activate(0, block.rows, column, std::min(kPanelWidth, block.columns - column));
  }
}

void multiply_floats(const GemmBlock& block) {
  if (block.a_pointers != nullptr) return multiply_as<Reading::Pointers>(block);
  return block.a_steps != nullptr ? multiply_as<Reading::Steps>(block) : multiply_as<Reading::Rows>(block);
}

/// Widens each panel once for all the rows.
void multiply_widened(const GemmBlock& block) {
  const int64_t size = block.taps * block.depth * kPanelWidth;
  float* widened = scratch<float>(Scratch::Panel, size);
  const UnaryLoop widen = cast_loop(block.b.element(), DType::Float32);
  for (int64_t column = 0; column < block.columns; column += kPanelWidth) {
    const Weights panel = block.b + column / kPanelWidth * block.panel_stride;
    widen(panel.as<void>(), widened, size);
    GemmBlock part = block;
    part.columns = std::min(kPanelWidth, block.columns - column);
    part.b = widened;
    if (column + kPanelWidth < block.columns) part.b_next = (panel + block.panel_stride).as<void>();
    part.c += column;
    if (part.bias != nullptr) part.bias += column;
    if (part.addend != nullptr) part.addend += column;
    multiply_floats(part);
  }
}

void multiply_block(const GemmBlock& block) {
  if (block.b.element() == DType::Float32) return multiply_floats(block);
  // Widening in registers takes a share of the vector units in every tile, so it is for a few tiles only.
  constexpr int64_t kMostRows = 8 * kTileRows;
  if (block.rows > kMostRows || block.a_pointers != nullptr || block.a_steps != nullptr)
    return multiply_widened(block);
  return block.b.element() == DType::Float16 ? multiply_as<Reading::Rows, Float16>(block)
                                             : multiply_as<Reading::Rows, BFloat16>(block);
}

void pack_matrix(const float* b, int64_t depth, int64_t columns, int64_t row_stride, int64_t column_stride,
                 float* packed) {
  // A few rows at a time across all the panels, so that B is read in order whichever way it lies.
  const int64_t band = column_stride == 1 ? kLineFloats : depth;
  for (int64_t top = 0; top < depth; top += band) {
    const int64_t bottom = std::min(top + band, depth);
    for (int64_t column = 0; column < columns; column += kPanelWidth) {
      const int64_t width = std::min(kPanelWidth, columns - column);
      if (row_stride == 1 && width == kPanelWidth) {
        transpose({b + top + column * column_stride, column_stride}, width, bottom - top,
                  packed + column * depth + top * kPanelWidth, kPanelWidth);
        continue;
      }
      for (int64_t k = top; k < bottom; ++k) {
        const float* from = b + k * row_stride + column * column_stride;
        float* to = packed + column * depth + k * kPanelWidth;
        if (width < kPanelWidth) {
          for (int64_t i = 0; i < kPanelWidth; ++i) to[i] = i < width ? from[i * column_stride] : 0;
        } else if (column_stride == 1) {
          AXIL_UNROLL for (int64_t i = 0; i < kPanelWidth; i += kLanes) store(load(from + i), to + i);
        } else {
          AXIL_UNROLL for (int64_t i = 0; i < kPanelWidth; ++i) to[i] = from[i * column_stride];
        }
      }
    }
  }
}

int64_t get_panel_width() { return kPanelWidth; }

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(multiply_block);
HWY_EXPORT(pack_matrix);
HWY_EXPORT(get_panel_width);

int64_t panel_width() { return HWY_DYNAMIC_DISPATCH(get_panel_width)(); }

void pack_panels(const float* b, int64_t depth, int64_t columns, int64_t row_stride, int64_t column_stride,
                 float* packed) {
  HWY_DYNAMIC_DISPATCH(pack_matrix)(b, depth, columns, row_stride, column_stride, packed);
}

void multiply(const GemmBlock& block) {
  checkpoint();
  HWY_DYNAMIC_DISPATCH(multiply_block)(block);
}

}  // namespace axil::kernels
#endif
