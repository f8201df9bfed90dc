// Makes each pixel of an image out of chosen channels of the same pixel of several others.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/transpose.h"

namespace axil::kernels {

struct SourceChannel {
  int32_t source;
  int32_t channel;

  bool operator==(const SourceChannel&) const = default;
};

/// How each vector of the result is put together from vectors of the sources.
struct ChannelMix {
  /// `picks` has the origin of each channel of the result, which must fill a vector. `widths` are the
  /// sources' numbers of channels.
  ChannelMix(std::span<const SourceChannel> picks, std::span<const int64_t> widths);

  bool operator==(const ChannelMix&) const = default;

  int64_t channels;
  /// The vectors to load, for one vector of the result after another.
  std::vector<SourceChannel> loads;
  /// For each lane of each load, the loaded lane that the result takes there, or -1.
  std::vector<int32_t> shuffles;
  /// For each vector of the result, where its loads end.
  std::vector<int64_t> ends;
};

/// The sources have no gaps, so their strides are their widths.
void mix_channels(const ChannelMix& mix, const Matrix* sources, int64_t pixels, float* y, int threads);

}  // namespace axil::kernels
