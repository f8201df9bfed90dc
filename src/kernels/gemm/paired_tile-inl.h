// The inner loop of a product in pairs (see paired.h), for x86 with AVX2 or more.
#if defined(AXIL_KERNELS_PAIRED_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_PAIRED_TILE_INL_H
#undef AXIL_KERNELS_PAIRED_TILE_INL_H
#else
#define AXIL_KERNELS_PAIRED_TILE_INL_H
#endif

#include <array>
#include <utility>

#include "kernels/gemm/paired_weights.h"
#include "kernels/gemm/tile-inl.h"

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// A tile is tall and narrow, so that it does not outrun the cache that B comes from. It takes all the
/// registers.
inline constexpr int kTileHeight = kLanes >= 16 ? 10 : 4;
/// Up to this many rows widen 16-bit weights in registers.
inline constexpr int kHalfTileHeight = 4;
/// A single row reads this many panels at once, as one stream alone gets only a part of what memory can give.
inline constexpr int kGemvPanels = kLanes >= 16 ? 2 : 4;

/// A row of A holds one vector of each third in turn. Rows lie a little askew, so that the same term of each
/// comes from another bank of the cache.
inline constexpr int64_t kRowStride = PairedSlices::kMostDepth + kLineFloats + 4;

/// A row of A, and the way from its sums to its results.
struct PairedRow {
  int64_t index;
  float scale = 1;
  float pairs = 0;  ///< Its sum of a0 a1 after scaling, with the odd ones subtracted.
};

struct PairedTile {
  const PairedRow* rows;
  const float* a;
  int64_t third;
  const float* head;  ///< Of the strip: its scales and pairs.
  Weights b;
  int64_t panel_stride;  ///< In bytes.
};

/// Fetches the next strip, bit by bit, while tiles compute with this one.
struct StripLookahead {
  const char* next = nullptr;
  int64_t step = 0;

  /// For every six rows of the strip.
  HWY_INLINE void advance() {
    for (int64_t i = 0; i < step; i += Lookahead::kLine) __builtin_prefetch(next + i, 0, 2);
    next += step;
  }
};

template <class T>
HWY_INLINE const T* bytes_on(const T* pointer, int64_t bytes) {
  return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(pointer) + bytes);
}

/// sum + a b, or sum - a b. GCC would otherwise move sums between registers, and the loop has no slot to
/// spare.
template <bool kSubtracts = false>
HWY_INLINE Vec add_product(Vec sum, Vec a, Vec b) {
  auto raw = sum.raw;
  if constexpr (kSubtracts) {
    asm("vfnmadd231ps %2, %1, %0" : "+v"(raw) : "v"(a.raw), "v"(b.raw));
  } else {
    asm("vfmadd231ps %2, %1, %0" : "+v"(raw) : "v"(a.raw), "v"(b.raw));
  }
  return Vec{raw};
}

template <class B>
HWY_INLINE void load_strip_row(const B* b, Vec (&row)[kStripVectors]) {
  AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) row[v] = in_register(load_weights(b + v * kLanes));
}

HWY_INLINE void add_single(Vec (&sums)[kStripVectors], float a, const Vec (&b)[kStripVectors]) {
  const Vec x = in_register(splat(a));
  AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) sums[v] = add_product(sums[v], x, b[v]);
}

/// Odd pairs take -(a0 - b1) (a1 - b0), so that the products of positive activations do not pile up.
template <bool kIsOdd>
HWY_INLINE void add_pair(Vec (&sums)[kStripVectors], const float* a, const Vec (&b0)[kStripVectors],
                         const Vec (&b1)[kStripVectors]) {
  const Vec a0 = in_register(splat(a[0]));
  const Vec a1 = in_register(splat(a[kLanes]));
  AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) {
    const Vec left = kIsOdd ? hn::Sub(a0, b1[v]) : hn::Add(a0, b1[v]);
    const Vec right = kIsOdd ? hn::Sub(a1, b0[v]) : hn::Add(a1, b0[v]);
    sums[v] = add_product<kIsOdd>(sums[v], left, right);
  }
}

/// One term of each third.
template <bool kIsOdd, int kHeight, class B>
HWY_INLINE void add_triple(Vec (&sums)[kHeight][kStripVectors], const float* a, const B* b) {
  Vec rows[3][kStripVectors];
  load_strip_row(b, rows[0]);
  load_strip_row(b + kStripWidth, rows[1]);
  // Adders and multipliers are kept busy together, if the registers can hold all three rows of B.
  if constexpr (kLanes >= 16) {
    load_strip_row(b + 2 * kStripWidth, rows[2]);
    AXIL_UNROLL for (int r = 0; r < kHeight; ++r) {
      add_single(sums[r], a[r * kRowStride + 2 * kLanes], rows[2]);
      add_pair<kIsOdd>(sums[r], a + r * kRowStride, rows[0], rows[1]);
    }
  } else {
    AXIL_UNROLL for (int r = 0; r < kHeight; ++r)
        add_pair<kIsOdd>(sums[r], a + r * kRowStride, rows[0], rows[1]);
    load_strip_row(b + 2 * kStripWidth, rows[2]);
    AXIL_UNROLL for (int r = 0; r < kHeight; ++r)
        add_single(sums[r], a[r * kRowStride + 2 * kLanes], rows[2]);
  }
}

/// The same for rows that are not paired. They meet the weights as those were before scaling.
template <int kHeight, class B>
HWY_INLINE void add_plain_triple(Vec (&sums)[kHeight][kStripVectors], const float* a, const B* b,
                                 const float* scales) {
  AXIL_UNROLL for (int part = 0; part < 3; ++part) {
    Vec row[kStripVectors];
    load_strip_row(b + part * kStripWidth, row);
    AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) row[v] = hn::Mul(row[v], load(scales + v * kLanes));
    AXIL_UNROLL for (int r = 0; r < kHeight; ++r) add_single(sums[r], a[r * kRowStride + part * kLanes], row);
  }
}

/// Sums some rows times the same strip of `kPanels` panels.
template <class B, bool kIsPaired, int kHeight, int kPanels = 1>
HWY_NOINLINE HWY_FLATTEN void sum_paired_tile(const PairedTile& tile, StripLookahead& shared_lookahead,
                                              float* results) {
  const int64_t stride = tile.panel_stride;
  Vec sums[kPanels][kHeight][kStripVectors];
  AXIL_UNROLL for (int p = 0; p < kPanels; ++p) {
    AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v) {
      const Vec start = hn::Neg(load(bytes_on(tile.head, p * stride) + kStripWidth + v * kLanes));
      AXIL_UNROLL for (int r = 0; r < kHeight; ++r) sums[p][r][v] =
          kIsPaired ? hn::Sub(start, splat(tile.rows[r].pairs)) : splat(0);
    }
  }
  StripLookahead lookahead = shared_lookahead;
  const float* a = tile.a;
  const B* b = tile.b.as<B>();
  for (int64_t left = tile.third; left > 0; left -= kLanes, a += 2 * kLanes) {
    for (const float* end = a + std::min(left, kLanes); a != end; a += 2, b += 6 * kStripWidth) {
      if constexpr (kPanels == 1) lookahead.advance();
      AXIL_UNROLL for (int p = 0; p < kPanels; ++p) {
        const B* even = bytes_on(b, p * stride);
        const B* odd = even + 3 * kStripWidth;
        if constexpr (kIsPaired) {
          add_triple<false>(sums[p], a, even);
          add_triple<true>(sums[p], a + 1, odd);
        } else {
          add_plain_triple(sums[p], a, even, bytes_on(tile.head, p * stride));
          add_plain_triple(sums[p], a + 1, odd, bytes_on(tile.head, p * stride));
        }
      }
    }
  }
  shared_lookahead = lookahead;
  AXIL_UNROLL for (int i = 0; i < kPanels * kHeight; ++i) {
    AXIL_UNROLL for (int v = 0; v < kStripVectors; ++v)
        store(sums[i / kHeight][i % kHeight][v], results + i * kStripWidth + v * kLanes);
  }
}

using PairedTileKernel = void (*)(const PairedTile&, StripLookahead&, float*);

template <class B, int... kIndex>
PairedTileKernel tile_kernel_of(bool is_paired, int64_t height, int64_t panels,
                                std::integer_sequence<int, kIndex...> /*heights*/) {
  static constexpr std::array kPaired{sum_paired_tile<B, true, kIndex + 1>...};
  static constexpr std::array kPlain{sum_paired_tile<B, false, kIndex + 1>...};
  if (panels == 1) return (is_paired ? kPaired : kPlain)[height - 1];
  return is_paired ? sum_paired_tile<B, true, 1, kGemvPanels> : sum_paired_tile<B, false, 1, kGemvPanels>;
}

/// Only a single row may take kGemvPanels panels.
HWY_INLINE PairedTileKernel tile_kernel(DType element, bool is_paired, int64_t height, int64_t panels) {
  constexpr auto kHalfHeights = std::make_integer_sequence<int, kHalfTileHeight>();
  constexpr auto kHeights = std::make_integer_sequence<int, kTileHeight>();
  if (element == DType::Float16) return tile_kernel_of<Float16>(is_paired, height, panels, kHalfHeights);
  if (element == DType::BFloat16) return tile_kernel_of<BFloat16>(is_paired, height, panels, kHalfHeights);
  return tile_kernel_of<float>(is_paired, height, panels, kHeights);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
