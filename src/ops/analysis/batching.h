// Proves that the samples of a batch do not affect each other.
#pragma once

#include <optional>
#include <span>

#include "axil/model.h"
#include "graph/graph.h"

namespace axil::ops {

/// Nothing unless the batch size is free, and every sample is proved to get the result that it has in a batch
/// of its own. `layouts` are those of infer_layouts().
std::optional<BatchAxes> prove_independent_samples(const ir::Graph& graph, std::span<const Layout> layouts);

}  // namespace axil::ops
