#include "graph/readers.h"

namespace axil::ir {

Readers::Readers(const Graph& graph)
    : first_(graph.values.size()), last_(graph.values.size()), is_output_(graph.values.size()) {
  for (const Node& node : graph.nodes) {
    for (const Value input : node.inputs) {
      if (!input) continue;
      if (first_[input.id] == nullptr) first_[input.id] = &node;
      last_[input.id] = &node;
    }
  }
  for (const NamedValue& output : graph.outputs) is_output_[output.value.id] = true;
}

}  // namespace axil::ir
