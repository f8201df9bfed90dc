// The forms that need no samples: weights are stored narrow, and widened to be used.
#include <cmath>

#include "quantize/plan.h"
#include "quantize/rounding.h"

namespace axil::quantizer {
namespace {

struct ByteWeights {
  Tensor codes;
  Tensor scales;
};

/// With a scale for each position of `axis`, which is the first or the last.
ByteWeights to_bytes(const Tensor& weights, int axis, int threads) {
  const int64_t channels = weights.dim(axis);
  const int64_t depth = weights.size() / channels;
  const Tensor columns = (axis == 0 ? weights.reshape({channels, depth}).swapaxes(0, 1) : weights).dense();
  const Grid grid{-127, 127, depth};
  const Tensor scales = choose_scales(columns, grid, {}, threads);
  const Tensor codes = round_to_nearest(columns, grid, scales);
  return {(axis == 0 ? codes.swapaxes(0, 1) : codes).reshape(weights.shape()).dense(),
          scales.reshape({channels})};
}

/// Why float16 cannot hold these weights. Empty if it can.
std::string float16_objection(const Tensor& weights, const Tensor& halves) {
  const Tensor restored = halves.cast(DType::Float32);
  const float* rounded = restored.data<float>();
  double error = 0;
  double total = 0;
  for (const double exact : floats_of(weights)) {
    const double stored = *rounded++;
    if (!std::isfinite(exact)) continue;
    if (std::isinf(stored)) return "it would overflow";
    error += (exact - stored) * (exact - stored);
    total += exact * exact;
  }
  // Normal numbers are off by at most 2^-11.
  return error > 1e-6 * total ? "it would underflow" : "";
}

}  // namespace

bool Plan::rules_out(const Layer& layer) {
  if (layer.is_small()) {
    leave(layer, "too small to gain");
    return true;
  }
  if (is_all_finite(layer.weights->load())) return false;
  leave(layer, "its weights are not finite");
  return true;
}

std::string dequantized(Editor& editor, const Layer& layer, const std::string& hint, const Tensor& codes,
                        const Tensor& scales, int axis) {
  return editor.add(layer.name + "_dequantized", "DequantizeLinear",
                    {editor.store(hint + "_quantized", codes), editor.store(hint + "_scale", scales),
                     editor.store(hint + "_zero", Tensor::zeros(codes.dtype(), scales.shape()))},
                    {{"axis", axis}});
}

Change int8_table(const Layer& table, int threads) {
  const auto apply = [table, bytes = to_bytes(table.load(), 0, threads)](Editor& editor) {
    const auto look_up = [&](const std::string& part, const Tensor& rows) {
      const std::string stored = editor.store(table.stored + "_" + part, rows);
      return editor.add(table.name + "/" + part, "Gather", {stored, table.input});
    };
    const std::string codes = look_up("codes", bytes.codes);
    const std::string scales = look_up("scales", bytes.scales.reshape({bytes.scales.size(), 1}));
    const std::string floats = editor.add(codes, "Cast", {codes}, {{"to", onnx::code_of(DType::Float32)}});
    NodeProto& node = editor.node(table.position);
    node.op = "Mul";
    node.inputs = {floats, scales};
    node.attributes.clear();
  };
  return {table.name, apply};
}

Plan plan_int8_weights(const Index& index, const Job& job) {
  Plan plan;
  for (const Layer& layer : find_layers(index)) {
    if (plan.rules_out(layer)) continue;
    if (layer.kind == Layer::Kind::Table) {
      plan.changes.push_back(int8_table(layer, job.threads));
      continue;
    }
    const int axis = layer.kind == Layer::Kind::Product ? 1 : 0;
    const auto apply = [layer, axis, bytes = to_bytes(layer.load(), axis, job.threads)](Editor& editor) {
      const std::string weights = dequantized(editor, layer, layer.stored, bytes.codes, bytes.scales, axis);
      editor.node(layer.position).inputs[1] = weights;
    };
    plan.changes.push_back({layer.name, apply});
  }
  return plan;
}

Plan plan_float16(const Index& index) {
  Plan plan;
  for (const onnx::TensorProto& tensor : index.model().graph.initializers) {
    if (index.weights(tensor.name) != tensor.value || !tensor.value) continue;
    if (tensor.value->size() <= ir::Constant::kSmall) continue;
    const Tensor weights = tensor.value->load();
    const Tensor halves = weights.cast(DType::Float16);
    if (std::string objection = float16_objection(weights, halves); !objection.empty()) {
      plan.float_layers.push_back({tensor.name, std::move(objection)});
      continue;
    }
    const auto apply = [name = tensor.name, halves](Editor& editor) {
      editor.detach(name);
      editor.define(name, "Cast", {editor.store(name + "_float16", halves)},
                    {{"to", onnx::code_of(DType::Float32)}});
    };
    plan.changes.push_back({tensor.name, apply});
  }
  return plan;
}

}  // namespace axil::quantizer
