#pragma once

#include "cpu/lowering.h"

namespace axil::cpu {

/// If `x` is a mix of channels that only the current node needs: the slices of its sources that it joins.
/// Empty if any has fewer than `shortest` channels.
ir::Values parts_of_mix(Rewriter& r, ir::Value x, int64_t shortest);

}  // namespace axil::cpu
