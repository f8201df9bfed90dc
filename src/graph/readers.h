#pragma once

#include <vector>

#include "graph/graph.h"

namespace axil::ir {

/// The nodes that read each value. It points into the graph.
class Readers {
 public:
  explicit Readers(const Graph& graph);

  const Node* last(Value value) const { return last_[value.id]; }
  bool is_output(Value value) const { return is_output_[value.id]; }
  /// Null unless one node reads the value, and it is no output.
  const Node* only(Value value) const {
    return first_[value.id] == last_[value.id] && !is_output(value) ? last(value) : nullptr;
  }

 private:
  std::vector<const Node*> first_;
  std::vector<const Node*> last_;
  std::vector<bool> is_output_;
};

}  // namespace axil::ir
