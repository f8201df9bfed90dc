#include "formats/onnx/operators.h"

namespace axil::onnx {
namespace {

struct Domain {
  int64_t newest_opset;
  std::map<std::string_view, const Operator*> operators;

  Domain(int64_t newest, std::initializer_list<Family> families) : newest_opset(newest) {
    for (const Family family : families) {
      for (const Operator& entry : family) operators.emplace(entry.name, &entry);
    }
  }
};

const Domain* find_domain(std::string_view name) {
  static const std::map<std::string_view, Domain> kDomains{
      {"", Domain(kNewestOpset,
                  {
                      activation_operators(), arithmetic_operators(),   attention_operators(),
                      container_operators(),  control_operators(),      creation_operators(),
                      dropped_operators(),    einsum_operators(),       indexing_operators(),
                      linear_operators(),     loss_operators(),         normalization_operators(),
                      packing_operators(),    quantization_operators(), random_operators(),
                      recurrent_operators(),  reduction_operators(),    resize_operators(),
                      shape_operators(),      signal_operators(),       text_operators(),
                      vision_operators(),     window_operators(),
                  })},
      {"ai.onnx.preview", Domain(1, {preview_operators()})},
      {"ai.onnx.ml", Domain(5, {ml_feature_operators(), ml_linear_operators(), ml_tree_operators()})},
      {"com.microsoft", Domain(1, {microsoft_attention_operators(), microsoft_classical_operators(),
                                   microsoft_fused_operators(), microsoft_quantized_operators(),
                                   microsoft_tensor_operators()})},
      {"com.microsoft.nchwc", Domain(1, {nchwc_operators()})},
  };
  const auto found = kDomains.find(name);
  return found == kDomains.end() ? nullptr : &found->second;
}

}  // namespace

const Operator* find_operator(std::string_view domain, std::string_view name) {
  const Domain* known = find_domain(domain);
  if (known == nullptr) return nullptr;
  const auto found = known->operators.find(name);
  return found == known->operators.end() ? nullptr : found->second;
}

Values as_standard(Node& node, std::string_view name) { return find_operator("", name)->translate(node); }

int64_t newest_opset(std::string_view domain) {
  const Domain* known = find_domain(domain);
  return known == nullptr ? 0 : known->newest_opset;
}

}  // namespace axil::onnx
