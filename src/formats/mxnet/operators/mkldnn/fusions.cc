// The operators that MXNet fuses for MKL-DNN. Each holds the graph that it has replaced.
#include <algorithm>
#include <cfloat>

#include "formats/mxnet/operators/mkldnn/quantized.h"
#include "formats/mxnet/table.h"
#include "formats/mxnet/translation.h"
#include "ops/elementwise/quantize.h"

namespace axil::mxnet {
namespace {

/// The graph that a fused operator has replaced, and the values for its variables.
struct Fusion {
  SymbolPtr graph;
  Exprs inputs;

  Expr result(Builder& b) const { return {b, translate_subgraph(b, graph, values_of(inputs))[0]}; }
};

/// Moves a batch norm into the weights of the convolution before it, which cannot be done once they are
/// quantised. The inputs are data, weight, bias?, gamma, beta, mean, variance, and then any other.
void fold_batch_norm(Fusion& fusion) {
  Symbol graph = *fusion.graph;
  const auto conv = std::ranges::find(graph.nodes, "Convolution", &SymbolNode::op);
  const auto norm = std::ranges::find(graph.nodes, "BatchNorm", &SymbolNode::op);
  if (conv >= norm || norm == graph.nodes.end() || conv->inputs.size() < 2 || norm->inputs.size() != 5)
    return;
  Exprs& inputs = fusion.inputs;
  const size_t gamma = conv->inputs.size();
  check(inputs.size() >= gamma + 4, "the inputs of its batch norm are missing");

  const Attributes settings(*find_operator(norm->op), norm->parameters);
  const Expr scale = (settings.flag("fix_gamma") ? inputs[gamma].scalar_like(1) : inputs[gamma]) /
                     (inputs[gamma + 3] + settings.real("eps")).apply(UnaryKind::Sqrt);
  const Expr centred_bias = gamma > 2 ? inputs[2] - inputs[gamma + 2] : -inputs[gamma + 2];
  inputs[1] = inputs[1] * scale.along_axis(0, inputs[1].rank());
  inputs[gamma + 1] = inputs[gamma + 1] + centred_bias * scale;

  // Beta is the bias now. Nodes come after their inputs, so the convolution takes the norm's place.
  SymbolNode folded = *conv;
  folded.inputs = {conv->inputs[0], conv->inputs[1], norm->inputs[2]};
  folded.parameters["no_bias"] = "False";
  *norm = std::move(folded);
  fusion.graph = std::make_shared<const Symbol>(std::move(graph));
}

/// Weights that are stored as floats get a step for each filter, or one for all.
Expr rounded_weights(const Expr& weights, bool by_filter) {
  const Expr magnitudes =
      weights.apply(UnaryKind::Abs).reduce(ReduceKind::Max, axes_between(by_filter ? 1 : 0, weights.rank()));
  const Expr steps = maximum(magnitudes / (INT8_MAX + 0.5), FLT_MIN);
  return weights.apply(ops::Quantize{DType::Int8}, {steps}).apply(ops::Dequantize{}, {steps});
}

bool is_never_negative(const SymbolNode& node) {
  constexpr std::string_view kFunctions[] = {"relu", "sigmoid", "softrelu", "square", "sqrt", "exp", "abs"};
  const auto kind = node.parameters.find("act_type");
  const std::string_view function = kind == node.parameters.end() ? node.op : kind->second;
  return node.op == "clip" || std::ranges::count(kFunctions, function) > 0;
}

Exprs fused(MxnetOp& op, bool has_weights) {
  if (!op.flag("quantized")) return {Fusion{op.subgraph(0), op.all()}.result(op.b)};
  Fusion fusion{op.subgraph(0), real_values(quantized_inputs(op))};
  if (has_weights && fusion.inputs.size() > 1 && is_float(op.in(1).dtype())) {
    fold_batch_norm(fusion);
    fusion.inputs[1] = rounded_weights(fusion.inputs[1], is_calibrated(op) || op.flag("enable_float_output"));
  }
  const Expr y = fusion.result(op.b);
  if (op.flag("enable_float_output")) return {y};
  // These integers only go to a requantize, so any range will do that holds them.
  if (!is_calibrated(op))
    return quantized(y, DType::Int32, symmetric_range(range_of_elements(y).magnitude() * 2)).outputs();
  const Symbol& graph = *op.subgraph(0);
  const DType dtype = is_never_negative(graph.nodes[graph.heads[0].node]) ? DType::UInt8 : DType::Int8;
  return quantized(y, dtype, calibrated_range(op)).outputs();
}

}  // namespace

void add_fusions(Translations& t) {
  t.add("_sg_mkldnn_conv _sg_mkldnn_fully_connected", [](MxnetOp& op) { return fused(op, true); });
  t.add("_sg_mkldnn_selfatt_qk _sg_mkldnn_selfatt_valatt", [](MxnetOp& op) { return fused(op, false); });
}

}  // namespace axil::mxnet
