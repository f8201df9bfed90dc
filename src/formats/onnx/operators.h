// The table of operators. Each file of operators/ holds one family, and operators.cc gives it its domain.
#pragma once

#include <string_view>

#include "formats/onnx/node.h"
#include "ops/registry.h"

namespace axil::onnx {

/// What the first output has in common with the first input. That much is known even of a node whose
/// translation must wait for run time.
enum class Keeps : uint8_t { Nothing, DType, Rank, Shape };

/// A translation serves every version of its operator. It may leave out the outputs that the node does not
/// want.
using Operators = ops::Registry<OnnxNode, Keeps>;
using Operator = Operators::Entry;

/// Null if Axil does not have the operator.
const Operator* find_operator(std::string_view domain, std::string_view name);
/// Translates the node as the standard operator of that name.
Values as_standard(OnnxNode& node, std::string_view name);
/// The newest version of a domain whose operators Axil knows the meaning of.
int64_t newest_opset(std::string_view domain);

void add_activation_operators(Operators& operators);
void add_arithmetic_operators(Operators& operators);
void add_attention_operators(Operators& operators);
void add_container_operators(Operators& operators);
void add_control_operators(Operators& operators);
void add_creation_operators(Operators& operators);
void add_dropped_operators(Operators& operators);
void add_einsum_operators(Operators& operators);
void add_indexing_operators(Operators& operators);
void add_linear_operators(Operators& operators);
void add_loss_operators(Operators& operators);
void add_normalization_operators(Operators& operators);
void add_packing_operators(Operators& operators);
void add_quantization_operators(Operators& operators);
void add_random_operators(Operators& operators);
void add_recurrent_operators(Operators& operators);
void add_reduction_operators(Operators& operators);
void add_resize_operators(Operators& operators);
void add_shape_operators(Operators& operators);
void add_signal_operators(Operators& operators);
void add_text_operators(Operators& operators);
void add_vision_operators(Operators& operators);
void add_window_operators(Operators& operators);

void add_preview_operators(Operators& operators);
void add_ml_feature_operators(Operators& operators);
void add_ml_linear_operators(Operators& operators);
void add_ml_tree_operators(Operators& operators);
void add_microsoft_attention_operators(Operators& operators);
void add_microsoft_classical_operators(Operators& operators);
void add_microsoft_fused_operators(Operators& operators);
void add_microsoft_quantized_operators(Operators& operators);
void add_microsoft_tensor_operators(Operators& operators);
void add_nchwc_operators(Operators& operators);

}  // namespace axil::onnx
