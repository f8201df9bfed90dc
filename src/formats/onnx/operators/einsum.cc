#include "ops/einsum.h"

#include "formats/onnx/operators.h"

namespace axil::onnx {
namespace {

Values by_equation(OnnxNode& node) { return {einsum(node.text("equation"), node.inputs())}; }

}  // namespace

void add_einsum_operators(Operators& operators) { operators.add({{"Einsum", by_equation, Keeps::DType}}); }

}  // namespace axil::onnx
