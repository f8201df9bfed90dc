#pragma once

#include <algorithm>
#include <cstdint>

namespace axil::kernels {

/// The first channel of a vector of a pixel. The last vector overlaps the one before, so that it needs no
/// mask.
inline int64_t first_channel_of(int64_t vector, int64_t lanes, int64_t channels) {
  return std::max<int64_t>(std::min(vector * lanes, channels - lanes), 0);
}

}  // namespace axil::kernels
