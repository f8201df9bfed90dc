#include "report/view/run.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "graph/analysis.h"
#include "ops/control/control.h"
#include "ops/control/deferred.h"
#include "ops/movement/views.h"
#include "runtime/stages.h"

namespace axil::report {
namespace {

/// What a timing tells of its node.
std::string signature(std::string_view op, std::string_view detail, const std::vector<std::string>& origins) {
  return str("{}({}) {}", op, detail, origins);
}

/// A line for each operation of a step that runs several in turn.
ir::Facts settings_of(const ir::Op& op) {
  ir::Facts settings;
  for (const std::string& part : op->describe_parts())
    settings.emplace_back(settings.empty() ? "settings" : "then", part);
  if (settings.empty() && !op->describe().empty()) settings.emplace_back("settings", op->describe());
  return settings;
}

/// The layout of a result that is `original` as it was, or with its channels moved last.
Layout layout_after(const Drawing::Tensor& original, const Type& type) {
  const std::optional<int> channels = original.layout.axis('C');
  if (!channels || !original.type.shape || !type.shape) return {};
  const Dims& shape = *original.type.shape;
  if (shape.size() != original.layout.letters().size()) return {};
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + *channels, order.begin() + *channels + 1, order.end());
  Dims moved;
  for (const int axis : order) moved.push_back(shape[axis]);

  const Layout last = original.layout.permuted(order);
  const bool is_same = *type.shape == shape;
  const bool is_moved = *type.shape == moved;
  if (is_same && is_moved && last != original.layout) return {};  // The sizes do not tell.
  return is_moved ? last : is_same ? original.layout : Layout();
}

class RunDrawer {
 public:
  RunDrawer(Written& written, const Bindings& sizes) : written_(written), sizes_(sizes) {}

  Drawing draw(const ir::Graph& graph, const timing::Profile& profile) && {
    const std::vector<int> results = add(graph, std::nullopt, {});
    for (size_t i = 0; i < results.size(); ++i) {
      drawing_.add(Drawing::Node{
          .kind = Drawing::Node::Kind::Output, .name = graph.outputs[i].name, .inputs = {results[i]}});
    }
    for (const StepTiming& step : profile) {
      if (const std::optional<int> node = node_of(step)) charge(drawing_.nodes[*node], step.seconds);
    }
    return std::move(drawing_);
  }

 private:
  /// Nodes that a timing cannot tell apart. They run in turn.
  struct Alike {
    std::vector<int> nodes;
    size_t turn = 0;
  };

  /// The last inputs of a body are the `captured` tensors. Returns the tensors of its outputs.
  std::vector<int> add(const ir::Graph& graph, std::optional<int> body, std::span<const int> captured) {
    std::vector<std::string_view> names(graph.values.size());
    for (const auto* list : {&graph.names, &graph.outputs, &graph.inputs}) {
      for (const ir::NamedValue& named : *list) {
        if (!named.name.empty()) names[named.value.id] = named.name;
      }
    }
    const std::vector<ir::Access> access = runtime::schedule(graph).access;
    std::vector<int> tensors(graph.values.size(), -1);
    const auto tensors_of = [&](const ir::Values& values) {
      std::vector<int> ids;
      for (const ir::Value value : values) {
        if (!value) continue;
        if (tensors[value.id] < 0) {
          tensors[value.id] = drawing_.add(Drawing::Tensor{.name = std::string(names[value.id]),
                                                           .type = graph[value].type,
                                                           .elements = elements_text(graph[value]),
                                                           .access = access[value.id]});
        }
        ids.push_back(tensors[value.id]);
      }
      return ids;
    };

    const size_t own = graph.inputs.size() - captured.size();
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const ir::Value value = graph.inputs[i].value;
      if (i >= own) {
        tensors[value.id] = captured[i - own];
        continue;
      }
      const std::string name = names[value.id].empty() ? str("input {}", i) : std::string(names[value.id]);
      drawing_.add(Drawing::Node{
          .kind = Drawing::Node::Kind::Input, .name = name, .body = body, .outputs = tensors_of({value})});
      drawing_.tensors.back().layout = graph.inputs[i].layout;
    }
    for (const ir::Node& node : graph.nodes) {
      add(graph, node,
          {.body = body, .inputs = tensors_of(node.inputs), .outputs = tensors_of(node.outputs)});
    }
    ir::Values results;
    for (const ir::NamedValue& output : graph.outputs) results.push_back(output.value);
    return tensors_of(results);
  }

  void add(const ir::Graph& graph, const ir::Node& node, Drawing::Node drawn) {
    const std::string detail = node.op->describe();
    drawn.op = node.op->name();
    drawn.attributes = settings_of(node.op);
    if (node.op->bodies().empty()) drawn.flops = ir::count_flops(graph, node);
    drawn.mode = node.op->mode();
    for (size_t i = 0, present = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] && node.op->may_overwrite(i)) drawn.overwrites.push_back(static_cast<int>(present));
      present += node.inputs[i] ? 1 : 0;
    }
    inherit(node.origins, drawn);
    if (const auto* transpose = node.op.as<ops::Transpose>()) {
      const Layout& before = drawing_.tensors[drawn.inputs[0]].layout;
      drawn.order.assign(transpose->order.begin(), transpose->order.end());
      if (before.defined()) drawing_.tensors[drawn.outputs[0]].layout = before.permuted(drawn.order);
    } else if (const auto* slice = node.op.as<ops::Slice>()) {
      drawn.axis = slice->axis;
      drawn.step = slice->step;
    }
    const int id = drawing_.add(std::move(drawn));

    std::vector<std::string> labels;
    for (const auto& origin : node.origins) labels.push_back(to_string(*origin));
    alike_[signature(node.op->name(), detail, labels)].nodes.push_back(id);
    if (node.op.as<ops::Deferred>() != nullptr && !labels.empty()) deferred_.try_emplace(labels[0], id);
    if (!node.op->bodies().empty()) add_bodies(node, id);
  }

  /// What a node passes on to its bodies is drawn as going straight to where they read it.
  void add_bodies(const ir::Node& node, int id) {
    const auto* loop = node.op.as<ops::Loop>();
    const std::span<const ir::Body> bodies = node.op->bodies();
    const auto capture_count = [&](const ir::Body& body) {
      return body->inputs.size() - (loop != nullptr ? 1 + loop->carried : 0);
    };
    const std::vector<int> inputs = drawing_.nodes[id].inputs;
    size_t next = inputs.size();
    for (const ir::Body& body : bodies) next -= capture_count(body);
    drawing_.nodes[id].inputs.resize(next);
    for (size_t i = 0; i < bodies.size(); ++i) {
      const int body = drawing_.add(Drawing::Body{loop != nullptr ? "body" : i == 0 ? "then" : "else", id});
      drawing_.bodies[body].core = imported_body(drawing_.nodes[id], i);
      std::vector<int> results =
          add(*bodies[i], body, std::span(inputs).subspan(next, capture_count(bodies[i])));
      if (loop != nullptr) drawing_.nodes[id + 1].name = "iteration";  // The body's first input.
      drawing_.bodies[body].results = std::move(results);
      next += capture_count(bodies[i]);
    }
  }

  const ir::Graph* imported_body(const Drawing::Node& step, size_t index) const {
    std::vector<const ir::Graph*> cores;
    for (const Drawing::Body& body : written_.drawing.bodies) {
      if (step.origins.size() == 1 && body.holder == step.origins[0]) cores.push_back(body.core);
    }
    return index < cores.size() ? cores[index] : nullptr;
  }

  /// Names a step and its result after the nodes that it stands for.
  void inherit(const ir::Origins& origins, Drawing::Node& drawn) {
    for (const auto& origin : origins) {
      const std::optional<int> id = written_.node_of(*origin);
      if (id && std::ranges::count(drawn.origins, *id) == 0) drawn.origins.push_back(*id);
    }
    if (drawn.origins.empty()) return;
    const Drawing::Node& last = written_.drawing.nodes[drawn.origins.back()];
    if (!last.outputs.empty() && !drawn.outputs.empty()) {
      Drawing::Tensor& result = drawing_.tensors[drawn.outputs[0]];
      result.layout = layout_after(written_.drawing.tensors[last.outputs[0]], result.type);
    }
    std::ranges::stable_sort(drawn.origins, std::greater(), [&](int origin) { return flops_of(origin); });
    drawn.name = written_.drawing.nodes[drawn.origins[0]].name;
  }

  double flops_of(int origin) const {
    const Dim flops = written_.drawing.nodes[origin].flops.substitute(sizes_);
    return flops.is_constant() ? static_cast<double>(flops.value()) : 0;
  }

  std::optional<int> node_of(const StepTiming& step) {
    if (const auto found = alike_.find(signature(step.op, step.detail, step.origins));
        found != alike_.end()) {
      Alike& alike = found->second;
      const int node = alike.nodes[alike.turn % alike.nodes.size()];
      ++alike.turn;
      return node;
    }
    // A deferred node becomes other steps when it runs.
    const auto found = step.origins.empty() ? deferred_.end() : deferred_.find(step.origins[0]);
    return found == deferred_.end() ? std::nullopt : std::optional(found->second);
  }

  void charge(Drawing::Node& node, double seconds) {
    node.seconds += seconds;
    double total = 0;
    for (const int origin : node.origins) total += flops_of(origin);
    for (const int origin : node.origins) {
      const double share =
          total > 0 ? flops_of(origin) / total : 1.0 / static_cast<double>(node.origins.size());
      written_.drawing.nodes[origin].seconds += seconds * share;
    }
  }

  Written& written_;
  const Bindings& sizes_;
  Drawing drawing_;
  std::unordered_map<std::string, Alike> alike_;
  std::unordered_map<std::string, int> deferred_;
};

}  // namespace

Drawing draw_run(const ir::Graph& graph, Written& written, const timing::Profile& profile,
                 const Bindings& sizes) {
  return RunDrawer(written, sizes).draw(graph, profile);
}

}  // namespace axil::report
