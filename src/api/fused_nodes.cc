#include "api/fused_nodes.h"

#include "api/state.h"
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

}  // namespace

const onnx::ModelProto* own_fused_model(const Graph& graph) {
  const Graph::State& state = graph.state();
  const onnx::ModelProto* own = onnx::model_of(*state.importer);
  if (own == nullptr || state.has_chosen_shapes || !state.options.outputs.empty()) return nullptr;
  return own->functions.empty() && has_fused_nodes(own->graph) ? own : nullptr;
}

}  // namespace axil::api
