// Changes to made-up inputs that may send a run another way.
#pragma once

#include <variant>

#include "graph/graph.h"

namespace axil::report {

struct Mutation {
  struct Resize {
    size_t axis;
    int64_t size;
    bool operator==(const Resize&) const = default;
  };
  /// A number or a text for every element.
  using Fill = std::variant<double, std::string>;

  size_t input;
  std::variant<Resize, Fill> change;

  bool operator==(const Mutation&) const = default;
};

/// Adds the values at and around each constant that a decision compares with, and the sizes that turn a
/// condition or that a body needs. One size changes at a time, and the others are those of `inputs`.
void add_mutations(const ir::Graph& graph, const std::vector<Datum>& inputs,
                   std::vector<Mutation>& mutations);

}  // namespace axil::report
