#include "report/explanation.h"

#include <algorithm>
#include <array>

#include "base/watch.h"
#include "graph/analysis.h"
#include "graph/folding.h"
#include "ops/control/control.h"
#include "ops/elementwise/elementwise.h"
#include "ops/movement/indexing.h"
#include "ops/movement/views.h"

namespace axil::report {
namespace {

bool is_among(const std::vector<std::string>& symbols, const ir::SymbolSet& all) {
  return std::ranges::all_of(symbols, [&](const std::string& symbol) { return all.contains(symbol); });
}

/// The first value that has the same elements, in any order.
ir::Value before_views(const ir::Graph& graph, ir::Value value, const Assumptions& known) {
  constexpr int kMostViews = 8;
  for (int views = 0; views < kMostViews; ++views) {
    const ir::Node* node = graph.producer(value);
    if (node == nullptr) break;
    const auto* expand = node->op.as<ops::Expand>();
    const auto adds_nothing = [&] {
      const Dim gain = product(expand->shape) - product(*graph[node->inputs[0]].type.shape);
      return known.simplify(gain) == 0;
    };
    const bool rearranges =
        node->op.as<ops::Reshape>() != nullptr || node->op.as<ops::Transpose>() != nullptr;
    if (!rearranges && (expand == nullptr || !adds_nothing())) break;
    value = node->inputs[0];
  }
  return value;
}

/// Whether they are one value, or the results of equal operators on such.
bool are_computed_alike(const ir::Graph& graph, ir::Value a, ir::Value b, int depth = 2) {
  if (a == b) return true;
  const ir::Node* first = graph.producer(a);
  const ir::Node* second = graph.producer(b);
  if (first == nullptr || second == nullptr || depth == 0 || first->outputs.size() != 1) return false;
  const auto alike = [&](ir::Value x, ir::Value y) { return are_computed_alike(graph, x, y, depth - 1); };
  return first->op->equals(second->op) && std::ranges::equal(first->inputs, second->inputs, alike);
}

}  // namespace

/// Explains one graph or body.
class Explanation::Scope {
 public:
  /// What the bodies of a graph share with it.
  struct Whole {
    Explanation& result;
    ir::SymbolSet input_symbols;
    /// Each node that defines a size and each body costs one. Those past the last are left as they are.
    int effort = 512;
  };

  Scope(Whole& whole, const ir::Graph& graph, const std::vector<ir::NamedValue>& names, std::string branch)
      : whole_(whole), graph_(graph), names_(names), branch_(std::move(branch)) {}

  /// Returns what is known once the graph has run.
  Assumptions explain(Assumptions before) && {
    known_ = before_ = std::move(before);
    const ir::SymbolSet own(graph_.own_symbols.begin(), graph_.own_symbols.end());
    const auto is_own = [&](const std::string& symbol) { return own.contains(symbol); };
    Constraints on_outer_sizes;
    Constraints on_own_sizes;
    for (const ir::Constraint& constraint : graph_.constraints) {
      const bool needs_data = std::ranges::any_of(constraint.condition.symbols(), is_own);
      (needs_data ? on_own_sizes : on_outer_sizes).push_back(&constraint);
    }
    add_limits(on_outer_sizes);
    for (const ir::Node& node : graph_.nodes) {
      if (node.op->mode() == ir::Op::Mode::Dynamic) visit(node);
    }
    add_limits(on_own_sizes);
    return std::move(known_);
  }

 private:
  using Constraints = std::vector<const ir::Constraint*>;

  void add_limits(const Constraints& constraints) {
    std::vector<Condition> conditions;
    for (const ir::Constraint* constraint : constraints) conditions.push_back(constraint->condition);
    const std::vector<SizeRule> rules = find_rules(conditions, known_);

    constexpr size_t kMostWordedCauses = 32;  // nobody reads more, and each takes time
    // Under its own rule a cause would say that two equal shapes must be equal. But inputs are seldom empty.
    for (const SizeRule& rule : rules) {
      if (rule.symbols.size() != 1) continue;
      const Condition condition = Condition::at_least(Dim::symbol(rule.symbols[0]), 1);
      if (rule.formula == to_string(condition)) before_.assume(condition);
    }
    for (const SizeRule& rule : rules) {
      checkpoint();
      const ir::Constraint& source = *constraints[rule.source];
      const bool is_worded = whole_.result.limits_.size() < kMostWordedCauses;
      const std::string cause =
          source.cause([&](const Dim& size) { return is_worded ? before_.simplify(size) : size; });
      whole_.result.limits_.push_back(
          {rule, source.origins, cause, branch_, is_among(rule.symbols, whole_.input_symbols)});
    }
  }

  void visit(const ir::Node& node) try {
    checkpoint();
    if (node.defines.empty() && node.op->bodies().empty()) return;
    if (--whole_.effort < 0) return describe_the_rest(node);
    if (node.op.as<ops::NonZero>() != nullptr) visit_nonzero(node);
    if (node.op.as<ops::If>() != nullptr) {
      visit_if(node);
    } else {
      for (const ir::Body& body : node.op->bodies()) explain_body(*body, known_, "in " + label(node.origins));
    }
    describe_the_rest(node);
  } catch (const Error&) {
    describe_the_rest(node);  // a formula has grown too long
  }

  void describe_the_rest(const ir::Node& node) {
    for (const std::string& symbol : node.defines) describe(symbol, "from " + label(node.origins));
  }

  void describe(const std::string& symbol, std::string source) {
    if (settled_.insert(symbol).second) whole_.result.data_sizes_.push_back({symbol, std::move(source)});
  }

  void define(const Dim& symbol, const Dim& value) {
    settled_.insert(*symbol.as_symbol());
    before_.define(symbol, value);
    known_.define(symbol, value);
  }

  void visit_nonzero(const ir::Node& node) {
    const ir::Value mask = before_views(graph_, node.inputs[0], known_);
    const Dim count = Dim::symbol(node.defines[0]);
    for (const auto& [other, its_count] : counts_) {
      if (are_computed_alike(graph_, mask, other)) return define(count, its_count);
    }
    counts_.emplace_back(mask, count);
  }

  const Assumptions& explain_body(const ir::Graph& body, const Assumptions& known,
                                  const std::string& branch) {
    const std::string path = branch_.empty() ? branch : branch_ + ", " + branch;
    return whole_.result.known_in_bodies_[&body] = Scope(whole_, body, body.names, path).explain(known);
  }

  /// Empty if it has none.
  std::string name_of(ir::Value value) const {
    for (const std::vector<ir::NamedValue>* names : {&graph_.inputs, &names_}) {
      const auto named = std::ranges::find(*names, value, &ir::NamedValue::value);
      if (named != names->end() && !named->name.empty()) return escape(named->name);
    }
    return {};
  }

  /// As in "rate == 16000", or else the name of the condition.
  std::string test_text(ir::Value condition) const {
    const ir::Node* node = graph_.producer(condition);
    const auto* binary = node == nullptr ? nullptr : node->op.as<ops::Binary>();
    if (binary == nullptr || binary->kind != ops::Binary::Kind::Equal) return name_of(condition);
    const std::string subject = name_of(node->inputs[0]);
    const std::optional<Dims> value = ir::content_of(graph_[node->inputs[1]]);
    if (subject.empty() || !value || value->size() != 1) return name_of(condition);
    return str("{} == {}", subject, value->front());
  }

  /// As in "if use_cache" or "if T == 1". What that says about sizes is added to `known`.
  std::string enter_branch(const ir::Node& node, bool is_then, Assumptions& known) const {
    const std::optional<Dims>& content = graph_[node.inputs[0]].content;
    if (content && content->size() == 1) {
      const std::array taken{Condition::equal(content->front(), is_then ? 1 : 0)};
      const std::vector<SizeRule> rules = find_rules(taken, known);
      if (rules.size() == 1) return "if " + rules[0].text;
    }
    const ir::Value condition = before_views(graph_, node.inputs[0], known);
    if (const std::string test = test_text(condition); !test.empty())
      return (is_then ? "if " : "unless ") + test;
    return str("in the {} branch of {}", is_then ? "then" : "else", label(node.origins));
  }

  void visit_if(const ir::Node& node) {
    const std::span<const ir::Body> bodies = node.op->bodies();
    std::array<std::string, 2> branches;
    std::array<const Assumptions*, 2> known_in{};
    for (size_t i = 0; i < 2; ++i) {
      Assumptions known = known_;
      branches[i] = enter_branch(node, i == 0, known);
      known_in[i] = &explain_body(*bodies[i], known, branches[i]);
    }

    const ir::SymbolSet defined(node.defines.begin(), node.defines.end());
    std::vector<std::array<Dim, 3>> choices;  // a size in each branch, and the symbol for both
    for (size_t output = 0; output < node.outputs.size(); ++output) {
      const Dims shape = graph_[node.outputs[output]].type.shape.value_or(Dims());
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        const std::string* symbol = shape[axis].as_symbol();
        if (symbol == nullptr || !defined.contains(*symbol) || settled_.contains(*symbol)) continue;
        if (--whole_.effort < 0) return;
        const auto size_in = [&](size_t i) {
          const ir::Graph& body = *bodies[i];
          return known_in[i]->simplify(body[body.outputs[output].value].type.shape->at(axis));
        };
        const Dim then = size_in(0);
        const Dim otherwise = size_in(1);
        const auto holds_in_both = [&](const Dim& size) {
          return is_visible_outside(size, node) && known_in[0]->simplify(size) == then &&
                 known_in[1]->simplify(size) == otherwise;
        };
        const auto same = std::ranges::find_if(
            choices, [&](const auto& choice) { return choice[0] == then && choice[1] == otherwise; });
        if (holds_in_both(then) || holds_in_both(otherwise)) {
          define(shape[axis], holds_in_both(then) ? then : otherwise);
        } else if (same != choices.end()) {
          define(shape[axis], same->back());
        } else {
          choices.push_back({then, otherwise, shape[axis]});
          describe(*symbol, str("{} {}, else {}", then, branches[0], otherwise));
        }
      }
    }
  }

  static bool is_visible_outside(const Dim& size, const ir::Node& holder) {
    const std::vector<std::string> symbols = size.symbols();
    return std::ranges::none_of(holder.op->bodies(), [&](const ir::Body& body) {
      return std::ranges::find_first_of(symbols, body->own_symbols) != symbols.end();
    });
  }

  Whole& whole_;
  const ir::Graph& graph_;
  const std::vector<ir::NamedValue>& names_;
  std::string branch_;
  Assumptions known_;
  Assumptions before_;  // the same without this graph's limits, to word their causes
  ir::SymbolSet settled_;
  std::vector<std::pair<ir::Value, Dim>> counts_;  // of the true elements in each mask
};

Explanation::Explanation(const ir::Graph& graph, const std::vector<ir::NamedValue>& names) {
  Scope::Whole whole{*this};
  std::vector<std::string> in_order;
  for (const ir::NamedValue& input : graph.inputs) {
    for (const Dim& size : graph[input.value].type.shape.value_or(Dims())) {
      for (const std::string& symbol : size.symbols()) {
        if (whole.input_symbols.insert(symbol).second) in_order.push_back(symbol);
      }
    }
  }
  known_ = Scope(whole, graph, names, {}).explain(Assumptions(std::move(in_order)));
}

Dim Explanation::simplify(const Dim& dim, const ir::Graph* body) const {
  const auto inside = known_in_bodies_.find(body);
  return (inside == known_in_bodies_.end() ? known_ : inside->second).simplify(dim);
}

Dim Explanation::flops(const ir::Graph& graph, const Assumptions& known) const {
  Dim total;
  Dim last;  // neighbours often cost the same
  Dim last_simplified;
  for (const ir::Node& node : graph.nodes) {
    checkpoint();
    if (!node.op->bodies().empty()) {
      const ir::Graph& body = *node.op->bodies().front();
      const auto inside = known_in_bodies_.find(&body);
      total = total + flops(body, inside == known_in_bodies_.end() ? known : inside->second);
    } else if (const Dim own = ir::count_flops(graph, node); own != 0) {
      if (own != last) last_simplified = known.simplify(last = own);
      total = total + last_simplified;
    }
  }
  return total;
}

Dim ShapeSimplifier::operator()(const Dim& dim) {
  if (dim.is_constant()) return dim;
  const std::string text = to_string(dim);
  for (auto [entry, end] = done_.equal_range(text); entry != end; ++entry) {
    if (entry->second.first == dim) return entry->second.second;
  }
  if (text_left_ <= 0) return dim;
  text_left_ -= std::ssize(text);
  checkpoint();
  return done_.emplace(text, std::pair(dim, explanation_.simplify(dim, body_)))->second.second;
}

}  // namespace axil::report
