#include "graph/builder.h"

#include <algorithm>
#include <functional>
#include <new>

#include "base/text.h"
#include "base/watch.h"
#include "graph/folding.h"
#include "graph/inference.h"

namespace axil::ir {
namespace {

// One short node may ask for thousands of parts or layers.
constexpr int64_t kValuesOfAnyModel = 50'000;
constexpr int64_t kValuesPerOrigin = 64;

std::string describe_inputs(const Graph& graph, const Values& inputs) {
  std::string text;
  for (const Value input : inputs) {
    if (input) text += (text.empty() ? "" : ", ") + to_string(graph[input].type);
  }
  return text;
}

void check_shape(const Dims& shape) {
  check(shape.size() <= kMaxRank, "rank {} is over the limit of {}", shape.size(), kMaxRank);
  Shape known;
  for (const Dim& dim : shape) known.push_back(dim.is_constant() ? dim.value() : 1);
  element_count(known);
}

/// The last words of a node's name, then the hint: "/flows.7/Range" and "size" give flows_7_range_size.
std::string symbol_name(const Origin& origin, std::string_view hint) {
  constexpr size_t kLongestStem = 18;
  const std::string name = lower_case(origin.name);
  const auto is_in_word = [](char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); };
  std::string stem;
  for (auto end = name.rbegin(); (end = std::find_if(end, name.rend(), is_in_word)) != name.rend();) {
    const auto begin = std::find_if_not(end, name.rend(), is_in_word);
    const std::string word(begin.base(), end.base());
    if (stem.size() + word.size() > kLongestStem) break;
    stem.insert(0, word + "_");
    end = begin;
  }
  // A symbol starts with a letter.
  const size_t first_letter = stem.find_first_not_of("0123456789_");
  if (first_letter != std::string::npos) {
    stem.erase(0, first_letter);
  } else {
    std::string op = lower_case(origin.op.substr(origin.op.rfind('.') + 1, 2 * kLongestStem));
    std::erase_if(op, std::not_fn(is_in_word));
    stem.insert(0, op + "_");
  }
  return stem.find(hint) == std::string::npos ? stem.append(hint) : stem.substr(0, stem.size() - 1);
}

}  // namespace

void blaming(const Origins& origins, FunctionRef<void()> work) try {
  try {
    work();
  } catch (const NodeError&) {
    throw;
  } catch (const Error& error) {
    throw NodeError(str("{}: {}", label(origins), error.what()), error.kind());
  } catch (const std::length_error&) {
    throw NodeError(str("{}: out of memory", label(origins)), ErrorKind::MemoryLimit);
  }
} catch (NodeError& error) {
  if (!error.origin && !origins.empty()) error.origin = origins[0];
  throw;
}

struct Builder::Shared {
  BudgetPtr folding_budget;
  int64_t values_left;
  std::unordered_set<std::string> symbols;
  std::unordered_map<std::string, int> repeats;  // of each name that was wanted for a symbol
};

Builder::Builder(Graph& graph)
    : graph_(graph), shared_(std::make_shared<Shared>(Shared{folding_budget(), kValuesOfAnyModel})) {}

Builder::Builder(Graph& graph, BudgetPtr folding_budget)
    : graph_(graph), shared_(std::make_shared<Shared>(Shared{std::move(folding_budget), INT64_MAX / 2})) {}

Builder::Builder(Graph& body, Builder& outer, int attempt)
    : graph_(body),
      outer_(&outer),
      origins_(outer.origins_),
      shared_(outer.shared_),
      attempts_(outer.attempts_ * attempt) {
  // Each attempt builds the loops inside all over again, so the time is exponential in their depth.
  constexpr int kMostAttempts = 128;
  check(attempts_ <= kMostAttempts, "the shapes in its loops do not settle within the limit of {} passes",
        kMostAttempts);
}

void Builder::fold(const Node& node, int64_t max_growth) {
  ir::fold(graph_, node, shared_->folding_budget, max_growth);
}

void Builder::set_origin(std::string op, std::string name) {
  checkpoint();
  shared_->values_left += kValuesPerOrigin;
  origins_ = {std::make_shared<const Origin>(Origin{std::move(op), std::move(name)})};
}

Value Builder::add_value(ValueInfo info) {
  check(--shared_->values_left >= 0,
        "the model needs more tensors than the limit of {}, and {} for each node", kValuesOfAnyModel,
        kValuesPerOrigin);
  graph_.values.push_back(std::move(info));
  return {static_cast<int>(graph_.values.size()) - 1};
}

Value Builder::input(std::string name, Type type, Layout layout) {
  if (type.shape) {
    check_shape(*type.shape);
    for (const Dim& dim : *type.shape) {
      for (std::string& symbol : dim.symbols()) shared_->symbols.insert(std::move(symbol));
    }
  }
  const Value value = add_value({.type = std::move(type)});
  // Captures stay last, whenever they were made.
  graph_.inputs.insert(graph_.inputs.end() - std::ssize(captured_),
                       {std::move(name), value, std::move(layout)});
  return value;
}

Value Builder::constant(ConstantPtr constant) {
  Type type{constant->dtype(), to_dims(constant->shape())};
  return add_value({.type = std::move(type), .constant = std::move(constant)});
}

Values Builder::add_multi(Op op, Values inputs) {
  checkpoint();
  while (!inputs.empty() && !inputs.back()) inputs.pop_back();
  const size_t symbols_before = graph_.own_symbols.size();
  Types types;
  blaming(origins_, [&] {
    Inference inference(*this, inputs);
    try {
      types = op->infer(inference);
    } catch (const Unsatisfied& error) {
      throw Unsatisfied(str("{}, but got {}", error.what(), describe_inputs(graph_, inputs)), error.cause());
    }
    for (const Type& type : types) {
      if (type.shape) check_shape(*type.shape);
    }
  });

  Node node{.op = std::move(op), .inputs = std::move(inputs), .origins = origins_};
  node.defines.assign(graph_.own_symbols.begin() + static_cast<ptrdiff_t>(symbols_before),
                      graph_.own_symbols.end());
  for (const Dim& symbol : node.op->defines()) node.defines.push_back(*symbol.as_symbol());
  for (Type& type : types) {
    node.outputs.push_back(
        add_value({.type = std::move(type), .producer = static_cast<int>(graph_.nodes.size())}));
  }
  fold(node, Constant::kSmall);
  return graph_.nodes.emplace_back(std::move(node)).outputs;
}

Value Builder::capture(const Builder& owner, Value value) {
  if (&owner == this || !value) return value;
  check(outer_ != nullptr, "a value of an unrelated graph cannot be captured");
  const Value outside = outer_->capture(owner, value);
  const auto [entry, is_new] = captures_.try_emplace(outside.id);
  if (!is_new) return entry->second;

  ValueInfo info = outer_->graph_[outside];
  info.producer = -1;
  entry->second = add_value(std::move(info));
  if (!is_constant(entry->second)) {
    graph_.inputs.push_back({.value = entry->second});
    captured_.push_back(outside);
  }
  return entry->second;
}

DType Builder::dtype(Value value) const { return Signature(graph_, {&value, 1}).dtype(0); }

Dims Builder::shape(Value value) const { return Signature(graph_, {&value, 1}).shape(0); }

std::optional<Dims> Builder::content(Value value) const { return Signature(graph_, {&value, 1}).content(0); }

Tensor Builder::load(Value value) const {
  const ConstantPtr& constant = Signature(graph_, {&value, 1}).info(0).constant;
  if (!constant) throw NotYetKnown(str("{} needs a constant where it has a computed value", label(origins_)));
  return constant->load();
}

void Builder::impose(const Condition& condition, Phrase need) {
  Constraint constraint{condition, origins_, std::move(need)};
  if (condition.decide() == false) throw Unsatisfied(constraint.cause(), constraint.cause());
  graph_.constraints.push_back(std::move(constraint));
}

Dims Builder::broadcast(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& size = result[result.size() - shorter.size() + i];
    if (size == shorter[i]) continue;
    auto [joined, condition] = broadcast_with_condition(size, shorter[i]);
    require(condition, "{} and {} to broadcast", a, b);
    size = std::move(joined);
  }
  return result;
}

Dim Builder::fresh_symbol(std::string_view hint, bool is_signed) {
  const std::string wanted = origins_.empty() ? std::string(hint) : symbol_name(*origins_[0], hint);
  std::string name = wanted;
  while (!shared_->symbols.insert(name).second) name = str("{}_{}", wanted, 1 + ++shared_->repeats[wanted]);
  graph_.own_symbols.push_back(name);
  return is_signed ? Dim::signed_symbol(name) : Dim::symbol(name);
}

void Builder::transaction(FunctionRef<void()> attempt) {
  const ptrdiff_t nodes = std::ssize(graph_.nodes);
  const size_t names = graph_.names.size();
  const ptrdiff_t constraints = std::ssize(graph_.constraints);
  try {
    attempt();
  } catch (...) {
    for (auto node = graph_.nodes.begin() + nodes; node != graph_.nodes.end(); ++node) {
      for (const Value output : node->outputs) graph_[output] = {};
    }
    graph_.nodes.erase(graph_.nodes.begin() + nodes, graph_.nodes.end());
    graph_.names.resize(names);
    graph_.constraints.erase(graph_.constraints.begin() + constraints, graph_.constraints.end());
    throw;
  }
}

}  // namespace axil::ir
