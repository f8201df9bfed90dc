// The operators on tensors that com.microsoft had before ONNX did.
#include "formats/onnx/operators.h"

namespace axil::onnx {
namespace {

Values expand_dims(OnnxNode& node) { return {node.in().unsqueeze(node.in(1).integers())}; }

Values matmul_16(OnnxNode& node) {
  return {matmul(node.in().cast(DType::Int32), node.in(1).cast(DType::Int32))};
}

}  // namespace

void add_microsoft_tensor_operators(Operators& operators) {
  operators.add({
      {"ExpandDims", expand_dims, Keeps::DType},
      {"GatherND", [](OnnxNode& node) { return as_standard(node, "GatherND"); }, Keeps::DType},
      {"GridSample", [](OnnxNode& node) { return as_standard(node, "GridSample"); }, Keeps::Rank},
      {"MatMulInteger16", matmul_16},
      {"Trilu", [](OnnxNode& node) { return as_standard(node, "Trilu"); }, Keeps::Shape},
  });
}

}  // namespace axil::onnx
