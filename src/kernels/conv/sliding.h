// The commonest depthwise convolution, 3x3 with unit stride, with all of a channel's weights in registers.
#pragma once

#include "kernels/conv/window.h"

namespace axil::kernels {

/// False too on a CPU with too few registers.
bool can_slide(const Windows& windows);

/// Some rows of the output, on one thread.
void convolve_sliding(const Convolution& conv, int64_t begin, int64_t end);

}  // namespace axil::kernels
