// The operators on tensors that com.microsoft had before ONNX did.
#include "formats/onnx/operators.h"

namespace axil::onnx {
namespace {

Values expand_dims(Node& node) { return {node.in().unsqueeze(node.in(1).integers())}; }

Values matmul_16(Node& node) { return {matmul(node.in().cast(DType::Int32), node.in(1).cast(DType::Int32))}; }

constexpr Operator kMicrosoftTensorOperators[] = {
    {"ExpandDims", expand_dims, Keeps::DType},
    {"GatherND", [](Node& node) { return as_standard(node, "GatherND"); }, Keeps::DType},
    {"GridSample", [](Node& node) { return as_standard(node, "GridSample"); }, Keeps::Rank},
    {"MatMulInteger16", matmul_16},
    {"Trilu", [](Node& node) { return as_standard(node, "Trilu"); }, Keeps::Shape},
};

}  // namespace

Family microsoft_tensor_operators() { return kMicrosoftTensorOperators; }

}  // namespace axil::onnx
