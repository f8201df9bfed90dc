#pragma once

#include "simplify/simplify.h"

namespace axil::cpu {

/// Rewrites a simplified graph, bodies included, in terms of this CPU's kernels: channels-last, with packed
/// weights and fused epilogues. What has no fast kernel keeps its plain one. Without `tidy`, it leaves out
/// the rules that it shares with simplify::run().
void lower(ir::Graph& graph, simplify::Journal& journal, bool tidy = true);

}  // namespace axil::cpu
