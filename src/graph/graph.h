// The graph that every format is read into, and that every later stage works on.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "axil/layout.h"
#include "graph/constant.h"
#include "graph/op.h"
#include "shape/condition.h"
#include "shape/phrase.h"
#include "shape/type.h"

namespace axil::ir {

/// A node of the model's file.
struct Origin {
  std::string op;
  std::string name;
};
using Origins = std::vector<std::shared_ptr<const Origin>>;

/// As in `Conv "stem"`.
std::string to_string(const Origin& origin);
/// The first origin, which is the one that messages name.
std::string label(const Origins& origins);

struct ValueInfo {
  Type type;
  int producer = -1;     ///< Index of a node; -1 for inputs and stored constants.
  ConstantPtr constant;  ///< If the elements do not depend on the inputs.
  /// The elements as formulas, if this is a short tensor of integers that depends on sizes alone.
  std::optional<Dims> content;
};

struct Node {
  Op op;
  Values inputs;
  Values outputs;
  Origins origins;
  std::vector<std::string> defines;  ///< Symbols that get their values when this node has run.

  /// Absent past the end of the list.
  Value input(size_t index) const { return index < inputs.size() ? inputs[index] : Value{}; }
};

struct NamedValue {
  std::string name;
  Value value;
  Layout layout;  ///< Only if the file or the user states it.
};

/// A condition on sizes that could not be proved, and so is checked when they are known.
struct Constraint {
  Condition condition;
  Origins origins;
  Phrase need;  ///< Completes "<node> needs ...".

  /// As in `Conv "stem" needs 3 channels`.
  std::string cause() const;
  /// The same with `shown(size)` in the place of each size.
  std::string cause(FunctionRef<Dim(const Dim&)> shown) const;
};

struct Graph {
  std::vector<ValueInfo> values;
  std::vector<Node> nodes;  ///< Each comes after those whose values or symbols it uses.
  std::vector<NamedValue> inputs;
  std::vector<NamedValue> outputs;
  std::vector<NamedValue> names;  ///< Every tensor that the file names. One value may have several names.
  std::vector<Constraint> constraints;
  std::vector<std::string> own_symbols;  ///< Made up for this graph, so unknown to any graph around it.

  const ValueInfo& operator[](Value value) const { return values[value.id]; }
  ValueInfo& operator[](Value value) { return values[value.id]; }
  const Node* producer(Value value) const {
    return value && (*this)[value].producer >= 0 ? &nodes[(*this)[value].producer] : nullptr;
  }
};

/// One line for each node, for tests and debugging.
std::string to_string(const Graph& graph);

}  // namespace axil::ir
