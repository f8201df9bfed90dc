#include "report/view/written.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "base/error.h"
#include "graph/analysis.h"
#include "ops/analysis/layouts.h"
#include "ops/control/deferred.h"

namespace axil::report {
namespace {

using Kind = Drawing::Node::Kind;
using Role = ir::Outline::Variable::Role;

/// A core graph, with what is looked up in it.
struct Core {
  const ir::Graph& graph;
  std::vector<Layout> layouts;
  std::vector<bool> named;
};

/// A value of the core graph, or of one of its bodies.
struct Place {
  const Core* core = nullptr;
  ir::Value value;

  explicit operator bool() const { return core != nullptr; }
  const ir::ValueInfo& operator*() const { return core->graph[value]; }
  bool operator==(const Place&) const = default;
};

/// The names of one outline.
struct Scope {
  const Scope* outer = nullptr;
  std::optional<int> body;
  std::unordered_map<std::string_view, Place> places;
  std::unordered_map<std::string_view, int> tensors;
  std::unordered_map<std::string_view, int> nodes;  ///< By their own names, and by those of their results.
};

class Joiner {
 public:
  Written join(const ir::Outline& outline, const ir::Graph& graph) && {
    Scope scope;
    // A file that has no subgraphs may still have loops, whose nodes the importer has moved into bodies.
    const bool is_flat =
        std::ranges::all_of(outline.nodes, [](const auto& node) { return node.bodies.empty(); });
    learn_names(graph, scope, is_flat);
    add(outline, scope);

    if (graph.outputs.empty()) {
      for (const std::string& name : outline.outputs) add_output(name, tensor_named(name, scope));
    }
    for (const ir::NamedValue& output : graph.outputs) add_output(output.name, tensor_of(output, scope));
    settle_costs(graph, std::nullopt);
    return std::move(written_);
  }

 private:
  void learn_names(const ir::Graph& graph, Scope& scope, bool with_bodies) {
    Core& core =
        cores_.emplace_back(Core{graph, ops::infer_layouts(graph), std::vector<bool>(graph.values.size())});
    for (const ir::NamedValue& named : graph.names) {
      core.named[named.value.id] = true;
      scope.places.try_emplace(named.name, Place{&core, named.value});
    }
    if (!with_bodies) return;
    for (const ir::Node& node : graph.nodes) {
      for (const ir::Body& body : node.op->bodies()) learn_names(*body, scope, true);
    }
  }

  void add(const ir::Outline& outline, Scope& scope) {
    for (const ir::Outline::Variable& variable : outline.variables) add_variable(variable, scope);
    // All results come first, since a node may read those of later ones.
    const int first = static_cast<int>(drawing_.nodes.size());
    for (const ir::Outline::Node& node : outline.nodes) declare(node, scope);
    for (int i = 0; i < std::ssize(outline.nodes); ++i) connect(outline.nodes[i], first + i, scope);
  }

  int define(const std::string& name, Scope& scope) {
    const auto [entry, is_new] = scope.tensors.try_emplace(name, static_cast<int>(places_.size()));
    if (!is_new) return entry->second;
    const auto found = scope.places.find(name);
    const Place place = places_.emplace_back(found == scope.places.end() ? Place{} : found->second);
    if (!place) return drawing_.add(Drawing::Tensor{name});
    return drawing_.add(Drawing::Tensor{.name = name,
                                        .type = (*place).type,
                                        .layout = place.core->layouts[place.value.id],
                                        .elements = elements_text(*place)});
  }

  void store(int id, const ir::ConstantPtr& constant) {
    Drawing::Tensor& tensor = drawing_.tensors[id];
    const ir::ValueInfo value{.type = {constant->dtype(), to_dims(constant->shape())}, .constant = constant};
    stored_.insert(id);
    tensor.type = value.type;
    tensor.layout = {};
    tensor.elements = elements_text(value);
    tensor.parameters = ir::is_weight(value) ? constant->size() : 0;
    const bool has_numbers = constant->dtype() != DType::String && constant->size() > 0;
    if (has_numbers && tensor.elements.empty()) tensor.stored = constant;
  }

  void add_variable(const ir::Outline::Variable& variable, Scope& scope) {
    const int id = define(variable.name, scope);
    const Place place = places_[id];
    Drawing::Tensor& tensor = drawing_.tensors[id];
    tensor.label = variable.label;
    if (!place) tensor.type = variable.type;
    if (variable.role == Role::Input) {
      const int node = drawing_.add(Drawing::Node{.kind = Kind::Input,
                                                  .name = variable.name,
                                                  .body = scope.body,
                                                  .outputs = {id},
                                                  .label = variable.label});
      scope.nodes.try_emplace(variable.name, node);
      claim(place, node);
    } else if (variable.role == Role::Stored) {
      const ir::ConstantPtr& constant = place && (*place).constant ? (*place).constant : variable.constant;
      const std::optional<Shape> shape = tensor.type.shape ? to_shape(*tensor.type.shape) : std::nullopt;
      if (constant) {
        store(id, constant);
      } else if (shape) {
        tensor.parameters = element_count(*shape);
      }
    }
  }

  void declare(const ir::Outline::Node& node, Scope& scope) {
    const int id = drawing_.add(Drawing::Node{.op = node.op,
                                              .name = node.name,
                                              .body = scope.body,
                                              .attributes = node.attributes,
                                              .doc = node.doc,
                                              .label = node.label});
    written_.by_label.try_emplace(to_string(ir::Origin{node.op, node.name}), id);
    scope.nodes[node.name] = id;
    for (const std::string& name : node.outputs) {
      if (name.empty()) continue;
      drawing_.nodes[id].outputs.push_back(define(name, scope));
      scope.nodes.try_emplace(name, id);
    }
  }

  void connect(const ir::Outline::Node& from, int id, Scope& scope) {
    Drawing::Node& node = drawing_.nodes[id];
    for (const std::string& name : from.inputs) {
      if (!name.empty()) node.inputs.push_back(tensor_named(name, scope));
    }
    for (const std::string& name : from.after) {
      if (const auto found = scope.nodes.find(name); found != scope.nodes.end())
        node.after.push_back(found->second);
    }

    const ir::Node* holder = nullptr;
    bool computes = !from.bodies.empty();
    node.precomputed = !node.outputs.empty();
    for (const int output : node.outputs) {
      const Place place = places_[output];
      const auto is_passed_on = [&](int input) { return places_[input] == place; };
      if (std::ranges::none_of(node.inputs, is_passed_on)) holder = claim(place, id, holder);
      node.precomputed &= place && ((*place).constant || (*place).content);
      computes |= !place || !(*place).constant || (*place).producer >= 0;
      // A body has lost the nodes that it has folded.
      computes = computes || (*place).constant->folding() != nullptr;
    }
    // What only holds a constant, or renames one, is drawn as that constant, unless it has a label to show,
    // as the entry to a loop has.
    const auto is_constant = [&](int input) { return places_[input] && (*places_[input]).constant; };
    if (!computes && node.precomputed && node.label.empty() &&
        std::ranges::all_of(node.inputs, is_constant)) {
      node.kind = Kind::Constant;
      for (const int output : node.outputs) store(output, (*places_[output]).constant);
    } else if (node.inputs.empty() && node.outputs.size() == 1 && stored_.contains(node.outputs[0])) {
      node.kind = Kind::Constant;
      node.precomputed = true;
    }

    const bool bodies_match = holder != nullptr && holder->op->bodies().size() == from.bodies.size();
    for (size_t i = 0; i < from.bodies.size(); ++i) {
      Scope inner{&scope, drawing_.add(Drawing::Body{from.bodies[i].name, id})};
      if (bodies_match) {
        drawing_.bodies[*inner.body].core = holder->op->bodies()[i].get();
        learn_names(*holder->op->bodies()[i], inner, false);
      }
      add(from.bodies[i], inner);
      for (const std::string& name : from.bodies[i].outputs) {
        drawing_.bodies[*inner.body].results.push_back(tensor_named(name, inner));
      }
    }
  }

  /// Gives `owner` the core nodes that compute `place` from other named values. Returns one that has bodies.
  const ir::Node* claim(Place place, int owner, const ir::Node* holder = nullptr) {
    for (ir::Values pending(place ? 1 : 0, place.value); !pending.empty();) {
      const ir::Node* node = place.core->graph.producer(pending.back());
      pending.pop_back();
      if (node == nullptr || !owners_.try_emplace(node, owner).second) continue;
      for (const auto& origin : node->origins) written_.by_origin.try_emplace(origin.get(), owner);
      if (!node->op->bodies().empty()) holder = node;
      for (const ir::Value input : node->inputs) {
        if (input && !place.core->named[input.id]) pending.push_back(input);
      }
    }
    return holder;
  }

  /// A name that nothing defines still gets a tensor, so that a broken file can be looked at.
  int tensor_named(const std::string& name, Scope& scope) {
    for (const Scope* around = &scope; around != nullptr; around = around->outer) {
      if (const auto found = around->tensors.find(name); found != around->tensors.end()) return found->second;
    }
    return define(name, scope);
  }

  /// Users may ask for a tensor by another name than the outline has for it.
  int tensor_of(const ir::NamedValue& output, Scope& scope) {
    if (scope.tensors.contains(output.name)) return tensor_named(output.name, scope);
    const auto same =
        std::ranges::find(places_.rbegin(), places_.rend(), Place{&cores_.front(), output.value});
    if (same == places_.rend()) return tensor_named(output.name, scope);
    return static_cast<int>(places_.rend() - same) - 1;
  }

  void add_output(const std::string& name, int tensor) {
    drawing_.add(Drawing::Node{.kind = Kind::Output, .name = name, .inputs = {tensor}});
  }

  /// Nodes of a body that the outline does not show count towards the node that holds it.
  void settle_costs(const ir::Graph& graph, std::optional<int> holder, bool holder_pays = true) {
    for (const ir::Node& node : graph.nodes) {
      const auto found = owners_.find(&node);
      const bool is_shown = found != owners_.end();
      const std::optional<int> owner = is_shown ? found->second : holder;
      const bool pays = is_shown || holder_pays;
      for (const ir::Body& body : node.op->bodies()) {
        settle_costs(*body, owner, pays && &body == node.op->bodies().data());
      }
      if (!owner || !node.op->bodies().empty()) continue;
      Drawing::Node& drawn = drawing_.nodes[*owner];
      if (const auto* op = node.op.as<ops::Unsupported>()) drawn.problem = str("Not supported: {}", op->what);
      if (pays && !node.outputs.empty() && !graph[node.outputs[0]].constant) {
        drawn.flops = drawn.flops + ir::count_flops(graph, node);
      }
    }
  }

  Written written_;
  Drawing& drawing_ = written_.drawing;
  std::deque<Core> cores_;
  std::vector<Place> places_;  // by tensor
  std::unordered_set<int> stored_;
  std::unordered_map<const ir::Node*, int> owners_;
};

}  // namespace

std::optional<int> Written::node_of(const ir::Origin& origin) const {
  const auto owner = by_origin.find(&origin);
  const bool is_owned = owner != by_origin.end();
  // A loop's first test is owned by whatever ends the loop, but is a copy of nodes that are drawn.
  if (is_owned && drawing.nodes[owner->second].op == origin.op) return owner->second;
  if (const auto namesake = by_label.find(to_string(origin)); namesake != by_label.end())
    return namesake->second;
  return is_owned ? std::optional(owner->second) : std::nullopt;
}

Written draw_written(const ir::Outline& outline, const ir::Graph& graph) {
  return Joiner().join(outline, graph);
}

std::string elements_text(const ir::ValueInfo& value) {
  constexpr int64_t kMost = 8;
  std::vector<std::string> elements;
  if (value.content && std::ssize(*value.content) <= kMost) {
    for (const Dim& element : *value.content) elements.push_back(to_string(element));
  } else if (!value.constant || value.constant->size() > kMost) {
    return {};
  } else if (const Tensor tensor = value.constant->load(); tensor.dtype() == DType::String) {
    for (int64_t i = 0; i < tensor.size(); ++i) elements.push_back(quote(tensor.data<std::string>()[i]));
  } else if (is_float(tensor.dtype()) || tensor.dtype() == DType::UInt64) {
    for (const double element : tensor.to_vector<double>()) elements.push_back(str("{:g}", element));
  } else {
    for (const int64_t element : tensor.to_vector<int64_t>()) elements.push_back(std::to_string(element));
  }
  if (value.type.shape && value.type.shape->empty()) return elements[0];
  std::string text;
  for (const std::string& element : elements) text += (text.empty() ? "" : ", ") + element;
  return "[" + text + "]";
}

}  // namespace axil::report
