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
#include "kernels/integer/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// Rows whose sums stay in L1 until they are stored.
constexpr int64_t kRowsAtOnce = 4 * kTileRows;

struct Sums {
  HWY_ALIGN int32_t start[kPanelWidth];
  int32_t rows[kRowsAtOnce][kPanelWidth];
};

enum class Instruction : uint8_t { HalfPairs, ByteQuads, BytePairs };

template <Instruction kInstruction>
HWY_INLINE Words add_products(Words sum, Words a, Words b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
  if constexpr (kInstruction == Instruction::BytePairs) return add_halves(sum, byte_pairs(a, b));
#endif
  return kInstruction == Instruction::HalfPairs ? add_pairs(sum, a, b) : add_quads(sum, a, b);
}

template <Instruction kInstruction, int kRows, int kVectors>
HWY_INLINE void accumulate(Words (&sums)[kRows][kVectors], const char* const (&a)[kRows], int64_t k,
                           const int32_t* b) {
  Words weights[kVectors];
  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) weights[v] = in_register(hn::LoadU(kInts, b + v * kLanes));
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    int32_t word = 0;
    std::memcpy(&word, a[r] + k * sizeof word, sizeof word);
    if constexpr (kQuadsAreSigned && kInstruction == Instruction::ByteQuads) word ^= ~0x7F7F7F7F;
    const Words x = hn::Set(kInts, word);
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] =
        add_products<kInstruction>(sums[r][v], x, weights[v]);
  }
}

template <Instruction kInstruction, int kRows, int kVectors>
HWY_NOINLINE HWY_FLATTEN void multiply_tile(const IntegerBlock& block, int64_t row, const int32_t* start,
                                            int32_t* to, Lookahead& shared_lookahead) {
  Words sums[kRows][kVectors];
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::LoadU(kInts, start + v * kLanes);
  }
  const char* a[kRows];
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) a[r] =
      static_cast<const char*>(block.a) + block.starts[row + r] * sizeof(int32_t);
  const int32_t* b = block.b;
  Lookahead lookahead = shared_lookahead;
  for (int64_t k : block.steps) {
    const int64_t end = k + block.length;
    if (block.length % 2 != 0) {
      accumulate<kInstruction>(sums, a, k++, b);
      b += kPanelWidth;
    }
    for (; k < end; k += 2, b += 2 * kPanelWidth) {
      lookahead.advance();
      accumulate<kInstruction>(sums, a, k, b);
      accumulate<kInstruction>(sums, a, k + 1, b + kPanelWidth);
    }
  }
  shared_lookahead = lookahead;
  AXIL_UNROLL for (int r = 0; r < kRows; ++r) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v)
        hn::StoreU(sums[r][v], kInts, to + r * kPanelWidth + v * kLanes);
  }
}

/// A's bytes become the low halves of words, and the high halves meet zeros.
template <int kVectors>
HWY_INLINE void multiply_channels(const IntegerBlock& block, const uint8_t* pixel, int64_t column,
                                  const int32_t* start, int32_t* to) {
  Words sums[kVectors];
  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = hn::LoadU(kInts, start + column + v * kLanes);
  const int32_t* b = block.b + column;
  for (const int64_t step : block.steps) {
    const uint8_t* a = pixel + step * sizeof(int32_t) + column;
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Words x = hn::PromoteTo(kInts, hn::LoadU(kBytes, a + v * kLanes));
      sums[v] = add_pairs(sums[v], x, hn::LoadU(kInts, b + v * kLanes));
    }
    b += kPanelWidth;
  }
  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], kInts, to + column + v * kLanes);
}

HWY_NOINLINE HWY_FLATTEN void multiply_depthwise(const IntegerBlock block, int64_t row, int64_t rows,
                                                 const int32_t* start, int32_t* to) {
  for (const int64_t offset : block.starts.subspan(row, rows)) {
    const uint8_t* pixel = static_cast<const uint8_t*>(block.a) + offset * sizeof(int32_t);
    if (block.columns == kPanelWidth) {
      multiply_channels<kPanelVectors>(block, pixel, 0, start, to);
    } else {
      int64_t i = 0;
      for (; i + 2 * kLanes <= block.columns; i += 2 * kLanes)
        multiply_channels<2>(block, pixel, i, start, to);
      if (i < block.columns) multiply_channels<1>(block, pixel, i, start, to);
    }
    to += kPanelWidth;
  }
}

/// By height, for half a panel and for a whole one.
template <Instruction kInstruction, int... kIndex>
constexpr auto tile_kernels(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{multiply_tile<kInstruction, kIndex / 2 + 1, (kIndex % 2 + 1) * kPanelVectors / 2>...};
}

/// Calls `put(y, row, column, count)` with each vector of sums, as far as a clip of the activation.
template <bool kHasAddend, class Put>
HWY_INLINE void rescale(const Sums& sums, int64_t rows, int64_t columns, const IntegerOutput out, Put put) {
  const bool clips = out.activation.is_clip();
  const Vec low = splat(out.activation.alpha);
  const Vec high = splat(out.activation.beta);
  for_each_vector(columns, [&](int64_t i, int64_t n) HWY_ATTR AXIL_INLINE {
    const Vec unit = out.unit != nullptr ? load(out.unit + i, n) : splat(1);
    const Vec bias = out.bias != nullptr ? load(out.bias + i, n) : splat(0);
    for (int64_t row = 0; row < rows; ++row) {
      // Not fused, as some CPUs could not.
      Vec y = hn::Add(hn::Mul(hn::ConvertTo(kFloats, hn::LoadU(kInts, sums.rows[row] + i)), unit), bias);
      if constexpr (kHasAddend) y = hn::Add(y, load(out.addend + row * out.stride + i, n));
      put(clips ? clamp(y, low, high) : y, row, i, n);
    }
  });
}

/// The same output, as seen from one of its elements.
HWY_INLINE IntegerOutput from_element(IntegerOutput out, int64_t row, int64_t column) {
  const int64_t start = row * out.stride + column;
  if (out.unit != nullptr) out.unit += column;
  if (out.bias != nullptr) out.bias += column;
  if (out.addend != nullptr) out.addend += start;
  out.y =
      static_cast<char*>(out.y) + start * (out.kind == IntegerOutput::Kind::Quantized ? 1 : sizeof(float));
  return out;
}

HWY_NOINLINE HWY_FLATTEN void store_sums(const Sums& sums, int64_t rows, int64_t columns,
                                         const IntegerOutput out) {
  using Kind = IntegerOutput::Kind;
  if (out.kind == Kind::Sums) {
    for (int64_t row = 0; row < rows; ++row)
      std::copy_n(sums.rows[row], columns, static_cast<int32_t*>(out.y) + row * out.stride);
    return;
  }
  auto* const quantized = static_cast<uint8_t*>(out.y);
  if (out.kind == Kind::Quantized && out.addend == nullptr && !out.activation.needs_pass()) {
    const Quantizer quantizer(out.quantization);
    return rescale<false>(sums, rows, columns, out, [&](Vec y, int64_t row, int64_t i, int64_t n) HWY_ATTR {
      quantizer.store(y, quantized + row * out.stride + i, n);
    });
  }

  HWY_ALIGN float spare[kRowsAtOnce * kPanelWidth];
  float* const floats = out.kind == Kind::Floats ? static_cast<float*>(out.y) : spare;
  const int64_t stride = out.kind == Kind::Floats ? out.stride : kPanelWidth;
  const auto put = [&](Vec y, int64_t row, int64_t i, int64_t n)
                       HWY_ATTR { store(y, floats + row * stride + i, n); };
  if (out.addend != nullptr) {
    rescale<true>(sums, rows, columns, out, put);
  } else {
    rescale<false>(sums, rows, columns, out, put);
  }
  if (out.activation.needs_pass()) activate_rows(out.activation, floats, rows, columns, stride);
  for (int64_t row = 0; row < rows && out.kind == Kind::Quantized; ++row)
    quantize(out.quantization, spare + row * stride, quantized + row * out.stride, columns);
}

/// What the sums are stored to, and added to, can arrive while they are computed.
HWY_INLINE void prefetch_row(const IntegerOutput& out, int64_t row) {
  const bool has_codes = out.kind == IntegerOutput::Kind::Quantized;
  for (int64_t i = 0; i < (has_codes ? 1 : kPanelWidth); i += kLineFloats) {
    const int64_t at = row * out.stride + i;
    __builtin_prefetch(static_cast<const char*>(out.y) + at * (has_codes ? 1 : sizeof(float)));
    if (out.addend != nullptr) __builtin_prefetch(out.addend + at);
  }
}

template <Instruction kInstruction>
const auto* kernels_with() {
  static constexpr auto kKernels =
      tile_kernels<kInstruction>(std::make_integer_sequence<int, 2 * kTileRows>());
  return kKernels.data();
}

auto kernels_for(Word word) {
  if (word == Word::S16S16) return kernels_with<Instruction::HalfPairs>();
  constexpr Instruction kBest = kMayHaveQuads ? Instruction::ByteQuads : Instruction::BytePairs;
  constexpr Instruction kBaseline = kHasBytePairs ? Instruction::BytePairs : Instruction::ByteQuads;
  if (has_quads()) return kernels_with<kBest>();
  return kernels_with<kBaseline>();
}

int get_byte_weight_limit() {
  constexpr int kLimitOfPairs = INT16_MAX / (2 * UINT8_MAX);
  if (has_quads()) return -INT8_MIN;
  return kHasBytePairs ? kLimitOfPairs : 0;
}

void multiply_words(const IntegerBlock& block, const IntegerOutput& output) {
  const auto* kernels = kernels_for(block.word) + (block.columns > kPanelWidth / 2 ? 1 : 0);
  const int zero =
      block.zero + (kQuadsAreSigned && block.word == Word::U8S8 && !block.is_depthwise ? INT8_MIN : 0);

  Sums sums;
  const int32_t* column_sums = block.b + std::ssize(block.steps) * block.length * kPanelWidth;
  std::fill_n(sums.start, kPanelWidth, 0);
  if (output.integer_bias != nullptr)
    std::copy_n(output.integer_bias + block.first_column, block.columns, sums.start);
  for (int64_t i = 0; i < kPanelWidth; i += kLanes) {
    const Words excess = hn::Mul(hn::Set(kInts, zero), hn::LoadU(kInts, column_sums + i));
    hn::StoreU(hn::Sub(hn::LoadU(kInts, sums.start + i), excess), kInts, sums.start + i);
  }

  // Rows are shared out evenly, as a last tile of one row would take nearly as long as a full one.
  const int64_t rows = std::ssize(block.starts);
  const int64_t tiles = divide_up(rows, kTileRows);
  const int64_t least = rows / tiles;
  const int64_t taller = rows % tiles;
  Lookahead lookahead = Lookahead::across(column_sums + kPanelWidth, tiles);
  for (int64_t tile = 0, row = 0; tile < tiles;) {
    checkpoint();
    const IntegerOutput out = from_element(output, block.first_row + row, block.first_column);
    int64_t done = 0;
    for (; tile < tiles && done + kTileRows <= kRowsAtOnce; ++tile) {
      const int64_t height = least + (tile < taller ? 1 : 0);
      for (int64_t i = done; i < done + height; ++i) prefetch_row(out, i);
      if (block.is_depthwise) {
        multiply_depthwise(block, row + done, height, sums.start, sums.rows[done]);
      } else {
        kernels[2 * (height - 1)](block, row + done, sums.start, sums.rows[done], lookahead);
      }
      done += height;
    }
    store_sums(sums, done, block.columns, out);
    row += done;
  }
}

void spread(Word word, const uint8_t* quantized, int64_t count, uint8_t flip, int zero, void* words) {
  int64_t i = 0;
  if (word == Word::U8S8) {
    const hn::ScalableTag<uint8_t> bytes;
    auto* to = static_cast<uint8_t*>(words);
    for (; i + static_cast<int64_t>(hn::Lanes(bytes)) <= count; i += hn::Lanes(bytes)) {
      hn::StoreU(hn::Xor(hn::LoadU(bytes, quantized + i), hn::Set(bytes, flip)), bytes, to + i);
    }
    for (; i < count; ++i) to[i] = quantized[i] ^ flip;
    return;
  }
  const hn::ScalableTag<int16_t> halves;
  auto* to = static_cast<int16_t*>(words);
  for (; i + static_cast<int64_t>(hn::Lanes(halves)) <= count; i += hn::Lanes(halves)) {
    const auto wide =
        hn::PromoteTo(halves, hn::LoadU(hn::Rebind<uint8_t, decltype(halves)>(), quantized + i));
    hn::StoreU(hn::Sub(hn::Xor(wide, hn::Set(halves, flip)), hn::Set(halves, zero)), halves, to + i);
  }
  for (; i < count; ++i) to[i] = static_cast<int16_t>((quantized[i] ^ flip) - zero);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(get_byte_weight_limit);
HWY_EXPORT(spread);
HWY_EXPORT(multiply_words);

int byte_weight_limit() { return HWY_DYNAMIC_DISPATCH(get_byte_weight_limit)(); }

void spread_into_words(Word word, const uint8_t* quantized, int64_t count, uint8_t flip, int zero,
                       void* words) {
  HWY_DYNAMIC_DISPATCH(spread)(word, quantized, count, flip, zero, words);
}

void multiply_integers(const IntegerBlock& block, const IntegerOutput& output) {
  HWY_DYNAMIC_DISPATCH(multiply_words)(block, output);
}

}  // namespace axil::kernels
#endif
