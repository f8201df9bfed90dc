// Checking the samples that a caller gives to the quantiser.
#pragma once

#include "axil/graph.h"

namespace axil::api {

/// Cuts batches into single samples, and adds empty state where that is left out. Throws for NaN and
/// infinities.
std::vector<Inputs> single_samples(const Graph& graph, const std::vector<Inputs>& given);

}  // namespace axil::api
