#include "formats/mxnet/translation.h"

#include <algorithm>

#include "formats/mxnet/open_sizes.h"
#include "formats/mxnet/roles.h"
#include "formats/mxnet/table.h"
#include "ops/control/deferred.h"

namespace axil::mxnet {
namespace {

/// By the time of a run it is too late to list a node as unsupported, so a refusal is an error like any
/// other.
Values translate_late(Builder& b, const nd::Operator& op, const SymbolNode& node, const Values& inputs) {
  try {
    MxnetOp context(b, op, node.parameters, inputs, node.subgraphs);
    return translate(context);
  } catch (const ir::Refusal& refusal) {
    throw UnsupportedError(str("{} is not supported", refusal.what()));
  }
}

/// Translates nodes one by one. Its variables must have been given their values, except for weights that have
/// no array and no known shape: those get a stand-in from the first operator that uses them.
class Walk {
 public:
  Walk(Builder& b, SymbolPtr symbol)
      : b_(b), symbol_(std::move(symbol)), results_(symbol_->nodes.size(), Values(1)) {}

  void define(size_t variable, Value value) { results_[variable] = {value}; }
  Value operator[](const Entry& entry) const { return results_[entry.node][entry.output]; }

  /// A weight that has no array. The graph can be inspected, but not compiled.
  Value stand_in(Type type) {
    return b_.add(ops::Unsupported{.what = "its weights, for which no .params file was found or named",
                                   .types = {std::move(type)}},
                  {});
  }

  /// The value of an entry. A weight that nothing has told the shape of is from now on of unknown type.
  Value settled(const Entry& entry) {
    if (!(*this)[entry]) define(entry.node, stand_in({}));
    return (*this)[entry];
  }

  void add(size_t index) {
    const SymbolNode& node = symbol_->nodes[index];
    const size_t count = output_count(node);
    b_.set_origin(node.op, node.name);
    Values outputs;
    ir::blaming(b_.origins(), [&] {
      try {
        outputs = translate_node(index, count);
      } catch (const ir::Refusal& refusal) {
        outputs = b_.add_multi(ops::Unsupported{refusal.what(), count}, settled_inputs(node));
      }
      while (outputs.size() < count) {
        outputs.push_back(b_.add(ops::Unsupported{str("output {} of {}", outputs.size(), node.op)}, {}));
      }
    });
    results_[index] = std::move(outputs);
  }

  OpenSizes* open_sizes = nullptr;
  std::vector<std::string>* misfits = nullptr;  ///< Null if weights are not to be blamed.

 private:
  class GraphOp final : public MxnetOp {
   public:
    GraphOp(Walk& walk, size_t index, const nd::Operator& op, const SymbolNode& node, Values inputs)
        : MxnetOp(walk.b_, op, node.parameters, std::move(inputs), node.subgraphs),
          walk_(walk),
          index_(index),
          node_(node) {}

    bool is_open(size_t input) const override { return input < count() && !walk_[node_.inputs[input]]; }

    Dim open_size(int axis) override {
      if (walk_.open_sizes == nullptr) ir::refuse("{} with an unknown size inside a subgraph", op().name);
      return walk_.open_sizes->get(index_, axis);
    }

   private:
    Value substitute(size_t input, Value found, const Dims& expected) override {
      const size_t source = node_.inputs[input].node;
      const SymbolNode& variable = walk_.symbol_->nodes[source];
      if (!found) {
        walk_.define(source, walk_.stand_in({noted_dtype(variable), expected}));
        return walk_[{source}];
      }
      const bool at_fault = walk_.misfits != nullptr && variable.is_variable();
      // The operator can say what it needs of the input, unless even the weight's rank is wrong.
      if (!at_fault)
        return b.rank(found) == std::ssize(expected) ? found : MxnetOp::substitute(input, found, expected);
      std::vector<std::string> sizes;
      for (const Dim& size : expected) sizes.push_back(size.is_constant() ? to_string(size) : "?");
      walk_.misfits->push_back(str("{} is {}, but {} needs {}", quote(variable.name), b.shape(found),
                                   ir::label(b.origins()), sizes));
      return walk_.stand_in({b.dtype(found), expected});
    }

    Walk& walk_;
    size_t index_;
    const SymbolNode& node_;
  };

  Values settled_inputs(const SymbolNode& node) {
    Values inputs;
    for (const Entry& input : inputs_read(node)) inputs.push_back(settled(input));
    return inputs;
  }

  Values translate_node(size_t index, size_t count) {
    const SymbolNode& node = symbol_->nodes[index];
    const nd::Operator* op = find_operator(node.op);
    if (op == nullptr) {
      const auto custom = node.parameters.find("op_type");
      ir::refuse("{}{}", escape(node.op), custom == node.parameters.end() ? "" : " " + quote(custom->second));
    }
    try {
      Values inputs;
      for (const Entry& input : inputs_read(node)) inputs.push_back((*this)[input]);
      GraphOp context(*this, index, *op, node, inputs);
      return translate(context);
    } catch (const ir::NotYetKnown&) {
      const auto later = [symbol = symbol_, &node, op, count](Builder& b, const Values& inputs) {
        Values outputs = translate_late(b, *op, node, inputs);
        check(outputs.size() >= count, "there is no output {}", count - 1);
        outputs.resize(count);
        return outputs;
      };
      return ops::translate(b_, settled_inputs(node), {later, ir::Types(count)});
    }
  }

  Builder& b_;
  SymbolPtr symbol_;
  std::vector<Values> results_;
};

/// Absent if the operator that uses it is to tell its shape.
Value add_weight(Builder& b, Walk& walk, const Network& network, size_t index) {
  const SymbolNode& node = network.symbol->nodes[index];
  b.set_origin("Variable", node.name);
  const auto stored = network.stored.by_name.find(node.name);
  if (stored != network.stored.by_name.end()) return b.constant(stored->second);

  const std::optional<Shape> noted = noted_shape(node);
  if (!noted || std::ranges::count(*noted, -1) > 0) return {};
  return walk.stand_in({noted_dtype(node), to_dims(*noted)});
}

void translate_once(const Network& network, const Request& request, OpenSizes& open_sizes, Attempt& attempt) {
  const std::vector<SymbolNode>& nodes = network.symbol->nodes;
  Builder b(attempt.graph);
  Walk walk(b, network.symbol);
  walk.open_sizes = &open_sizes;
  if (request.blames_weights) walk.misfits = &attempt.misfits;

  std::map<std::string, Value> variables;  // Nodes of one name are one variable.
  for (const Input& input : request.inputs) {
    b.set_origin("Input", input.name);
    variables[input.name] = b.input(input.name, input.type);
  }
  const std::vector<bool> needed = needed_for(*network.symbol, request.heads);
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (needed[index] && nodes[index].is_variable()) {
      Value& value = variables[nodes[index].name];
      if (!value) value = add_weight(b, walk, network, index);
      walk.define(index, value);
    } else if (needed[index]) {
      walk.add(index);
    }
    attempt.reached = index + 1;
    if (attempt.misfits.empty()) attempt.sound = index + 1;
  }

  const std::vector<std::vector<std::string>> all_names = tensor_names(*network.symbol, request.heads);
  std::set<std::string> taken;
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (!needed[index]) continue;
    const std::vector<std::string>& names = all_names[index];
    for (size_t output = 0; output < names.size(); ++output) {
      if (walk[{index, output}] && taken.insert(names[output]).second)
        b.name(names[output], walk[{index, output}]);
    }
  }
  for (size_t i = 0; i < request.heads.size(); ++i)
    b.output(request.names[i], walk.settled(request.heads[i]));
}

}  // namespace

Attempt translate_network(const Network& network, const Request& request) {
  OpenSizes open_sizes;
  for (int pass = 1;; ++pass) {
    constexpr int kMostPasses = 32;
    check(pass <= kMostPasses, "its unknown sizes do not settle within the limit of {} passes", kMostPasses);
    Attempt attempt;
    try {
      translate_once(network, request, open_sizes, attempt);
    } catch (const Error&) {
      attempt.error = std::current_exception();
    }
    if (!open_sizes.learn_from(attempt.graph)) return attempt;
  }
}

Values translate_subgraph(Builder& b, const SymbolPtr& symbol, const Values& arguments) {
  const auto variables = std::ranges::count_if(symbol->nodes, &SymbolNode::is_variable);
  const bool complete = variables == std::ssize(arguments) && std::ranges::count(arguments, Value{}) == 0;
  check(complete, "a subgraph has {} inputs, which do not match their places", variables);

  const ir::Origins holder = b.origins();
  const std::vector<bool> needed = needed_for(*symbol, symbol->heads);
  Walk walk(b, symbol);
  auto argument = arguments.begin();
  for (size_t index = 0; index < symbol->nodes.size(); ++index) {
    if (symbol->nodes[index].is_variable()) {
      walk.define(index, *argument++);
    } else if (needed[index]) {
      walk.add(index);
    }
  }
  b.set_origins(holder);
  Values outputs;
  for (const Entry& head : symbol->heads) outputs.push_back(walk[head]);
  return outputs;
}

std::optional<Shape> noted_shape(const SymbolNode& variable) {
  const auto note = variable.annotations.find("__shape__");
  std::optional<Shape> shape = note == variable.annotations.end() ? std::nullopt : parse_ints(note->second);
  if (!shape || shape->empty() || std::ssize(*shape) > kMaxRank) return {};
  for (int64_t& size : *shape) size = size > 0 ? size : -1;
  return shape;
}

DType noted_dtype(const SymbolNode& variable) {
  const auto note = variable.annotations.find("__dtype__");
  if (note == variable.annotations.end()) return DType::Float32;
  const Shape flag = parse_ints(note->second).value_or(Shape{});
  if (flag.size() == 1 && flag[0] >= 0) return dtype_of_flag(flag[0]);
  return dtype_named(note->second).value_or(DType::Float32);
}

}  // namespace axil::mxnet
