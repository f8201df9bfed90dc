// Rewrites that hold on any machine, so that the result can be exported.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/folding.h"

namespace axil::simplify {

/// Counts rewrites across passes, so that a wrong result can be bisected.
struct Journal {
  std::optional<int64_t> limit;             ///< No more than this many are applied.
  std::vector<std::string>* log = nullptr;  ///< Receives a line for each, as in `silu at Mul "act"`.
  /// A rule that throws is an error. Otherwise the node stays as it is, which is right but may be slow.
  bool is_strict = false;
  int64_t applied = 0;
  BudgetPtr folding_budget = ir::folding_budget();
};

/// Simplifies the graph and its bodies. Inputs and outputs keep their names and types.
void run(ir::Graph& graph, Journal& journal);
inline void run(ir::Graph& graph) {
  Journal journal;
  run(graph, journal);
}

/// Makes the arithmetic on float16 and bfloat16 float32, with no rounding between steps but where the graph
/// has a Cast. That is what such graphs mean on a CPU, optimised or not: a square may pass 65504 on its way
/// to a norm.
void widen_half_precision(ir::Graph& graph);

}  // namespace axil::simplify
