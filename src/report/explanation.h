// A graph's sizes as people want to read them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "shape/rules.h"

namespace axil::report {

/// The graph itself keeps formulas that hold for any sizes, and checks every constraint. This reduces the
/// constraints to a few rules, and simplifies formulas for the sizes that meet them.
class Explanation {
 public:
  struct Limit {
    SizeRule rule;
    ir::Origins origins;
    std::string cause;
    std::string branch;  ///< As in "if use_cache". Empty unless it holds only in a body.
    bool is_on_inputs;   ///< Or else it has a size that depends on data.
  };

  /// A symbol that gets its value during a run.
  struct DataSize {
    std::string symbol;
    std::string source;
  };

  Explanation() = default;
  /// `graph` must be pruned. `names` are those of its tensors.
  Explanation(const ir::Graph& graph, const std::vector<ir::NamedValue>& names);

  const std::vector<Limit>& limits() const { return limits_; }
  const std::vector<DataSize>& data_sizes() const { return data_sizes_; }

  /// A formula that has the same value wherever the limits are met.
  Dim simplify(const Dim& dim) const { return known_.simplify(dim); }
  /// The same within a body of the graph, where its own limits are met too.
  Dim simplify(const Dim& dim, const ir::Graph* body) const;
  /// As ir::count_flops(), for the graph that this explains.
  Dim flops(const ir::Graph& graph) const { return flops(graph, known_); }

 private:
  class Scope;

  Dim flops(const ir::Graph& graph, const Assumptions& known) const;

  Assumptions known_;
  std::map<const ir::Graph*, Assumptions> known_in_bodies_;
  std::vector<Limit> limits_;
  std::vector<DataSize> data_sizes_;
};

/// Simplifies the formulas of many tensors, each distinct one once.
class ShapeSimplifier {
 public:
  /// Once it has worked on `most_text` characters of formulas, it leaves new ones as they are.
  explicit ShapeSimplifier(const Explanation& explanation, const ir::Graph* body = nullptr,
                           int64_t most_text = 100'000)
      : explanation_(explanation), body_(body), text_left_(most_text) {}

  Dim operator()(const Dim& dim);

 private:
  const Explanation& explanation_;
  const ir::Graph* body_;
  int64_t text_left_;
  std::multimap<std::string, std::pair<Dim, Dim>> done_;  // by the formula's text
};

}  // namespace axil::report
