#include "formats/onnx/operators.h"

namespace axil::onnx {
namespace {

struct Domain {
  int64_t newest_opset;
  Operators operators;
};

const Domain* find_domain(std::string_view name) {
  static const std::map<std::string_view, Domain> kDomains{
      {"", {kNewestOpset, {add_activation_operators, add_arithmetic_operators,   add_attention_operators,
                           add_container_operators,  add_control_operators,      add_creation_operators,
                           add_dropped_operators,    add_einsum_operators,       add_indexing_operators,
                           add_linear_operators,     add_loss_operators,         add_normalization_operators,
                           add_packing_operators,    add_quantization_operators, add_random_operators,
                           add_recurrent_operators,  add_reduction_operators,    add_resize_operators,
                           add_shape_operators,      add_signal_operators,       add_text_operators,
                           add_vision_operators,     add_window_operators}}},
      {"ai.onnx.preview", {1, {add_preview_operators}}},
      {"ai.onnx.ml", {5, {add_ml_feature_operators, add_ml_linear_operators, add_ml_tree_operators}}},
      {"com.microsoft",
       {1,
        {add_microsoft_attention_operators, add_microsoft_classical_operators, add_microsoft_fused_operators,
         add_microsoft_quantized_operators, add_microsoft_tensor_operators}}},
      {"com.microsoft.nchwc", {1, {add_nchwc_operators}}},
  };
  const auto found = kDomains.find(name);
  return found == kDomains.end() ? nullptr : &found->second;
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  const Domain* known = find_domain(domain);
  return known == nullptr ? nullptr : known->operators.find(name);
}

Values as_standard(OnnxNode& node, std::string_view name) { return find_operator("", name)->translate(node); }

int64_t newest_opset(std::string_view domain) {
  const Domain* known = find_domain(domain);
  return known == nullptr ? 0 : known->newest_opset;
}

}  // namespace axil::onnx
