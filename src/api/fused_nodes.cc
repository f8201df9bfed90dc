#include "api/fused_nodes.h"

#include <algorithm>

#include "api/state.h"
#include "formats/onnx/export/draft.h"
#include "formats/onnx/export/export.h"
#include "formats/onnx/onnx.h"

namespace axil::api {
namespace {

bool has_fused_nodes(const onnx::GraphProto& graph) {
  for (const onnx::NodeProto& node : graph.nodes) {
    const bool is_quantized = node.op.starts_with("QLinear") || node.op == "DynamicQuantizeLinear";
    const bool is_fused = node.op == "Attention" || node.op == "SimplifiedLayerNormalization";
    if (is_quantized || is_fused || node.domain == "com.microsoft") return true;
    for (const onnx::AttributeProto& attribute : node.attributes) {
      if (attribute.graph && has_fused_nodes(*attribute.graph)) return true;
    }
  }
  return false;
}

/// Those of `graph`, as the file would declare them. What its own declaration says besides the sizes is kept.
std::vector<onnx::ValueInfoProto> declare(const ir::Graph& graph, const std::vector<ir::NamedValue>& values,
                                          const std::vector<onnx::ValueInfoProto>& own, onnx::Draft& draft) {
  std::vector<onnx::ValueInfoProto> declared;
  for (const ir::NamedValue& named : values) {
    const auto found = std::ranges::find(own, named.name, &onnx::ValueInfoProto::name);
    onnx::TypeProto type = draft.describe(graph[named.value].type);
    if (found != own.end() && (found->type.key != DType::Undefined || !type.shape)) {
      type = found->type;
    } else if (found != own.end() && found->type.shape && found->type.shape->size() == type.shape->size()) {
      for (size_t axis = 0; axis < type.shape->size(); ++axis)
        (*type.shape)[axis].denotation = (*found->type.shape)[axis].denotation;
    }
    declared.push_back({named.name, std::move(type)});
  }
  return declared;
}

/// Gives the file's graph the inputs and outputs of `chosen`.
void redeclare(onnx::GraphProto& own, const ir::Graph& chosen) {
  // The file's opset holds its own types already.
  onnx::Draft draft(INT64_MAX, {});
  own.inputs = declare(chosen, chosen.inputs, own.inputs, draft);
  own.outputs = declare(chosen, chosen.outputs, own.outputs, draft);
  // An input with a default becomes a real one once it is given a shape.
  std::erase_if(own.initializers, [&](const onnx::TensorProto& stored) {
    return std::ranges::count(own.inputs, stored.name, &onnx::ValueInfoProto::name) > 0;
  });
  onnx::tidy(own);
  std::erase_if(own.defaulted_inputs, [&](const onnx::ValueInfoProto& input) {
    return std::ranges::count(own.initializers, input.name, &onnx::TensorProto::name) == 0;
  });
}

}  // namespace

std::optional<onnx::ModelProto> own_fused_model(const Graph& graph) {
  const Graph::State& state = graph.state();
  const onnx::ModelProto* own = onnx::model_of(*state.importer);
  if (own == nullptr || !own->functions.empty() || !has_fused_nodes(own->graph)) return std::nullopt;
  onnx::ModelProto model = *own;
  if (state.has_chosen_shapes || !state.options.outputs.empty()) redeclare(model.graph, state.graph);
  // The chosen outputs may need none of them.
  return has_fused_nodes(model.graph) ? std::optional(std::move(model)) : std::nullopt;
}

}  // namespace axil::api
