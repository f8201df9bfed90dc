// Max pools of a few taps, which do not repay folding the rows under their windows first.
#pragma once

#include "kernels/conv/window.h"

namespace axil::kernels {

bool is_small_max_pool(Pooling kind, const Windows& windows);

/// Some rows of the output, on one thread.
void pool_small_maxima(const Windows& windows, const float* x, float* y, int64_t begin, int64_t end);

}  // namespace axil::kernels
