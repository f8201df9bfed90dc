#include "kernels/integer/winograd.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/parallel.h"
#include "kernels/gemm/block.h"
#include "kernels/scratch.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/winograd.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

using HalfTag = hn::ScalableTag<int16_t>;
using Halves = hn::Vec<HalfTag>;
inline constexpr HalfTag kHalves;
inline constexpr int64_t kHalfLanes = hn::MaxLanes(kHalves);

/// For the points 0, 1, -1, 2, -2 and infinity. It makes numbers up to 10 times as large.
HWY_INLINE std::array<Halves, 6> transform_pixels(const Halves (&d)[6]) {
  const Halves even = hn::Sub(d[4], hn::ShiftLeft<2>(d[2]));
  const Halves odd = hn::Sub(d[3], hn::ShiftLeft<2>(d[1]));
  const Halves near_even = hn::Sub(d[4], d[2]);
  const Halves near_odd = hn::Sub(d[3], d[1]);
  const Halves twice = hn::Add(near_odd, near_odd);
  return {hn::Add(hn::ShiftLeft<2>(hn::Sub(d[0], d[2])), near_even),
          hn::Add(even, odd),
          hn::Sub(even, odd),
          hn::Add(near_even, twice),
          hn::Sub(near_even, twice),
          hn::Sub(hn::Sub(d[5], d[3]), hn::ShiftLeft<2>(near_odd))};
}

/// The weights at infinity are a quarter of what they should be, so that they fit int16.
HWY_INLINE std::array<hn::Vec<Ints>, 4> transform_sums(const hn::Vec<Ints> (&m)[6]) {
  const auto near_even = hn::Add(m[1], m[2]);
  const auto near_odd = hn::Sub(m[1], m[2]);
  const auto far_even = hn::Add(m[3], m[4]);
  const auto far_odd = hn::ShiftLeft<1>(hn::Sub(m[3], m[4]));
  return {hn::Add(hn::Add(m[0], near_even), far_even), hn::Add(near_odd, far_odd),
          hn::Add(near_even, hn::ShiftLeft<2>(far_even)),
          hn::Add(near_odd, hn::ShiftLeft<2>(hn::Add(far_odd, m[5])))};
}

/// From the 6x6 `pixels` of one tile to its 36 points, which are `step` apart. The channels must fill a
/// vector.
HWY_FLATTEN void transform_input_tile(const uint8_t* const* pixels, Quantization quantization,
                                      int64_t channels, int16_t* to, int64_t step) {
  const hn::Rebind<uint8_t, HalfTag> bytes;
  const auto flip = hn::Set(bytes, quantization.offset());
  // Only the point (1, 1) sees an offset that all pixels share, and takes it 36 times.
  const Halves excess = hn::Set(kHalves, static_cast<int16_t>(36 * quantization.unsigned_zero()));
  for (int64_t next = 0; next < channels; next += kHalfLanes) {
    const int64_t c = std::min(next, channels - kHalfLanes);
    Halves rows[6][6];
    for (int y = 0; y < 6; ++y) {
      Halves row[6];
      AXIL_UNROLL for (int x = 0; x < 6; ++x) row[x] =
          hn::PromoteTo(kHalves, hn::Xor(hn::LoadU(bytes, pixels[6 * y + x] + c), flip));
      const std::array<Halves, 6> points = transform_pixels(row);
      AXIL_UNROLL for (int x = 0; x < 6; ++x) rows[x][y] = points[x];
    }
    for (int x = 0; x < 6; ++x) {
      std::array<Halves, 6> points = transform_pixels(rows[x]);
      if (x == 1) points[1] = hn::Sub(points[1], excess);
      AXIL_UNROLL for (int y = 0; y < 6; ++y) hn::StoreU(points[y], kHalves, to + (6 * y + x) * step + c);
    }
  }
}

/// From the sums at the 36 points of one tile, which are `step` apart, to 4 lines of 4 rows of true sums.
HWY_FLATTEN void transform_output_tile(const int32_t* points, int64_t step, const PanelOutput& output,
                                       int32_t* lines) {
  using Words = hn::Vec<Ints>;
  constexpr int32_t kInverseOfNine = 0x38E38E39;
  for (int64_t i = 0; i < output.columns; i += kLanes) {
    Words columns[4][6];
    AXIL_UNROLL for (int x = 0; x < 6; ++x) {
      Words column[6];
      AXIL_UNROLL for (int y = 0; y < 6; ++y) column[y] = hn::Load(kInts, points + (6 * y + x) * step + i);
      const std::array<Words, 4> sums = transform_sums(column);
      AXIL_UNROLL for (int y = 0; y < 4; ++y) columns[y][x] = sums[y];
    }
    const Words bias = hn::Load(kInts, output.integer_bias + i);
    AXIL_UNROLL for (int y = 0; y < 4; ++y) {
      const std::array<Words, 4> sums = transform_sums(columns[y]);
      AXIL_UNROLL for (int x = 0; x < 4; ++x) {
        const Words sum = hn::ShiftRight<6>(hn::Mul(sums[x], hn::Set(kInts, kInverseOfNine)));
        hn::Store(hn::Add(sum, bias), kInts, lines + (y * kRowsOfSums + x) * kPanelWidth + i);
      }
    }
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(transform_input_tile);
HWY_EXPORT(transform_output_tile);

namespace {

constexpr int64_t kSide = 4;
constexpr int64_t kPoints = 36;
constexpr int64_t kTaps = 9;
/// A task's tiles share each read of the weights, and their sums wait in L2.
constexpr int64_t kMostTiles = 30;
/// Keeps the arrays of the points from falling into one set of the cache. In words.
constexpr int64_t kSkew = 16;

int64_t words_of(int64_t channels) { return divide_up(channels, 2); }

int64_t tile_count(const Windows& windows) {
  return windows.batch * divide_up(windows.y.output, kSide) * divide_up(windows.x.output, kSide);
}

std::array<int, 6> transform_weights(int a, int b, int c) {
  return {6 * a, -4 * (a + b + c), -4 * (a - b + c), a + 2 * b + 4 * c, a - 2 * b + 4 * c, 6 * c};
}

/// A run of tiles, in the order of their pixels.
class TileRun {
 public:
  TileRun(const IntegerConvolution& conv, int64_t first, int64_t count)
      : conv_(conv),
        windows_(conv.windows),
        count_(count),
        width_(panel_width()),
        words_(words_of(windows_.channels)),
        input_step_(round_up(count * words_, kSkew) | kSkew),
        sums_step_(round_up(count * width_, kSkew) | kSkew),
        inputs_(scratch<int32_t>(Scratch::Task, kPoints * (input_step_ + sums_step_))),
        sums_(inputs_ + kPoints * input_step_) {
    const int64_t across = divide_up(windows_.x.output, kSide);
    const int64_t down = divide_up(windows_.y.output, kSide);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t line = (first + i) / across;
      corners_[i] = {line / down, line % down * kSide, (first + i) % across * kSide};
      starts_[i] = i * words_ * int64_t{sizeof(int32_t)};
    }
  }

  void transform_input() const {
    const auto& [batch, z, y, x, channels] = windows_;
    uint8_t* padding = scratch<uint8_t>(Scratch::Handover, channels);
    std::memset(padding, conv_.x_quantization.zero, channels);
    for (int64_t i = 0; i < count_; ++i) {
      const auto [image, top, left] = corners_[i];
      const uint8_t* pixels[kPoints];
      for (int64_t row = 0; row < 6; ++row) {
        const int64_t iy = y.at(top, row);
        for (int64_t column = 0; column < 6; ++column) {
          const int64_t ix = x.at(left, column);
          pixels[6 * row + column] =
              y.has(iy) && x.has(ix) ? conv_.x + ((image * y.input + iy) * x.input + ix) * channels : padding;
        }
      }
      HWY_DYNAMIC_DISPATCH(transform_input_tile)
      (pixels, conv_.x_quantization, channels, reinterpret_cast<int16_t*>(inputs_ + i * words_),
       2 * input_step_);
    }
  }

  void convolve_panel(int64_t column) const {
    const PanelOutput output(conv_.output, column, std::min(width_, conv_.filters - column));
    constexpr std::array<int64_t, 1> kOnePiece{};
    for (int64_t point = 0; point < kPoints; ++point) {
      sum_products({.word = Word::S16S16,
                    .a = inputs_ + point * input_step_,
                    .starts = std::span(starts_).first(count_),
                    .steps = kOnePiece,
                    .length = words_,
                    .b = conv_.weights + (column * kPoints + point * width_) * words_},
                   output.columns, sums_ + point * sums_step_);
    }
    for (int64_t begin = 0, end = 0; begin < count_; begin = end) {
      const int64_t most = std::min(begin + kRowsOfSums / kSide, count_);
      for (end = begin + 1; end < most && corners_[end].left > 0;) ++end;
      store_neighbors(output, begin, end);
    }
  }

 private:
  struct Corner {
    int64_t image, top, left;
  };

  /// For tiles that lie side by side.
  void store_neighbors(const PanelOutput& output, int64_t begin, int64_t end) const {
    const auto& [batch, z, y, x, channels] = windows_;
    const Corner& corner = corners_[begin];
    const int64_t height = std::min(kSide, y.output - corner.top);
    const int64_t pixels = std::min((end - begin) * kSide, x.output - corner.left);
    const int64_t first = (corner.image * y.output + corner.top) * x.output + corner.left;
    for (int64_t line = 0; line < height; ++line) output.prefetch(first + line * x.output, pixels);
    alignas(64) int32_t lines[kSide * kRowsOfSums * PanelOutput::kMostColumns];
    for (int64_t i = begin; i < end; ++i) {
      HWY_DYNAMIC_DISPATCH(transform_output_tile)
      (sums_ + i * width_, sums_step_, output, lines + (i - begin) * kSide * width_);
    }
    for (int64_t line = 0; line < height; ++line)
      output.store(lines + line * kRowsOfSums * width_, first + line * x.output, pixels);
  }

  const IntegerConvolution& conv_;
  const Windows& windows_;
  int64_t count_;
  int64_t width_;
  int64_t words_;
  int64_t input_step_;
  int64_t sums_step_;
  int32_t* inputs_;  ///< [points, tiles, words]
  int32_t* sums_;    ///< [points, tiles, columns of a panel]
  std::array<Corner, kMostTiles> corners_{};
  std::array<int64_t, kMostTiles> starts_{};
};

double multiplying_cycles(const Windows& windows, int64_t filters) {
  return cycles_per_product(Word::S16S16) * static_cast<double>(tile_count(windows) * kPoints) *
         static_cast<double>(windows.channels * filters);
}

}  // namespace

int64_t winograd_panel_rows(int64_t channels) { return kPoints * words_of(channels); }

bool winograd_is_exact(const ByteFilters& filters, int64_t channels) {
  constexpr int kLargestWeight = INT16_MAX / (12 * 12);
  constexpr int64_t kLargestSum = (1 << 25) - 1;
  const int64_t size = channels * kTaps;
  for (int64_t filter = 0; filter < filters.count; ++filter) {
    int64_t total = 0;
    for (int64_t i = filter * size; i < (filter + 1) * size; ++i) {
      const int magnitude = std::abs(filters.centered(filter, i));
      if (magnitude > kLargestWeight) return false;
      total += magnitude;
    }
    if (total * UINT8_MAX > kLargestSum) return false;
  }
  return true;
}

bool prefers_integer_winograd(const Windows& windows, int64_t filters, Word direct) {
  constexpr double kCyclesPerTransform = 90;  // of one vector of a tile, in or out
  constexpr double kBytesPerCycle = 7;        // of weights, which are 8 times as large as the direct ones
  constexpr double kWorthwhile = 0.85;
  if (windows.channels < 2 * lanes()) return false;
  const auto weights = static_cast<double>(windows.channels * filters);
  const int64_t vectors = divide_up(windows.channels, 2 * lanes()) + divide_up(filters, lanes());
  const double cycles = multiplying_cycles(windows, filters) +
                        kCyclesPerTransform * static_cast<double>(tile_count(windows) * vectors) +
                        weights * kPoints * sizeof(int16_t) / kBytesPerCycle;
  return cycles <
         kWorthwhile * cycles_per_product(direct) * static_cast<double>(windows.pixels() * kTaps) * weights;
}

void pack_integer_winograd(const ByteFilters& filters, int64_t channels, int32_t* packed) {
  const int64_t width = panel_width();
  const int64_t words = words_of(channels);
  std::fill_n(packed, round_up(filters.count, width) * kPoints * words, 0);
  for (int64_t first = 0; first < filters.count; first += width, packed += width * kPoints * words) {
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t filter = first; filter < std::min(first + width, filters.count); ++filter) {
        const auto at = [&](int tap) {
          return filters.centered(filter, (filter * channels + c) * kTaps + tap);
        };
        const std::array rows{transform_weights(at(0), at(1), at(2)), transform_weights(at(3), at(4), at(5)),
                              transform_weights(at(6), at(7), at(8))};
        char* to = reinterpret_cast<char*>(packed + c / 2 * width + filter - first) + c % 2 * sizeof(int16_t);
        for (int x = 0; x < 6; ++x) {
          const std::array points = transform_weights(rows[0][x], rows[1][x], rows[2][x]);
          for (int y = 0; y < 6; ++y) {
            const auto half = static_cast<int16_t>(points[y]);
            std::memcpy(to + (6 * y + x) * words * width * sizeof(int32_t), &half, sizeof half);
          }
        }
      }
    }
  }
}

void convolve_integers_winograd(const IntegerConvolution& conv, int threads) {
  threads = threads_worth(multiplying_cycles(conv.windows, conv.filters), threads);
  const int64_t tiles = tile_count(conv.windows);
  const int64_t panels = divide_up(conv.filters, panel_width());
  // Each run of tiles reads all the weights. Threads that share one transform its input again instead.
  const int64_t fewest = divide_up(tiles, kMostTiles);
  const int64_t runs = fewest >= threads || panels == 1 ? std::min(round_up(fewest, threads), tiles) : fewest;
  const int64_t shares = std::min(divide_up(threads, runs), panels);
  parallel_for(runs * shares, threads, [&](int64_t task) {
    const int64_t index = task / shares;
    const int64_t share = task % shares;
    const int64_t first = tiles * index / runs;
    const TileRun run(conv, first, tiles * (index + 1) / runs - first);
    run.transform_input();
    for (int64_t panel = panels * share / shares; panel < panels * (share + 1) / shares; ++panel) {
      checkpoint();
      run.convolve_panel(panel * panel_width());
    }
  });
}

}  // namespace axil::kernels
#endif
