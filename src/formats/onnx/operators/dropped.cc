// The experimental operators that ONNX dropped in opset 10. Converters from Core ML and Caffe2 wrote them.
#include "formats/onnx/operators.h"
#include "formats/onnx/operators/activations.h"

namespace axil::onnx {
namespace {

Values affine(OnnxNode& node) { return {node.in() * node.real("alpha", 1) + node.real("beta", 0)}; }

Values scale(OnnxNode& node) { return {node.in() * node.real("scale", 1)}; }

Values activation(OnnxNode& node, std::string_view name) {
  return {
      named_activation(name, node.in(), [&](std::string_view parameter) { return node.real(parameter); })};
}

Values image_scaler(OnnxNode& node) {
  const Expr scaled = node.in().of_rank(4, "the input") * node.real("scale", 1);
  const std::vector<float> bias = node.reals("bias");
  if (bias.empty()) return {scaled};
  node.builder().require(Condition::equal(scaled.dim(1), std::ssize(bias)), "{} channels", bias.size());
  return {scaled + node.vector(bias).cast(scaled.dtype()).along_axis(1, 4)};
}

Values crop(OnnxNode& node) {
  const Expr x = node.in().of_rank(4, "the input");
  const Dims border = to_dims(node.integers("border"));
  check(border.size() == 4, "its border must have 4 widths: left, top, right and bottom");
  const Dim& left = border[0];
  const Dim& top = border[1];
  Dims extent = to_dims(node.integers("scale"));
  if (extent.empty()) extent = {x.dim(2) - top - border[3], x.dim(3) - left - border[2]};
  check(extent.size() == 2, "its scale must be a height and a width");
  return {x.slice(2, top, extent[0]).slice(3, left, extent[1])};
}

}  // namespace

void add_dropped_operators(Operators& operators) {
  operators.add({
      {"Affine", affine, Keeps::Shape},
      {"Crop", crop, Keeps::Rank},
      {"DynamicSlice", [](OnnxNode& node) { return as_standard(node, "Slice"); }, Keeps::Rank},
      {"ImageScaler", image_scaler, Keeps::Shape},
      {"ParametricSoftplus", [](OnnxNode& node) { return activation(node, "ParametricSoftplus"); },
       Keeps::Shape},
      {"Scale", scale, Keeps::Shape},
      {"ScaledTanh", [](OnnxNode& node) { return activation(node, "ScaledTanh"); }, Keeps::Shape},
  });
}

}  // namespace axil::onnx
