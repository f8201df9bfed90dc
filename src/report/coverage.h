// Which ways a run takes through a graph.
#pragma once

#include <memory>
#include <set>

#include "graph/graph.h"

namespace axil::report {

/// Whether the node's result picks a way: a single bool, or a test of integer inputs for a special value.
bool is_decision(const ir::Graph& graph, const ir::Node& node);

/// Numbers the ways through some graphs: each body of an If or a Loop, and each outcome of a decision.
class Coverage {
 public:
  using Ways = std::set<size_t>;

  /// The same graph, but its runs note the ways that they take here. They must not overlap.
  ir::Graph instrument(ir::Graph graph);

  size_t way_count() const { return ways_.size(); }
  /// Those taken since the last call.
  Ways take();
  /// Names the outermost bodies that are not among `taken`.
  std::vector<std::string> bodies_missing_from(const Ways& taken) const;

 private:
  struct Way {
    std::string body;             ///< Empty for an outcome, and for a body that only reports an error.
    std::optional<size_t> outer;  ///< The body that it lies in.
  };

  void instrument(ir::Graph& graph, std::optional<size_t> outer);

  std::vector<Way> ways_;
  std::shared_ptr<Ways> taken_ = std::make_shared<Ways>();
};

}  // namespace axil::report
