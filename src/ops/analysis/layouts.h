#pragma once

#include <vector>

#include "graph/graph.h"

namespace axil::ops {

/// What the axes of each value mean, as far as the operators around it tell: a convolution takes NCHW, a
/// recurrent layer TNC, and an embedding NT. Layouts that the inputs state come first. Indexed by value.
std::vector<Layout> infer_layouts(const ir::Graph& graph);

}  // namespace axil::ops
