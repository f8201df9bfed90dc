#include "kernels/integer/block_weights.h"

#include <bit>
#include <cmath>

#include "base/watch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/block_weights.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise/half-inl.h"
#include "kernels/gemm/panel-inl.h"
#include "kernels/integer/dot-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

// Narrow panels share out evenly among threads, and tall tiles unpack each weight seldom.
constexpr int kBlockVectors = 2;
constexpr int64_t kBlockWidth = kBlockVectors * kLanes;
constexpr int kBlockRows = kTileRows * kPanelVectors / kBlockVectors;

// The ways to add up four products of a weight and an element of A. With kIsSigned, 8-bit weights come less
// 128.

struct Quads {
  static constexpr bool kIsSigned = kQuadsAreSigned;

  static HWY_INLINE Words add(Words sum, Words weights, Words a) { return add_quads(sum, weights, a); }
  static HWY_INLINE Words total(Words sum) { return sum; }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
/// A group's products with 4-bit weights fit 16 bits: 16 * 15 * 127.
struct NibblePairs {
  static constexpr bool kIsSigned = false;

  static HWY_INLINE Words add(Words sum, Words weights, Words a) {
    const hn::Repartition<int16_t, Ints> halves;
    const auto more = hn::BitCast(halves, byte_pairs(weights, a));
    return in_register(hn::BitCast(kInts, hn::Add(hn::BitCast(halves, sum), more)));
  }
  static HWY_INLINE Words total(Words sum) { return add_halves(hn::Zero(kInts), sum); }
};

/// With the weights' signs moved to A, no pair saturates: 2 * 128 * 127.
struct BytePairs {
  static constexpr bool kIsSigned = true;

  static HWY_INLINE Words add(Words sum, Words weights, Words a) {
    const hn::Repartition<int8_t, Ints> bytes;
    const auto w = hn::BitCast(bytes, weights);
    const auto x = hn::BitCast(bytes, a);
    const auto signed_x = hn::IfThenElse(hn::Lt(w, hn::Zero(bytes)), hn::Neg(x), x);
    return add_halves(sum, byte_pairs(hn::BitCast(kInts, hn::Abs(w)), hn::BitCast(kInts, signed_x)));
  }
  static HWY_INLINE Words total(Words sum) { return sum; }
};

template <int kBits>
using BaselineDot = std::conditional_t<kBits == 4, NibblePairs, BytePairs>;

#elif HWY_TARGET == HWY_NEON
/// No pair overflows 16 bits: 2 * 128 * 127.
struct SignedPairs {
  static constexpr bool kIsSigned = true;

  static HWY_INLINE Words add(Words sum, Words weights, Words a) {
    const int8x16_t w = vreinterpretq_s8_s32(weights.raw);
    const int8x16_t x = vreinterpretq_s8_s32(a.raw);
    const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(x)), vmull_high_s8(w, x));
    return Words(vpadalq_s16(sum.raw, pairs));
  }
  static HWY_INLINE Words total(Words sum) { return sum; }
};

template <int kBits>
using BaselineDot = SignedPairs;

#else
template <int kBits>
using BaselineDot = Quads;
#endif

/// How much less than its code a weight is when it is multiplied.
template <class Dot, int kBits>
constexpr float kExcess = Dot::kIsSigned && kBits == 8 ? 128 : 0;

float excess_of(const BlockFormat& format) {
  if (format.bits != 8) return 0;
  if (has_quads()) return kExcess<Quads, 8>;
  return kExcess<BaselineDot<8>, 8>;
}

HWY_FLATTEN void round_groups(const BlockFormat& format, const float* x, int64_t rows, int64_t depth,
                              int64_t groups, RoundedGroup* tile) {
  constexpr float kLeastMagnitude = 1e-35F;  // as in ops::PackedMatMul
  const hn::Rebind<int8_t, Floats> bytes;
  const float zero = format.has_zeros ? 1 : static_cast<float>(1 << (format.bits - 1)) - excess_of(format);
  const int64_t size = format.group;
  for (int64_t row = 0; row < rows; ++row, x += depth) {
    for (int64_t group = 0; group < groups; ++group) {
      const int64_t start = group * size;
      const auto elements = [&](int64_t i) HWY_ATTR {
        return start + i < depth ? load(x + start + i, depth - start - i) : splat(0);
      };
      // As integers, magnitudes keep their order and NaN is the largest.
      Words tops = hn::BitCast(kInts, splat(kLeastMagnitude));
      for (int64_t i = 0; i < size; i += kLanes)
        tops = hn::Max(tops, hn::BitCast(kInts, hn::Abs(elements(i))));
      const auto top = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(kInts, tops)));

      RoundedGroup& rounded = tile[group * rows + row];
      Words sums = hn::Zero(kInts);
      for (int64_t i = 0; i < size; i += kLanes) {
        const Words codes = hn::NearestInt(hn::Mul(elements(i), splat(INT8_MAX / top)));
        hn::StoreU(hn::DemoteTo(bytes, codes), bytes, rounded.codes + i);
        sums = hn::Add(sums, codes);
      }
      rounded.scale = std::isfinite(top) ? top / INT8_MAX : NAN;
      rounded.offset = -zero * sum_of(hn::ConvertTo(kFloats, sums)) * rounded.scale;
    }
  }
}

HWY_INLINE Vec load_parameters(DType type, const std::byte* from, int64_t index) {
  if (type == DType::Float32) return load(reinterpret_cast<const float*>(from) + index);
  const uint16_t* halves = reinterpret_cast<const uint16_t*>(from) + index;
  return type == DType::BFloat16 ? load_bfloat16(halves) : load_float16(halves);
}

/// Some rows of one tile, and one panel.
struct BlockTile {
  const RoundedGroup* a;
  int64_t a_stride;  ///< The rows of the whole tile.
  const std::byte* panel;
  int64_t header_bytes;
  float* totals;  ///< [rows, kBlockWidth], to add to.
  const std::byte* ahead;
  int64_t ahead_step;  ///< For each row of words.
};

template <class Dot, int kBits, int kRows>
HWY_INLINE void add_words(Words (&sums)[kRows][kBlockVectors], const int32_t* words, const RoundedGroup* a,
                          int64_t k) {
  AXIL_UNROLL for (int half = 0; half < 8 / kBits; ++half) {
    Words weights[kBlockVectors];
    AXIL_UNROLL for (int v = 0; v < kBlockVectors; ++v) {
      Words codes = hn::LoadU(kInts, words + v * kLanes);
      if constexpr (kBits == 4)
        codes = hn::And(half == 0 ? codes : hn::ShiftRight<4>(codes), hn::Set(kInts, 0x0F0F0F0F));
      if constexpr (kExcess<Dot, kBits> != 0) codes = hn::Xor(codes, hn::Set(kInts, ~0x7F7F7F7F));
      weights[v] = in_register(codes);
    }
    AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
      int32_t word = 0;
      std::memcpy(&word, a[r].codes + k + half * sizeof word, sizeof word);
      const Words x = hn::Set(kInts, word);
      AXIL_UNROLL for (int v = 0; v < kBlockVectors; ++v) sums[r][v] = Dot::add(sums[r][v], weights[v], x);
    }
  }
}

template <class Dot, int kBits, int kRows>
HWY_NOINLINE HWY_FLATTEN void multiply_block_tile(const BlockProduct& product, const BlockTile& tile) {
  const BlockFormat format = product.format;
  const RoundedGroup* a = tile.a;
  const std::byte* next = tile.panel;
  const std::byte* ahead = tile.ahead;
  const int64_t ahead_step = tile.ahead_step;
  for (int64_t block = 0; block < product.blocks; ++block) {
    const std::byte* header = next;
    const auto* words = reinterpret_cast<const int32_t*>(header + tile.header_bytes);
    for (int64_t done = 0; done < format.block; done += format.group, a += tile.a_stride) {
      Words sums[kRows][kBlockVectors];
      AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
        AXIL_UNROLL for (Words& sum : sums[r]) sum = hn::Zero(kInts);
      }
      _Pragma("GCC unroll 1") for (int64_t k = 0; k < format.group; k += 32 / kBits, words += kBlockWidth) {
        AXIL_UNROLL for (int64_t i = 0; i <= kBlockWidth; i += kLineFloats)
            __builtin_prefetch(ahead + i * sizeof(float));
        ahead += ahead_step;
        add_words<Dot, kBits>(sums, words, a, k);
      }

      float* totals = opaque(tile.totals);
      const auto add_to_totals = [&](auto offset_of) HWY_ATTR AXIL_INLINE {
        AXIL_UNROLL for (int v = 0; v < kBlockVectors; ++v) {
          const Vec scales = load_parameters(format.scale_type, header, v * kLanes);
          const auto offset_for = offset_of(v);
          const RoundedGroup* rows = opaque(a);
          AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
            const Vec dot = hn::ConvertTo(kFloats, Dot::total(sums[r][v]));
            const Vec term = hn::MulAdd(dot, splat(rows[r].scale), offset_for(splat(rows[r].offset)));
            float* total = totals + r * kBlockWidth + v * kLanes;
            store(hn::MulAdd(term, scales, load(total)), total);
          }
        }
      };
      if (format.has_zeros) {
        add_to_totals([&](int v) HWY_ATTR {
          const Vec codes = load_parameters(format.scale_type, header, kBlockWidth + v * kLanes);
          const Vec zeros = hn::Sub(codes, splat(kExcess<Dot, kBits>));
          return [zeros](Vec offset) HWY_ATTR { return hn::Mul(zeros, offset); };
        });
      } else {
        add_to_totals([](int /*v*/) HWY_ATTR { return [](Vec offset) HWY_ATTR { return offset; }; });
      }
    }
    next = reinterpret_cast<const std::byte*>(words);
  }
}

template <class Dot, int kBits>
void multiply_rows(const BlockProduct& product, BlockTile tile) {
  for (int64_t left = tile.a_stride, rows = 0; left > 0; left -= rows) {
    rows = left == kBlockRows ? kBlockRows : left >= 4 ? 4 : left >= 2 ? 2 : 1;
    switch (rows) {
      case 1: multiply_block_tile<Dot, kBits, 1>(product, tile); break;
      case 2: multiply_block_tile<Dot, kBits, 2>(product, tile); break;
      case 4: multiply_block_tile<Dot, kBits, 4>(product, tile); break;
      default: multiply_block_tile<Dot, kBits, kBlockRows>(product, tile);
    }
    tile.a += rows;
    tile.totals += rows * kBlockWidth;
  }
}

auto rows_kernel(int bits) {
  if constexpr (kMayHaveQuads) {
    if (has_quads()) return bits == 4 ? multiply_rows<Quads, 4> : multiply_rows<Quads, 8>;
  }
  return bits == 4 ? multiply_rows<BaselineDot<4>, 4> : multiply_rows<BaselineDot<8>, 8>;
}

HWY_INLINE void start_totals(const BlockProduct& product, int64_t column, int64_t rows, float* totals) {
  for (int64_t i = 0; i < kBlockWidth; i += kLanes) {
    const int64_t count = product.columns - column - i;
    const Vec bias = product.bias != nullptr && count > 0 ? load(product.bias + column + i, count) : splat(0);
    for (int64_t r = 0; r < rows; ++r) store(bias, totals + r * kBlockWidth + i);
  }
}

HWY_INLINE void store_totals(const BlockProduct& product, int64_t row, int64_t column, int64_t rows,
                             const float* totals) {
  for_each_vector(std::min(kBlockWidth, product.columns - column), [&](int64_t i, int64_t n) HWY_ATTR {
    for (int64_t r = 0; r < rows; ++r) {
      const int64_t at = (row + r) * product.stride + column + i;
      Vec total = load(totals + r * kBlockWidth + i);
      if (product.addend != nullptr) total = hn::Add(total, load(product.addend + at, n));
      store(total, product.c + at, n);
    }
  });
}

void multiply_block_panels(const BlockProduct& product) {
  const auto multiply_tile_rows = rows_kernel(product.format.bits);
  const int64_t groups = product.blocks * product.format.block / product.format.group;
  const int64_t panel_bytes = product.blocks * product.format.block_bytes();
  const int64_t word_rows = product.blocks * product.format.block * product.format.bits / 32;
  const int64_t tiles = divide_up(product.rows, kBlockRows);
  // One tile fetches well ahead of itself, so memory stays busy between tasks. Several share the fetching of
  // the next panel.
  constexpr int64_t kStreamLead = 16 << 10;
  const int64_t ahead_step = divide_up(panel_bytes, word_rows * tiles);

  HWY_ALIGN float totals[kBlockRows * kBlockWidth];
  BlockTile tile{.panel = product.b,
                 .header_bytes = product.format.header_bytes(),
                 .totals = totals,
                 .ahead_step = ahead_step};
  for (int64_t column = 0; column < product.columns; column += kBlockWidth, tile.panel += panel_bytes) {
    tile.ahead = tile.panel + (tiles == 1 ? kStreamLead : panel_bytes);
    for (int64_t row = 0; row < product.rows; row += kBlockRows, tile.ahead += ahead_step * word_rows) {
      tile.a = product.a + row * groups;
      tile.a_stride = std::min<int64_t>(kBlockRows, product.rows - row);
      start_totals(product, column, tile.a_stride, totals);
      multiply_tile_rows(product, tile);
      store_totals(product, row, column, tile.a_stride, totals);
    }
  }
  if (product.activation.kind != Activation::Kind::None)
    activate_rows(product.activation, product.c, product.rows, product.columns, product.stride);
}

int64_t get_block_width() { return kBlockWidth; }
int64_t get_block_rows() { return kBlockRows; }

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {
namespace {

/// Eight nibbles in order become the first four in the low halves of the bytes, and the rest in the high.
uint32_t interleave_nibbles(uint32_t word) {
  const auto swap_bits = [&](uint32_t mask, int distance) {
    const uint32_t differences = (word ^ word >> distance) & mask;
    word ^= differences | differences << distance;
  };
  swap_bits(0x0000FF00, 8);
  swap_bits(0x00F000F0, 4);
  return word;
}

}  // namespace

HWY_EXPORT(round_groups);
HWY_EXPORT(multiply_block_panels);
HWY_EXPORT(get_block_width);
HWY_EXPORT(get_block_rows);

int64_t block_panel_width() { return HWY_DYNAMIC_DISPATCH(get_block_width)(); }

int64_t block_tile_rows() { return HWY_DYNAMIC_DISPATCH(get_block_rows)(); }

int64_t BlockFormat::header_bytes() const {
  return block_panel_width() * (scale_type == DType::Float32 ? 4 : 2) * (has_zeros ? 2 : 1);
}

int64_t BlockFormat::block_bytes() const { return header_bytes() + block_panel_width() * block * bits / 8; }

void pack_block_panel(const BlockFormat& format, int64_t columns, int64_t blocks, const uint8_t* codes,
                      const std::byte* scales, const std::byte* zeros, std::byte* panel) {
  const int64_t width = block_panel_width();
  const int64_t size = format.scale_type == DType::Float32 ? 4 : 2;
  const int64_t words = format.block * format.bits / 32;
  const int64_t header_bytes = format.header_bytes();
  const int64_t block_bytes = format.block_bytes();
  if (columns < width) std::fill_n(panel, blocks * block_bytes, std::byte{0});
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t block = 0; block < blocks; ++block) {
      std::byte* header = panel + block * block_bytes;
      const int64_t index = column * blocks + block;
      std::memcpy(header + column * size, scales + index * size, size);
      if (format.has_zeros) std::memcpy(header + (width + column) * size, zeros + index * size, size);
      for (int64_t i = 0; i < words; ++i) {
        uint32_t word = 0;
        std::memcpy(&word, codes + (index * words + i) * sizeof word, sizeof word);
        if (format.bits == 4) word = interleave_nibbles(word);
        std::memcpy(header + header_bytes + (i * width + column) * sizeof word, &word, sizeof word);
      }
    }
  }
}

void round_tile(const BlockFormat& format, const float* x, int64_t rows, int64_t depth, int64_t groups,
                RoundedGroup* tile) {
  HWY_DYNAMIC_DISPATCH(round_groups)(format, x, rows, depth, groups, tile);
}

void multiply_blocks(const BlockProduct& product) {
  checkpoint();
  HWY_DYNAMIC_DISPATCH(multiply_block_panels)(product);
}

}  // namespace axil::kernels
#endif
