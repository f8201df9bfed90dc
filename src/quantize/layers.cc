#include "quantize/layers.h"

#include <algorithm>
#include <cmath>

namespace axil::quantizer {
namespace {

std::optional<Layer> layer_at(const Index& index, size_t position) {
  using enum Layer::Kind;
  const NodeProto& node = index.node(position);
  const bool is_table = is_op(node, "Gather") && integer_attribute(node, "axis", 0) == 0;
  if (!is_table && !is_op(node, "MatMul") && !is_op(node, "Conv")) return std::nullopt;

  Layer layer{.kind = is_table ? Table : Product,
              .position = position,
              .name = node.name.empty() ? node.outputs.at(0) : node.name,
              .input = node.inputs.at(is_table ? 1 : 0),
              .stored = node.inputs.at(is_table ? 0 : 1)};
  if (node.op == "Conv") {
    layer.kind = Convolution;
  } else if (const std::optional<size_t> maker = index.producer(layer.stored)) {
    const NodeProto& transpose = index.node(*maker);
    layer.is_transposed = is_op(transpose, "Transpose") && integer_attribute(transpose, "perm", 1) == 1;
    if (layer.is_transposed) layer.stored = transpose.inputs.at(0);
  }
  layer.weights = index.weights(layer.stored);
  if (!layer.weights || layer.weights->size() == 0) return std::nullopt;
  if (layer.kind != Convolution && layer.weights->shape().size() != 2) return std::nullopt;
  return layer;
}

}  // namespace

Tensor Layer::load() const { return is_transposed ? weights->load().swapaxes(0, 1) : weights->load(); }

Shape Layer::shape() const {
  const Shape& own = weights->shape();
  return is_transposed ? Shape{own[1], own[0]} : own;
}

std::vector<Layer> find_layers(const Index& index) {
  std::vector<Layer> layers;
  for (size_t position = 0; position < index.model().graph.nodes.size(); ++position) {
    if (std::optional<Layer> layer = layer_at(index, position)) layers.push_back(std::move(*layer));
  }
  std::unordered_map<std::string, int> readers;
  for (const Layer& layer : layers) readers[layer.stored] += layer.kind == Layer::Kind::Table ? 0 : 1;
  for (Layer& layer : layers) layer.is_shared = readers[layer.stored] > 1;
  return layers;
}

std::string after_clamp(const Index& index, const std::string& tensor) {
  const std::optional<size_t> user = index.only_user(tensor);
  if (!user) return tensor;
  const NodeProto& next = index.node(*user);
  const bool is_clamp = is_op(next, "Relu") || is_op(next, "Clip");
  return is_clamp && !index.is_output(next.outputs[0]) ? next.outputs[0] : tensor;
}

bool is_all_finite(const Tensor& tensor) {
  const Tensor floats = tensor.cast(DType::Float32).dense();
  return std::ranges::all_of(std::span(floats.data<float>(), floats.size()),
                             [](float value) { return std::isfinite(value); });
}

}  // namespace axil::quantizer
