#include "graph/analysis.h"
#include "graph/inference.h"
#include "shape/bounds.h"

namespace axil::ir {
namespace {

/// Formulas may differ and still be equal under the graph's constraints, so only a proof counts against them.
bool may_be_same(const Type& a, const Type& b) {
  if (a.dtype != b.dtype || a.shape->size() != b.shape->size()) return false;
  for (size_t i = 0; i < a.shape->size(); ++i) {
    if (provably_differ((*a.shape)[i], (*b.shape)[i])) return false;
  }
  return true;
}

void verify_types(const Graph& graph, const Node& node) {
  Graph scratch;
  Values inputs;
  for (const Value input : node.inputs) {
    inputs.push_back(input ? Value{static_cast<int>(scratch.values.size())} : input);
    if (input) scratch.values.push_back(graph[input]);
  }
  Builder builder(scratch);
  builder.set_origins(node.origins);
  Inference inference(builder, inputs);
  const Types types = node.op->infer(inference);
  check(types.size() == node.outputs.size(), "it has {} outputs, not {}", node.outputs.size(), types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    const Type& recorded = graph[node.outputs[i]].type;
    check(recorded.is_plannable() && may_be_same(recorded, types[i]), "output {} is {}, not {}", i, recorded,
          types[i]);
  }
}

}  // namespace

void verify(const Graph& graph) {
  std::vector<bool> defined(graph.values.size());
  const auto check_defined = [&](Value value) {
    check(value.id < std::ssize(defined) && (defined[value.id] || graph[value].constant),
          "value {} is used before it is defined", value.id);
  };
  for (const NamedValue& input : graph.inputs) defined.at(input.value.id) = true;
  for (const Node& node : graph.nodes) {
    blaming(node.origins, [&] {
      for (const Value input : node.inputs) {
        if (input) check_defined(input);
      }
      for (const Value output : node.outputs) {
        check(!defined.at(output.id) && graph.producer(output) == &node, "value {} has another producer",
              output.id);
        defined[output.id] = true;
      }
      if (node.op->mode() != Op::Mode::Dynamic) verify_types(graph, node);
      for (const Body& body : node.op->bodies()) verify(*body);
    });
  }
  for (size_t id = 0; id < defined.size(); ++id)
    check(defined[id] || graph.values[id].producer < 0, "value {} names a producer that is gone", id);
  for (const NamedValue& output : graph.outputs) {
    check(static_cast<bool>(output.value), "output {} has no value", quote(output.name));
    check_defined(output.value);
  }
}

}  // namespace axil::ir
