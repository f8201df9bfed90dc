// The table of operators. Each file of operators/ holds one family, and operators.cc gives it its domain.
#pragma once

#include <span>
#include <string_view>

#include "formats/onnx/node.h"

namespace axil::onnx {

/// Adds core operators that compute the node's outputs, for every version of its operator. It may leave out
/// the outputs that the node does not want.
using Translator = Values (*)(Node& node);

/// What the first output has in common with the first input. That much is known even of a node whose
/// translation must wait for run time.
enum class Keeps : uint8_t { Nothing, DType, Rank, Shape };

struct Operator {
  std::string_view name;
  Translator translate;
  Keeps keeps = Keeps::Nothing;
};

using Family = std::span<const Operator>;

/// Null if Axil does not have the operator.
const Operator* find_operator(std::string_view domain, std::string_view name);
/// Translates the node as the standard operator of that name.
Values as_standard(Node& node, std::string_view name);
/// The newest version of a domain whose operators Axil knows the meaning of.
int64_t newest_opset(std::string_view domain);

Family activation_operators();
Family arithmetic_operators();
Family attention_operators();
Family container_operators();
Family control_operators();
Family creation_operators();
Family dropped_operators();
Family einsum_operators();
Family indexing_operators();
Family linear_operators();
Family loss_operators();
Family normalization_operators();
Family packing_operators();
Family quantization_operators();
Family random_operators();
Family recurrent_operators();
Family reduction_operators();
Family resize_operators();
Family shape_operators();
Family signal_operators();
Family text_operators();
Family vision_operators();
Family window_operators();

Family preview_operators();
Family ml_feature_operators();
Family ml_linear_operators();
Family ml_tree_operators();
Family microsoft_attention_operators();
Family microsoft_classical_operators();
Family microsoft_fused_operators();
Family microsoft_quantized_operators();
Family microsoft_tensor_operators();
Family nchwc_operators();

}  // namespace axil::onnx
