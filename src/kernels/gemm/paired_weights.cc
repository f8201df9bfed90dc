#include "kernels/gemm/paired_weights.h"

#include <bit>
#include <cmath>

#include "base/memory.h"
#include "kernels/elementwise/loops.h"
#include "kernels/gemm/block.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/paired_weights.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

constexpr float kUsualSize = 1 << kPairedExponent;

/// The magnitudes of the scaled weights in each row of a slice, lane by lane.
struct RowSizes {
  float* sums;
  float* least;
  int64_t columns = 0;  ///< Those that count.
  bool may_pair = true;

  float reach(int64_t row) const {
    // By chance, one weight in each row is as small as the mean over their number. One that is this many
    // times smaller than the mean is a gap: a zero by design, which keeps an input from a result.
    constexpr float kGap = 1 << 16;
    if (!may_pair || columns == 0) return 0;
    const float mean = sum_of(load(sums + row * kLanes)) / static_cast<float>(columns);
    const float smallest = hn::GetLane(hn::MinOfLanes(kFloats, load(least + row * kLanes)));
    return std::min({kUsualSize, 2 * mean, kGap * smallest}) / kUsualSize;
  }
};

/// A power of two that is at most one.
HWY_INLINE float scale_for(float mean_magnitude) {
  // The root of a normal distribution's mean square is 1.25 times its mean magnitude. The rest rounds.
  constexpr float kRounding = 1.25F * 1.41F;
  constexpr uint32_t kExponentBits = 0x7F800000;
  const float size = mean_magnitude * kRounding / kUsualSize;
  if (!(size < 1)) return 1;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(std::max(size, 0x1p-126F)) & kExponentBits);
}

/// Whether a third of each column's weights are near its mean magnitude. If a few dwarf the rest, they set
/// the size of the errors even for a row that is zero where they are.
HWY_INLINE bool has_even_columns(const float* from, int64_t depth, const float* totals) {
  constexpr float kNear = 1.0F / 16;
  const auto rows = static_cast<float>(depth);
  for (int64_t i = 0; i < kStripWidth; i += kLanes) {
    const Vec least = hn::Mul(load(totals + i), splat(kNear / rows));
    auto near = hn::Zero(kInts);
    for (int64_t k = 0; k < depth; ++k) {
      const auto is_near = hn::Ge(hn::Abs(load(from + k * kPanelWidth + i)), least);
      near = hn::Sub(near, hn::VecFromMask(kInts, hn::RebindMask(kInts, is_near)));
    }
    if (!hn::AllFalse(kFloats, hn::Lt(hn::ConvertTo(kFloats, near), splat(rows / 3)))) return false;
  }
  return true;
}

/// From some columns of an ordinary panel, with zeros below `depth`, to a strip of float32.
HWY_NOINLINE void scale_strip(const float* from, int64_t depth, int64_t third, RowSizes& rows, float* strip) {
  float fractions[kStripWidth];
  for (int64_t i = 0; i < kStripWidth; i += kLanes) {
    Vec totals[3] = {splat(0), splat(0), splat(0)};
    Vec largest_fraction = splat(0);
    for (int64_t j = 0; j < third; ++j) {
      AXIL_UNROLL for (int part = 0; part < 3; ++part) {
        const Vec size = hn::Abs(load(from + (part * third + j) * kPanelWidth + i));
        totals[part] = hn::Add(totals[part], size);
        largest_fraction = hn::Max(largest_fraction, hn::Sub(size, hn::Floor(size)));
      }
    }
    store(hn::Add(hn::Add(totals[0], totals[1]), totals[2]), strip + i);
    store(largest_fraction, fractions + i);
  }

  rows.may_pair = rows.may_pair && has_even_columns(from, depth, strip);

  float factors[kStripWidth];
  float floors[kStripWidth];
  for (int64_t i = 0; i < kStripWidth; ++i) {
    const float mean = strip[i] / static_cast<float>(depth);
    const float scale = scale_for(mean);
    // Weights so small that they underflow have gaps by chance.
    const bool counts = mean >= 0x1p-110F;
    // Plain sums of whole numbers are exact, and a model may go on to compare them or to index with them.
    const bool is_whole = counts && fractions[i] == 0;
    rows.may_pair = rows.may_pair && !is_whole && mean <= 2 * kUsualSize;
    rows.columns += counts ? 1 : 0;
    floors[i] = counts ? 0 : HUGE_VALF;
    factors[i] = 1 / scale;
    strip[i] = strip[i] == 0 ? 0 : scale;
  }

  float* to = strip + 2 * kStripWidth;
  Vec pairs[kStripVectors] = {splat(0), splat(0)};
  for (int64_t j = 0; j < third; ++j, to += 3 * kStripWidth) {
    Vec x[3][kStripVectors];
    AXIL_UNROLL for (int part = 0; part < 3; ++part) {
      const int64_t k = part * third + j;
      Vec sum = load(rows.sums + k * kLanes);
      Vec smallest = load(rows.least + k * kLanes);
      AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) {
        x[part][v] = hn::Mul(load(from + k * kPanelWidth + v * kLanes), load(factors + v * kLanes));
        store(x[part][v], to + part * kStripWidth + v * kLanes);
        sum = hn::Add(sum, hn::Abs(x[part][v]));
        smallest = hn::Min(smallest, hn::Max(hn::Abs(x[part][v]), load(floors + v * kLanes)));
      }
      store(sum, rows.sums + k * kLanes);
      store(smallest, rows.least + k * kLanes);
    }
    // The sum changes its sign in each round, and the rounds are an even number.
    AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) pairs[v] = hn::MulSub(x[0][v], x[1][v], pairs[v]);
  }
  AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v)
      store(hn::Neg(pairs[v]), strip + kStripWidth + v * kLanes);
}

void pack_in_pairs(const PairedLayout& layout, const float* b, int64_t row_stride, int64_t column_stride,
                   void* packed) {
  constexpr int64_t kDepth = PairedSlices::kMostDepth;
  constexpr int64_t kHead = 2 * kStripWidth;
  Buffer memory;
  float* panel = memory.reserve<float>(kDepth * (kPanelWidth + kStripWidth + 2 * kLanes) + kHead);
  float* sums = panel + kDepth * kPanelWidth;
  float* least = sums + kDepth * kLanes;
  float* wide_strip = least + kDepth * kLanes;

  const int64_t element_size = int64_t{sizeof(float)} / layout.elements_in_float();
  const auto at = [&](int64_t offset) {
    return reinterpret_cast<float*>(static_cast<std::byte*>(packed) + offset * element_size);
  };
  const UnaryLoop narrow = is_half(layout.element) ? cast_loop(DType::Float32, layout.element) : nullptr;
  const PairedSlices slices(layout.depth);
  const int64_t panel_stride = layout.panel_stride();
  float* reach = at(layout.reach_offset());
  for (int64_t slice = 0, start = 0; slice < slices.count(); ++slice) {
    const int64_t top = slice * slices.depth;
    const int64_t depth = slices.depth_of(slice);
    const int64_t third = slices.third_of(slice);
    std::fill_n(sums, 3 * third * kLanes, 0.0F);
    std::fill_n(least, 3 * third * kLanes, HUGE_VALF);
    std::fill(panel + depth * kPanelWidth, panel + 3 * third * kPanelWidth, 0.0F);
    RowSizes rows{sums, least};
    for (int64_t column = 0; column < layout.columns; column += kPanelWidth) {
      pack_panels(b + top * row_stride + column * column_stride, depth,
                  std::min(kPanelWidth, layout.columns - column), row_stride, column_stride, panel);
      for (int64_t i = 0; i < kPanelWidth; i += kStripWidth) {
        float* strip = at(column / kPanelWidth * panel_stride + start + i * layout.rows_in_strip(third));
        scale_strip(panel + i, depth, third, rows, narrow != nullptr ? wide_strip : strip);
        if (narrow == nullptr) continue;
        std::copy_n(wide_strip, kHead, strip);
        narrow(wide_strip + kHead, strip + kHead, 3 * third * kStripWidth);
      }
    }
    for (int64_t k = 0; k < depth; ++k) reach[top + k] = rows.reach(k);
    start += layout.rows_in_strip(third) * kPanelWidth;
  }
  std::fill(reach + layout.depth, at(layout.size()), 0.0F);
}

void unpack_from_pairs(const float* packed, int64_t depth, float* panel) {
  const PairedSlices slices(depth);
  for (int64_t slice = 0; slice < slices.count(); ++slice, panel += slices.depth * kPanelWidth) {
    const int64_t third = slices.third_of(slice);
    for (int64_t i = 0; i < kPanelWidth; i += kStripWidth, packed += (2 + 3 * third) * kStripWidth) {
      for (int64_t k = 0; k < slices.depth_of(slice); ++k) {
        const float* row = packed + (2 + k % third * 3 + k / third) * kStripWidth;
        for (int64_t j = 0; j < kStripWidth; j += kLanes)
          store(hn::Mul(load(row + j), load(packed + j)), panel + k * kPanelWidth + i + j);
      }
    }
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(pack_in_pairs);
HWY_EXPORT(unpack_from_pairs);

int64_t PairedLayout::panel_stride() const {
  const PairedSlices slices(depth);
  const int64_t last = slices.count() - 1;
  return (last * rows_in_strip(slices.depth / 3) + rows_in_strip(slices.third_of(last))) * panel_width();
}

int64_t PairedLayout::reach_offset() const { return divide_up(columns, panel_width()) * panel_stride(); }

int64_t PairedLayout::size() const { return reach_offset() + round_up(depth, lanes()) * elements_in_float(); }

void pack_paired(const PairedLayout& layout, const float* b, int64_t row_stride, int64_t column_stride,
                 void* packed) {
  HWY_DYNAMIC_DISPATCH(pack_in_pairs)(layout, b, row_stride, column_stride, packed);
}

void unpack_paired_panel(const float* packed, int64_t depth, float* panel) {
  HWY_DYNAMIC_DISPATCH(unpack_from_pairs)(packed, depth, panel);
}

}  // namespace axil::kernels
#endif
