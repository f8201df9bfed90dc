#include "graph/graph.h"

#include "base/error.h"
#include "graph/importer.h"

namespace axil::ir {

void Op::Interface::run(const Call& /*call*/) const { fail("{} has no kernel", name()); }

std::optional<Geometry> Op::Interface::view(const Geometry& /*input*/, const Shape& /*output*/,
                                            const Bindings& /*sizes*/) const {
  fail("{} is not a view", name());
}

std::vector<Datum> Op::Interface::evaluate(DynamicCall& /*call*/) const { fail("{} is not dynamic", name()); }

Op Op::Interface::with_bodies(const std::vector<Body>& /*bodies*/) const { fail("{} has no bodies", name()); }

std::string to_string(const Origin& origin) {
  return origin.name.empty() ? escape(origin.op) : escape(origin.op) + " " + quote(origin.name);
}

std::string label(const Origins& origins) { return origins.empty() ? "a node" : to_string(*origins.front()); }

std::string Constraint::cause() const { return str("{} needs {}", label(origins), need); }

std::string Constraint::cause(FunctionRef<Dim(const Dim&)> shown) const {
  return str("{} needs {}", label(origins), need.spell(shown));
}

std::string to_string(const Graph& graph) {
  const auto list = [&](const Values& values) {
    std::string text;
    for (const Value value : values) {
      if (!text.empty()) text += ", ";
      text += !value ? "_" : graph[value].constant ? to_string(graph[value].type) : str("%{}", value.id);
    }
    return text;
  };
  std::string text;
  for (const NamedValue& input : graph.inputs)
    text += str("%{} = input {}\n", input.value.id, graph[input.value].type);
  for (const Node& node : graph.nodes) {
    text += str("{} = {}<{}>({}) {}\n", list(node.outputs), node.op->name(), node.op->describe(),
                list(node.inputs), node.outputs.empty() ? Type{} : graph[node.outputs[0]].type);
  }
  for (const NamedValue& output : graph.outputs) text += str("output {}\n", list({output.value}));
  return text;
}

Dim unnamed_axis(size_t input, size_t axis) { return Dim::symbol(str("?{}.{}", input, axis)); }

bool is_unnamed_axis(const Dim& dim) {
  return dim.as_symbol() != nullptr && dim.as_symbol()->starts_with('?');
}

}  // namespace axil::ir
