#include "kernels/mix_channels.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/overlap.h"
#include "kernels/target.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/mix_channels.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// Several pixels at once share the work of reading the plan.
template <int kPixels>
HWY_INLINE void mix_pixels(const ChannelMix& mix, const Matrix* sources, int64_t first, float* y) {
  const int64_t channels = mix.channels;
  const SourceChannel* loads = mix.loads.data();
  const int32_t* shuffles = mix.shuffles.data();
  int64_t next = 0;
  int64_t vector = 0;
  for (const int64_t end : mix.ends) {
    Vec results[kPixels];
    AXIL_UNROLL for (Vec& result : results) result = splat(0);
    for (; next < end; ++next) {
      const Matrix source = sources[loads[next].source];
      const auto shuffle = hn::LoadU(kInts, shuffles + next * kLanes);
      const auto is_left = hn::RebindMask(kFloats, hn::Lt(shuffle, hn::Zero(kInts)));
      const auto lanes = hn::IndicesFromVec(kFloats, hn::And(shuffle, hn::Set(kInts, kLanes - 1)));
      AXIL_UNROLL for (int i = 0; i < kPixels; ++i) {
        const Vec loaded = load(source.row(first + i) + loads[next].channel, source.stride);
        results[i] = hn::IfThenElse(is_left, results[i], hn::TableLookupLanes(loaded, lanes));
      }
    }
    float* to = y + first * channels + first_channel_of(vector++, kLanes, channels);
    AXIL_UNROLL for (int i = 0; i < kPixels; ++i) store(results[i], to + i * channels);
  }
}

HWY_FLATTEN void mix_range(const ChannelMix& mix, const Matrix* sources, int64_t begin, int64_t end,
                           float* y) {
  constexpr int kAtOnce = 4;
  for (; begin + kAtOnce <= end; begin += kAtOnce) mix_pixels<kAtOnce>(mix, sources, begin, y);
  for (; begin < end; ++begin) mix_pixels<1>(mix, sources, begin, y);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(mix_range);

ChannelMix::ChannelMix(std::span<const SourceChannel> picks, std::span<const int64_t> widths)
    : channels(std::ssize(picks)) {
  const int64_t width = lanes();
  for (int64_t vector = 0; vector < divide_up(channels, width); ++vector) {
    const size_t first_load = loads.size();
    const int64_t first = first_channel_of(vector, width, channels);
    for (int64_t lane = 0; lane < width; ++lane) {
      const SourceChannel pick = picks[first + lane];
      const auto holds_pick = [&](SourceChannel load) {
        return load.source == pick.source && pick.channel >= load.channel &&
               pick.channel < load.channel + width;
      };
      size_t load = first_load;
      while (load < loads.size() && !holds_pick(loads[load])) ++load;
      if (load == loads.size()) {
        const int64_t last_start = std::max<int64_t>(widths[pick.source] - width, 0);
        loads.push_back({pick.source, static_cast<int32_t>(std::min<int64_t>(pick.channel, last_start))});
        shuffles.insert(shuffles.end(), width, -1);
      }
      shuffles[load * width + lane] = pick.channel - loads[load].channel;
    }
    ends.push_back(std::ssize(loads));
  }
}

void mix_channels(const ChannelMix& mix, const Matrix* sources, int64_t pixels, float* y, int threads) {
  // Each thread has just written its own pixels, and fetching those of another takes longer than moving them.
  constexpr int64_t kCyclesPerLoad = 8;
  parallel_ranges(pixels, kCyclesPerLoad * std::ssize(mix.loads), threads, [&](int64_t begin, int64_t end) {
    HWY_DYNAMIC_DISPATCH(mix_range)(mix, sources, begin, end, y);
  });
}

}  // namespace axil::kernels
#endif
