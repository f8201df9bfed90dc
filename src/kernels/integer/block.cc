#include "kernels/integer/block.h"

#include <array>

#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/gemm/block.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/block.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"
#include "kernels/integer/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

enum class Instruction : uint8_t { HalfPairs, HalfPairsAtOnce, ByteQuads, BytePairs };

template <Instruction kInstruction>
HWY_INLINE Words add_products(Words sum, Words a, Words b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  if constexpr (kInstruction == Instruction::BytePairs) return add_halves(sum, byte_pairs(a, b));
#endif
  if constexpr (kInstruction == Instruction::HalfPairs) return add_pairs(sum, a, b);
  if constexpr (kInstruction == Instruction::HalfPairsAtOnce) return add_pairs_at_once(sum, a, b);
  return add_quads(sum, kQuadsAreSigned ? hn::Xor(a, hn::Set(kInts, ~0x7F7F7F7F)) : a, b);
}

template <Instruction kInstruction, bool kIsDepthwise, int kRows, int kVectors>
HWY_INLINE void accumulate(Words (&sums)[kRows][kVectors], const char* const (&a)[kRows], int64_t offset,
                           const int32_t* b) {
  Words weights[kVectors];
  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = in_register(hn::LoadU(kInts, b + v * kLanes));
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    int32_t word = 0;
    std::memcpy(&word, a[r] + offset, sizeof word);
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Words x = kIsDepthwise
                          ? hn::LoadU(kInts, reinterpret_cast<const int32_t*>(a[r] + offset) + v * kLanes)
                          : hn::Set(kInts, word);
      sums[r][v] = add_products<kInstruction>(sums[r][v], x, weights[v]);
    }
  }
}

/// A depthwise tile always has all its rows, and repeats the last of the block if need be.
template <Instruction kInstruction, bool kIsDepthwise, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tile(const IntegerBlock& block, int64_t row, const int32_t* start,
                                            int32_t* to, Lookahead& shared_lookahead) {
  constexpr int64_t kWord = sizeof(int32_t);
  Words sums[kRows][kVectors];
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::LoadU(kInts, start + v * kLanes);
  }
  const char* a[kRows];
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    const int64_t index = kIsDepthwise ? std::min(row + r, std::ssize(block.starts) - 1) : row + r;
    a[r] = static_cast<const char*>(block.a) + block.starts[index];
  }
  const int32_t* b = block.b;
  const int64_t length = kIsDepthwise ? 1 : block.length;
  Lookahead lookahead = shared_lookahead;
  for (int64_t offset : block.steps) {
    if (length % 2 != 0) {
      accumulate<kInstruction, kIsDepthwise>(sums, a, offset, b);
      offset += kWord;
      b += kPanelWidth;
    }
    for (int64_t left = length / 2; left > 0; --left, offset += 2 * kWord, b += 2 * kPanelWidth) {
      lookahead.advance();
      accumulate<kInstruction, kIsDepthwise>(sums, a, offset, b);
      accumulate<kInstruction, kIsDepthwise>(sums, a, offset + kWord, b + kPanelWidth);
    }
  }
  shared_lookahead = lookahead;
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::StoreU(sums[r][v], kInts, to + r * kPanelWidth + v * kLanes);
  }
}

using TileKernel = void (*)(const IntegerBlock&, int64_t, const int32_t*, int32_t*, Lookahead&);
/// By height, from 1.
using TileKernels = std::array<TileKernel, kTileRows>;

template <Instruction kInstruction, int kVectors, int... kRow>
const TileKernels& kernels_by_height(bool is_depthwise, std::integer_sequence<int, kRow...> /*rows*/) {
  static constexpr TileKernels kDense{multiply_tile<kInstruction, false, kRow + 1, kVectors>...};
  static constexpr TileKernels kDepthwise{
      multiply_tile<kInstruction, true, std::max<int>(kRow, kTileRows), kVectors>...};
  return is_depthwise ? kDepthwise : kDense;
}

template <Instruction kInstruction>
const TileKernels& kernels_with(bool is_depthwise, int64_t columns) {
  constexpr auto kRows = std::make_integer_sequence<int, kTileRows>();
  if (columns > kPanelWidth / 2) return kernels_by_height<kInstruction, kPanelVectors>(is_depthwise, kRows);
  return kernels_by_height<kInstruction, kPanelVectors / 2>(is_depthwise, kRows);
}

const TileKernels& kernels_for(const IntegerBlock& block, int64_t columns) {
  constexpr Instruction kBestHalves =
      kMayHaveQuads && HWY_ARCH_X86 && kLanes > 4 ? Instruction::HalfPairsAtOnce : Instruction::HalfPairs;
  constexpr Instruction kBestBytes = kMayHaveQuads ? Instruction::ByteQuads : Instruction::BytePairs;
  constexpr Instruction kPlainBytes = kHasBytePairs ? Instruction::BytePairs : Instruction::ByteQuads;
  if (block.word == Word::S16S16) {
    if (has_quads()) return kernels_with<kBestHalves>(block.is_depthwise, columns);
    return kernels_with<Instruction::HalfPairs>(block.is_depthwise, columns);
  }
  if (has_quads()) return kernels_with<kBestBytes>(block.is_depthwise, columns);
  return kernels_with<kPlainBytes>(block.is_depthwise, columns);
}

int get_byte_weight_limit() {
  constexpr int kLimitOfPairs = INT16_MAX / (2 * UINT8_MAX);
  if (has_quads()) return -INT8_MIN;
  return kHasBytePairs ? kLimitOfPairs : 0;
}

double get_cycles_per_product(Word word) {
  // Two multipliers. Without a dot product, four bytes take two multiplications, as two halves take one.
  const int elements = word == Word::U8S8 && has_quads() ? 4 : 2;
  return 1.0 / (2 * kLanes * elements);
}

/// Rows are shared out evenly, as a last tile of one row would take nearly as long as a full one.
class Tiling {
 public:
  explicit Tiling(int64_t rows)
      : count_(divide_up(rows, kTileRows)), least_(rows / count_), taller_(rows % count_) {}

  int64_t count() const { return count_; }
  int64_t height(int64_t tile) const { return least_ + (tile < taller_ ? 1 : 0); }

 private:
  int64_t count_;
  int64_t least_;
  int64_t taller_;
};

HWY_INLINE const int32_t* end_of_weights(const IntegerBlock& block) {
  return block.b + std::ssize(block.steps) * block.length * kPanelWidth;
}

void multiply_and_store(const IntegerBlock& block, const PanelOutput& output, int64_t first_row) {
  const TileKernels& kernels = kernels_for(block, output.columns);
  const int zero = block.word == Word::U8S8 ? block.zero + (kQuadsAreSigned ? INT8_MIN : 0) : 0;
  const int32_t* column_sums = end_of_weights(block);
  HWY_ALIGN int32_t start[kPanelWidth];
  for (int64_t i = 0; i < kPanelWidth; i += kLanes) {
    const Words excess = hn::Mul(hn::Set(kInts, zero), hn::LoadU(kInts, column_sums + i));
    hn::Store(hn::Sub(hn::Load(kInts, output.integer_bias + i), excess), kInts, start + i);
  }

  HWY_ALIGN int32_t sums[kRowsOfSums][kPanelWidth];
  const Tiling tiling(std::ssize(block.starts));
  Lookahead lookahead = Lookahead::across(column_sums + kPanelWidth, tiling.count());
  for (int64_t tile = 0, row = 0; tile < tiling.count();) {
    checkpoint();
    int64_t done = 0;
    for (; tile < tiling.count() && done + kTileRows <= kRowsOfSums; ++tile) {
      const int64_t height = tiling.height(tile);
      output.prefetch(first_row + row + done, height);
      kernels[height - 1](block, row + done, start, sums[done], lookahead);
      done += height;
    }
    output.store(sums[0], first_row + row, done);
    row += done;
  }
}

void multiply_only(const IntegerBlock& block, int64_t columns, int32_t* sums) {
  HWY_ALIGN static constexpr int32_t kZeros[kPanelWidth] = {};
  const TileKernels& kernels = kernels_for(block, columns);
  const Tiling tiling(std::ssize(block.starts));
  Lookahead lookahead = Lookahead::across(end_of_weights(block), tiling.count());
  for (int64_t tile = 0, row = 0; tile < tiling.count(); row += tiling.height(tile++))
    kernels[tiling.height(tile) - 1](block, row, kZeros, sums + row * kPanelWidth, lookahead);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(get_byte_weight_limit);
HWY_EXPORT(get_cycles_per_product);
HWY_EXPORT(multiply_and_store);
HWY_EXPORT(multiply_only);

int byte_weight_limit() { return HWY_DYNAMIC_DISPATCH(get_byte_weight_limit)(); }

double cycles_per_product(Word word) { return HWY_DYNAMIC_DISPATCH(get_cycles_per_product)(word); }

void multiply_integers(const IntegerBlock& block, const PanelOutput& output, int64_t first_row) {
  HWY_DYNAMIC_DISPATCH(multiply_and_store)(block, output, first_row);
}

void sum_products(const IntegerBlock& block, int64_t columns, int32_t* sums) {
  HWY_DYNAMIC_DISPATCH(multiply_only)(block, columns, sums);
}

}  // namespace axil::kernels
#endif
