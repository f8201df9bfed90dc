// The part of execution that does not depend on sizes: what runs in which order, and what lives how long.
#pragma once

#include <string>
#include <vector>

#include "graph/analysis.h"

namespace axil::runtime {

/// An ops::Append that may extend its cache where that lies. The cache is an input that nothing else reads,
/// and the result is an output that no later stage reads, since it may have gaps.
struct CacheSite {
  const ir::Node* node;
  int slot;  ///< Of the cache.
};

/// A run of nodes whose shapes all follow from the symbols that are bound when it starts, so that one Plan
/// covers them, and then at most one dynamic node. Most models are a single stage.
struct Stage {
  std::span<const ir::Node> nodes;
  const ir::Node* dynamic = nullptr;
  std::vector<const ir::Constraint*> constraints;  ///< Those that can first be checked here.
  std::vector<std::string> symbols;                ///< All that its plan depends on, but for `lengths`.
  std::vector<CacheSite> caches;
  /// With caches: the symbols that change as those grow. A plan follows them without being made again.
  ir::SymbolSet lengths;
  std::vector<int> spent_slots;  ///< Nothing after this stage reads these.
  /// For each input of the dynamic node, whether it is the last that needs its slot's content.
  std::vector<bool> is_last_use;
};

struct Schedule {
  std::vector<Stage> stages;
  /// For each value that enters or leaves a stage, where it waits in between. For the others, -1.
  std::vector<int> slot;
  int slot_count = 0;
  /// For each slot, the last of the graph's outputs that it holds, which may take it away.
  std::vector<size_t> last_output;
  /// For each value, the strictest access of the nodes that read it.
  std::vector<ir::Access> access;
  /// For each value, whether it may have any strides while it waits in its slot. Those are the caches on
  /// their way in and out.
  std::vector<bool> is_cache;
};

/// The result points into `graph`.
Schedule schedule(const ir::Graph& graph);

}  // namespace axil::runtime
