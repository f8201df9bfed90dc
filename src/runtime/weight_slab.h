#pragma once

#include <span>

#include "graph/constant.h"

namespace axil::runtime {

class WeightStore;

/// Loads constants, and takes from `store` those that it has. The others go side by side into one block of
/// memory, which can have huge pages where each alone would be too small: a decoder streams through them all.
std::vector<Tensor> load_together(std::span<const ir::ConstantPtr> constants, const WeightStore* store,
                                  int threads);

}  // namespace axil::runtime
