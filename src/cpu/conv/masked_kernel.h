#pragma once

#include "graph/constant.h"

namespace axil::cpu {

/// Whether weights [M, C, taps...] of float32 have a tap that is zero for every filter and channel, as those
/// of a causal model have. Weights are seldom loaded to find that out.
bool is_masked_kernel(const ir::Constant& weights);

}  // namespace axil::cpu
