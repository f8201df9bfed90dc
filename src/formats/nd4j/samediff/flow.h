// SameDiff has no subgraphs: a conditional is a set of `switch` and `merge` nodes, and a loop is a cycle.
// This finds the structure in them.
#pragma once

#include "formats/nd4j/samediff/network.h"

namespace axil::nd4j::samediff {

/// A circumstance that a variable needs in order to have a value.
struct Guard {
  enum class Kind : uint8_t { IfFalse, IfTrue, InLoop, Never };

  size_t subject;  ///< The predicate's variable, or the number of the loop.
  Kind kind;

  auto operator<=>(const Guard&) const = default;
};
using Guards = std::vector<Guard>;  ///< Sorted.

struct Loop {
  struct Carried {
    size_t merge;  ///< The variable that holds it within an iteration.
    size_t initial;
    size_t next;
    Indices exits;
    bool is_tensor_array;
  };

  std::string frame;
  size_t predicate;
  std::vector<Carried> carried;
};

/// How a variable gets its value.
struct Step {
  enum class Kind : uint8_t {
    Given,     ///< It is stored or fed, or a loop provides it.
    Alias,     ///< It is reads[0], under other guards.
    Operator,  ///< Its node computes it from `reads`.
    Choice,    ///< It is reads[1] if reads[0] is true, and else reads[2].
    Exit,      ///< It is the last value of a variable of `loop`.
  };

  Kind kind = Kind::Given;
  Indices reads;
  size_t loop = 0;
  Guards guards;
  Indices checks;  ///< What it waits for, where that is or follows an Assert, and so must run.
  bool follows_assertion = false;  ///< Whether it is an Assert, or one must run before it.
  size_t position = 0;             ///< In Flow::order.
};

/// With each loop taken as one step, the graph has no cycles.
struct Flow {
  std::vector<Step> steps;  ///< By variable.
  Indices order;            ///< Each variable comes after those that it reads or waits for.
  std::vector<Loop> loops;
  std::vector<bool> is_tensor_array;  ///< By variable.

  /// Marks `targets`, and all that they read or have checked.
  std::vector<bool> needed_for(const Indices& targets) const;
};

Flow analyse_flow(const Network& network);

}  // namespace axil::nd4j::samediff
