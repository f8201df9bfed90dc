// Each value gets a role that says how it depends on the batch, and the roles flow forward through the nodes.
// Whatever is not understood counts as mixing the samples.
#include "ops/analysis/batching.h"

#include <algorithm>

#include "base/watch.h"
#include "graph/analysis.h"
#include "graph/folding.h"
#include "graph/inference.h"
#include "ops/analysis/alignment.h"
#include "ops/control/control.h"
#include "ops/control/deferred.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/random.h"
#include "ops/movement/append.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "ops/movement/sizes.h"
#include "ops/movement/views.h"
#include "shape/bounds.h"
#include "shape/operation.h"

namespace axil::ops {
namespace {

using ir::Node;
using ir::SymbolSet;

struct Role {
  enum class Kind : uint8_t {
    Shared,     ///< The same whichever samples are in the batch.
    Batched,    ///< Along `axis`, each sample has the elements that it would have alone.
    Numbering,  ///< Laid out as Batched, and each element is the number of its sample.
    Mixed,
  };

  Kind kind = Kind::Shared;
  int axis = 0;
  /// Position i of the axis belongs to sample i / run % N. It is not 1 once a reshape has joined axes.
  Dim run = 1;

  bool operator==(const Role&) const = default;
};

using enum Role::Kind;
using Roles = std::vector<Role>;

/// What is known of the symbols, in a graph and all its bodies.
struct Symbols {
  std::string batch;
  SymbolSet aliases;  ///< Other inputs' names for the batch size.
  SymbolSet mixed;    ///< Sizes that the data of the whole batch decides.

  /// Bounded, since exporters write "to the end of the axis" as a slice up to 1e9.
  Dim batch_size() const { return min(Dim::symbol(batch), 1 << 29); }
  Dim unified(const Dim& size) const {
    return replace_symbols(size, [&](const Dim& symbol) {
      return *symbol.as_symbol() == batch || aliases.contains(*symbol.as_symbol()) ? batch_size() : symbol;
    });
  }
  Dim alone(const Dim& size) const { return unified(size).substitute({{batch, 1}}); }
  bool is_shared(const Dim& size) const {
    return std::ranges::none_of(size.symbols(), [&](const std::string& name) {
      return name == batch || aliases.contains(name) || mixed.contains(name);
    });
  }
  bool are_shared(const Dims& sizes) const {
    return std::ranges::all_of(sizes, [&](const Dim& size) { return is_shared(size); });
  }
  /// Whether a size is the batch size times a shared one.
  bool grows_with_batch(const Dim& size) const {
    return !is_shared(size) && is_shared(alone(size)) && unified(size) == batch_size() * alone(size);
  }
};

std::optional<Dim> exact_quotient(const Dim& a, const Dim& b) {
  if (b == 0) return std::nullopt;
  const Dim quotient = floor_div(a, b);
  return quotient * b == a ? std::optional(quotient) : std::nullopt;
}

class Prover {
 public:
  Prover(const ir::Graph& graph, Symbols& symbols)
      : graph_(graph), symbols_(symbols), roles_(graph.values.size()) {}

  Roles outputs_for(const Roles& inputs) && {
    for (size_t i = 0; i < inputs.size(); ++i) assign(graph_.inputs[i].value, inputs[i]);
    for (const Node& node : graph_.nodes) visit(node);
    Roles outputs;
    for (const ir::NamedValue& output : graph_.outputs) outputs.push_back(role(output.value));
    return outputs;
  }

 private:
  Role role(Value value) const { return value ? roles_[value.id] : Role{}; }
  const Dims& shape(Value value) const { return *graph_[value].type.shape; }
  int rank(Value value) const { return static_cast<int>(shape(value).size()); }
  Roles roles_of(std::span<const Value> values) const {
    Roles roles;
    for (const Value value : values) roles.push_back(role(value));
    return roles;
  }
  bool has_only_shared_inputs(const Node& node) const {
    return std::ranges::all_of(node.inputs, [&](Value input) { return role(input).kind == Shared; });
  }

  /// A role holds only if the shape bears it out.
  void assign(Value value, const Role& role) {
    const Type& type = graph_[value].type;
    bool fits = role.kind == Shared || type.is_plannable();
    for (int axis = 0; fits && type.shape && axis < rank(value); ++axis) {
      const Dim& size = shape(value)[axis];
      const bool holds_samples = role.kind != Shared && axis == role.axis;
      fits = holds_samples ? symbols_.grows_with_batch(size) : symbols_.is_shared(size);
    }
    roles_[value.id] = fits ? role : Role{Mixed};
  }

  void visit(const Node& node) {
    checkpoint();
    const bool has_bodies = !node.op->bodies().empty();
    const Roles found = has_bodies ? through_bodies(node) : Roles{};
    const bool sizes_are_shared =
        has_bodies ? std::ranges::count(found, Mixed, &Role::kind) == 0
                   : has_only_shared_inputs(node) && through_operator(node, 0).kind == Shared;
    if (!sizes_are_shared) symbols_.mixed.insert(node.defines.begin(), node.defines.end());

    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const ir::ValueInfo& output = graph_[node.outputs[i]];
      if (output.constant) continue;
      if (output.content) {
        assign(node.outputs[i], {symbols_.are_shared(*output.content) ? Shared : Mixed});
      } else {
        assign(node.outputs[i], has_bodies ? found[i] : through_operator(node, i));
      }
    }
  }

  Role through_operator(const Node& node, size_t output) const {
    if (is_any<Random, Deferred, Unsupported>(node.op) || !symbols_.are_shared(node.op->dims()))
      return {Mixed};
    if (has_only_shared_inputs(node)) return from_shared_inputs(node);
    const auto is_plannable = [&](Value value) { return !value || graph_[value].type.is_plannable(); };
    if (!std::ranges::all_of(node.inputs, is_plannable) || !is_plannable(node.outputs[output]))
      return {Mixed};

    if (is_any<Reshape>(node.op)) return through_reshape(node);
    if (const std::optional<Role> own = picked_from_own_sample(node)) return *own;
    return through_aligned_axes(node, output);
  }

  /// These two operators make a batch out of nothing.
  Role from_shared_inputs(const Node& node) const {
    if (!is_any<Expand, Range>(node.op)) return {Shared};
    const std::optional<int> axis = batch_axis_of(node.outputs[0]);
    if (!axis) return {Shared};
    if (is_any<Range>(node.op)) {
      const bool numbers_samples = counts_from_zero(node) && symbols_.alone(shape(node.outputs[0])[0]) == 1;
      return {numbers_samples ? Numbering : Mixed};
    }
    const int source = *axis - (rank(node.outputs[0]) - rank(node.inputs[0]));
    if (source >= 0 && shape(node.inputs[0])[source] != 1) return {Mixed};
    return {Batched, *axis, symbols_.alone(shape(node.outputs[0])[*axis])};
  }

  Role through_aligned_axes(const Node& node, size_t output) const {
    const Value result = node.outputs[output];
    std::optional<Role> common;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Role own = role(node.inputs[i]);
      if (own.kind == Shared) continue;
      if (own.kind == Mixed || (own.kind == Numbering && node.op->mode() != ir::Op::Mode::View))
        return {Mixed};
      const std::optional<int> axis = aligned_axis(graph_, node, i, own.axis, output);
      if (!axis) return {Mixed};
      if (symbols_.unified(shape(node.inputs[i])[own.axis]) != symbols_.unified(shape(result)[*axis]))
        return {Mixed};
      own.axis = *axis;
      if (common && own != *common) return {Mixed};
      common = own;
    }

    // A shared input must not give each place in the batch its own elements.
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value input = node.inputs[i];
      if (!input || role(input).kind != Shared) continue;
      for (int axis = 0; axis < rank(input); ++axis) {
        const bool broadcasts = shape(input)[axis] == 1 && !is_any<ScatterElements, Append>(node.op);
        if (!broadcasts && aligned_axis(graph_, node, i, axis, output) == common->axis) return {Mixed};
      }
    }
    return *common;
  }

  /// Seen flat, the elements are [before, N, after], and a reshape changes neither count. A graph may spell
  /// one of them in two ways that only a constraint makes equal, so either will do.
  Role through_reshape(const Node& node) const {
    Role own = role(node.inputs[0]);
    const std::optional<int> axis = batch_axis_of(node.outputs[0]);
    if (own.kind == Mixed || !axis) return {Mixed};
    const std::span from(shape(node.inputs[0]));
    const std::span to(shape(node.outputs[0]));
    const auto count = [&](std::span<const Dim> sizes) { return symbols_.alone(product(sizes)); };

    std::optional<Dim> run =
        exact_quotient(own.run * count(from.subspan(own.axis + 1)), count(to.subspan(*axis + 1)));
    if (!run || !exact_quotient(symbols_.alone(to[*axis]), *run)) {
      const std::optional<Dim> before = exact_quotient(count(from.first(own.axis + 1)), own.run);
      run = before ? exact_quotient(count(to.first(*axis + 1)), *before) : std::nullopt;
    }
    if (!run || !exact_quotient(symbols_.alone(to[*axis]), *run)) return {Mixed};
    return {own.kind, *axis, *run};
  }

  /// x[arange(N), i], as exporters write it: a GatherND, or a Gather from x with two axes joined.
  std::optional<Role> picked_from_own_sample(const Node& node) const {
    if (!is_any<Gather, GatherND>(node.op)) return std::nullopt;
    const Role x = role(node.inputs[0]);
    if (x.kind != Batched || x.axis != 0 || symbols_.alone(shape(node.inputs[0])[0]) != x.run)
      return std::nullopt;

    std::optional<Role> found;
    if (const auto* gather = node.op.as<Gather>(); gather != nullptr && gather->axis == 0)
      found = flat_positions(node.inputs[1], x.run);
    if (const auto* gather = node.op.as<GatherND>();
        gather != nullptr && gather->batch_axes == 0 && x.run == 1)
      found = index_tuples(node.inputs[1]);
    if (found) found->kind = Batched;
    return found;
  }

  /// The numbering in `numbering * run + i`, where i is known to lie in [0, run).
  std::optional<Role> flat_positions(Value positions, const Dim& run) const {
    if (role(positions).kind == Numbering) return run == 1 ? std::optional(role(positions)) : std::nullopt;
    for (const auto& [scaled, offset] : operands_of(positions, Binary::Kind::Add)) {
      for (const auto& [numbers, factor] : operands_of(scaled, Binary::Kind::Mul)) {
        Role found = role(numbers);
        const Values factors{factor};
        if (found.kind != Numbering || ir::Signature(graph_, factors).content(0) != Dims{run}) continue;
        if (role(offset).kind != Shared || !counts_below(offset, run)) continue;
        const int from_end = rank(numbers) - found.axis;
        if (from_end <= rank(offset) && shape(offset).end()[-from_end] != 1) continue;
        found.axis = rank(positions) - from_end;
        return found;
      }
    }
    return std::nullopt;
  }

  /// The numbering in tuples that are joined from it and from each sample's own indices.
  std::optional<Role> index_tuples(Value tuples) const {
    const Node* joined = graph_.producer(tuples);
    const auto* concat = joined != nullptr ? joined->op.as<Concat>() : nullptr;
    if (concat == nullptr || concat->axis != rank(tuples) - 1) return std::nullopt;
    const Role first = role(joined->inputs[0]);
    const auto is_own = [&](Value part) { return role(part) == Role{Batched, first.axis, first.run}; };
    const bool fits = first.kind == Numbering && shape(joined->inputs[0]).back() == 1 &&
                      std::all_of(joined->inputs.begin() + 1, joined->inputs.end(), is_own);
    return fits ? std::optional(first) : std::nullopt;
  }

  /// In both orders, if that operator computes the value.
  std::vector<std::pair<Value, Value>> operands_of(Value value, Binary::Kind kind) const {
    const Node* node = graph_.producer(value);
    if (node == nullptr || !node->op->equals(Binary{kind})) return {};
    return {{node->inputs[0], node->inputs[1]}, {node->inputs[1], node->inputs[0]}};
  }

  bool counts_from_zero(const Node& range) const {
    const ir::Signature in(graph_, range.inputs);
    return in.content(0) == Dims{0} && in.content(1) == Dims{1};
  }

  /// Whether all elements are in [0, limit): as constants, or since they come from such a range.
  bool counts_below(Value value, const Dim& limit) const {
    if (const std::optional<Dims> known = ir::content_of(graph_[value])) {
      return std::ranges::all_of(
          *known, [&](const Dim& i) { return provably_at_most(0, i) && provably_at_most(i + 1, limit); });
    }
    for (const Node* node = graph_.producer(value); node != nullptr;) {
      if (const auto* range = node->op.as<Range>())
        return counts_from_zero(*node) && provably_at_most(range->count, limit);
      const bool adds_zero = node->op->equals(Binary{Binary::Kind::Add}) &&
                             ir::Signature(graph_, node->inputs).content(1) == Dims{0};
      if (node->op->mode() != ir::Op::Mode::View && !adds_zero) break;
      node = graph_.producer(node->inputs[0]);
    }
    return false;
  }

  std::optional<int> batch_axis_of(Value value) const {
    for (int axis = 0; axis < rank(value); ++axis) {
      if (!symbols_.is_shared(shape(value)[axis])) return axis;
    }
    return std::nullopt;
  }

  Roles through_bodies(const Node& node) const {
    const Roles inputs = roles_of(node.inputs);
    std::optional<Roles> found;
    if (const auto* branch = node.op.as<If>()) found = through_branches(*branch, inputs);
    if (const auto* loop = node.op.as<Loop>()) found = through_loop(*loop, inputs);
    return found.value_or(Roles(node.outputs.size(), {Mixed}));
  }

  std::optional<Roles> through_branches(const If& op, const Roles& inputs) const {
    if (inputs[0].kind != Shared) return std::nullopt;
    std::optional<Roles> common;
    auto next = inputs.begin() + 1;
    for (const Body& body : op.bodies) {
      const Roles captured(next, next + std::ssize(body->inputs));
      next += std::ssize(body->inputs);
      if (std::ranges::any_of(body->nodes, [](const Node& node) { return is_any<Fail>(node.op); })) continue;
      const Roles outputs = Prover(*body, symbols_).outputs_for(captured);
      if (common && outputs != *common) return std::nullopt;
      common = outputs;
    }
    return common;
  }

  /// All samples must take the same number of turns, and each turn must leave the roles as it found them.
  std::optional<Roles> through_loop(const Loop& op, Roles inputs) const {
    inputs.resize(op.bodies[0]->inputs.size() + 1);
    if (inputs[0].kind != Shared || inputs[1].kind != Shared) return std::nullopt;
    inputs.erase(inputs.begin());
    Roles outputs = Prover(*op.bodies[0], symbols_).outputs_for(inputs);
    const auto stacked = outputs.begin() + 1 + static_cast<ptrdiff_t>(op.carried);
    if (!std::equal(outputs.begin(), stacked, inputs.begin())) return std::nullopt;
    for (Role& role : std::span(stacked, outputs.end())) role.axis += role.kind == Batched ? 1 : 0;
    outputs.erase(outputs.begin());
    return outputs;
  }

  const ir::Graph& graph_;
  Symbols& symbols_;
  Roles roles_;  // by value
};

/// The symbol on the axis that the layout calls N, or else on the first.
const std::string* leading_symbol(const Type& type, const Layout& layout) {
  const int axis = layout.batch_axis().value_or(0);
  return type.is_plannable() && axis < std::ssize(*type.shape) ? (*type.shape)[axis].as_symbol() : nullptr;
}

/// Inputs with a layout know best which symbol is the batch size.
std::vector<std::string> batch_symbols(const ir::Graph& graph, std::span<const Layout> layouts) {
  std::vector<std::string> names;
  for (const bool has_layout : {true, false}) {
    for (const ir::NamedValue& input : graph.inputs) {
      const Layout& layout = layouts[input.value.id];
      const std::string* name = leading_symbol(graph[input.value].type, layout);
      if (layout.defined() == has_layout && name != nullptr && std::ranges::count(names, *name) == 0)
        names.push_back(*name);
    }
  }
  return names;
}

std::optional<BatchAxes> prove(const ir::Graph& graph, Symbols symbols) {
  for (const ir::Constraint& constraint : graph.constraints) {
    const auto& [relation, left, right] = constraint.condition;
    if (Condition{relation, symbols.alone(left), symbols.alone(right)}.decide() == false) return std::nullopt;
  }
  BatchAxes axes{symbols.batch};
  Roles inputs;
  for (const ir::NamedValue& input : graph.inputs) {
    const Dims shape = graph[input.value].type.shape.value_or(Dims{});
    const auto found = std::ranges::find_if(shape, [&](const Dim& size) { return !symbols.is_shared(size); });
    const int axis = found != shape.end() ? static_cast<int>(found - shape.begin()) : -1;
    axes.inputs.push_back(axis);
    inputs.push_back(axis >= 0 ? Role{Batched, axis} : Role{Shared});
  }
  for (const Role& output : Prover(graph, symbols).outputs_for(inputs)) {
    const Dims& shape = graph[graph.outputs[axes.outputs.size()].value].type.shape.value_or(Dims{});
    if (output.kind != Batched || symbols.alone(shape[output.axis]) != 1) return std::nullopt;
    axes.outputs.push_back(output.axis);
  }
  return axes;
}

}  // namespace

std::optional<BatchAxes> prove_independent_samples(const ir::Graph& graph,
                                                   std::span<const Layout> layouts) try {
  const std::vector<std::string> names = batch_symbols(graph, layouts);
  if (names.empty()) return std::nullopt;
  std::optional<BatchAxes> axes = prove(graph, {names[0]});
  // Some exporters give the batch axis of each input a name of its own.
  if (!axes && names.size() > 1) axes = prove(graph, {names[0], {names.begin() + 1, names.end()}});
  return axes;
} catch (const Error&) {
  return std::nullopt;  // a formula grew too large
}

}  // namespace axil::ops
