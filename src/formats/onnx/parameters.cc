// Which of the numbers in a file are parameters.
#include "formats/onnx/parameters.h"

#include <algorithm>
#include <unordered_map>

namespace axil::onnx {
namespace {

/// Inputs that hold scales, zero points or tables of angles, none of which is learnt.
const std::map<std::string_view, std::vector<size_t>>& auxiliary_inputs() {
  static const std::map<std::string_view, std::vector<size_t>> inputs{
      {"ConvInteger", {2, 3}},
      {"DequantizeLinear", {1, 2}},
      {"DynamicQuantizeLSTM", {8, 9, 10, 11}},
      {"DynamicQuantizeMatMul", {2, 3}},
      {"GatherBlockQuantized", {2, 3}},
      {"GroupQueryAttention", {7, 8}},
      {"MatMulBnb4", {2}},
      {"MatMulInteger", {2, 3}},
      {"MatMulIntegerToFloat", {2, 3, 4, 5}},
      {"MatMulNBits", {2, 3, 4}},
      {"QGemm", {1, 2, 4, 5, 7, 8}},
      {"QLinearConv", {1, 2, 4, 5, 6, 7}},
      {"QLinearMatMul", {1, 2, 4, 5, 6, 7}},
      {"QuantizeLinear", {1, 2}},
      {"RotaryEmbedding", {1, 2, 3}},
  };
  return inputs;
}

/// The attributes of ai.onnx.ml that hold learnt numbers, apart from the thresholds that share a list with
/// leaves.
constexpr std::string_view kLearntAttributes[] = {"class_weights",
                                                  "class_weights_as_tensor",
                                                  "coefficients",
                                                  "intercepts",
                                                  "leaf_weights",
                                                  "nodes_splits",
                                                  "rho",
                                                  "support_vectors",
                                                  "target_weights",
                                                  "target_weights_as_tensor"};

int64_t count_in_attributes(const NodeProto& node) {
  int64_t count = 0;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.name == "nodes_modes")
      count += std::ssize(attribute.texts) - std::ranges::count(attribute.texts, "LEAF");
    if (std::ranges::count(kLearntAttributes, attribute.name) == 0) continue;
    const bool has_tensor = attribute.tensor && attribute.tensor->value;
    count += has_tensor ? attribute.tensor->value->size() : std::ssize(attribute.reals);
  }
  return count;
}

int64_t integer_attribute(const NodeProto& node, std::string_view name, int64_t fallback) {
  const auto found = std::ranges::find(node.attributes, name, &AttributeProto::name);
  return found == node.attributes.end() || found->integers.empty() ? fallback : found->integers[0];
}

/// How many values a node reads from these bytes.
int64_t count_packed(const NodeProto& node, const ir::Constant& codes) {
  const int64_t room = codes.size() * 8 / std::clamp<int64_t>(integer_attribute(node, "bits", 4), 1, 8);
  // The last block of a row may be padded.
  const int64_t rows = integer_attribute(node, "N", 0);
  const int64_t columns = integer_attribute(node, "K", 0);
  return rows > 0 && columns > 0 && columns <= room / rows ? rows * columns : room;
}

class ParameterSurvey {
 public:
  ir::ParameterNotes of(const GraphProto& graph) && {
    add(graph, nullptr);
    return std::move(notes_);
  }

 private:
  /// The stored constants of one graph, also under the names of their reshaped forms.
  struct Stored {
    const Stored* outer;
    std::unordered_map<std::string_view, const ir::Constant*> by_name;

    const ir::Constant* input(const NodeProto& node, size_t index) const {
      if (index >= node.inputs.size()) return nullptr;
      if (const auto found = by_name.find(node.inputs[index]); found != by_name.end()) return found->second;
      return outer == nullptr ? nullptr : outer->input(node, index);
    }
  };

  void add(const GraphProto& graph, const Stored* outer) {
    Stored stored{outer, {}};
    for (const TensorProto& tensor : graph.initializers) stored.by_name[tensor.name] = tensor.value.get();
    for (const NodeProto& node : graph.nodes) {
      if (node.outputs.empty()) continue;
      for (const AttributeProto& attribute : node.attributes) {
        if (attribute.graph) add(*attribute.graph, &stored);
        if (node.op == "Constant" && attribute.tensor)
          stored.by_name[node.outputs[0]] = attribute.tensor->value.get();
      }
      if (node.op == "Identity" || node.op == "Reshape")
        stored.by_name[node.outputs[0]] = stored.input(node, 0);
      add(node, stored);
    }
  }

  void add(const NodeProto& node, const Stored& stored) {
    if (node.domain == "ai.onnx.ml") notes_.in_attributes += count_in_attributes(node);
    const auto auxiliary = auxiliary_inputs().find(node.op);
    if (auxiliary == auxiliary_inputs().end()) return;
    for (const size_t index : auxiliary->second) {
      if (const ir::Constant* constant = stored.input(node, index)) notes_.in_constants[constant] = 0;
    }
    const bool multiplies = node.op == "MatMulNBits" || node.op == "MatMulBnb4";
    if (!multiplies && node.op != "GatherBlockQuantized") return;
    const ir::Constant* codes = stored.input(node, multiplies ? 1 : 0);
    if (codes != nullptr && codes->dtype() == DType::UInt8)
      notes_.in_constants[codes] = count_packed(node, *codes);
  }

  ir::ParameterNotes notes_;
};

}  // namespace

ir::ParameterNotes parameter_notes_of(const ModelProto& model) { return ParameterSurvey().of(model.graph); }

}  // namespace axil::onnx
