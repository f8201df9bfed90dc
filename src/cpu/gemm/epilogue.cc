// A bias, a residual and an activation that follow a product are applied as its results are stored.
#include "cpu/gemm/operators.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// The product that alone computes `value`, if its epilogue has no activation yet.
template <class Product>
simplify::Found<Product> find_open(const Rewriter& r, ir::Value value) {
  const auto found = find_product<Product>(r, value);
  return found && is_float32(r, value) && found->epilogue.activation == kernels::Activation{}
             ? found
             : simplify::Found<Product>{};
}

template <class Product>
Replacement fuse_activation(Rewriter& r, const Node& node, const Unary& op) {
  const auto found = find_open<Product>(r, node.inputs[0]);
  const std::optional<kernels::Activation> activation = as_activation(op);
  if (!found || !activation) return {};
  Product fused = *found.op;
  fused.epilogue.activation = *activation;
  fused.epilogue.activation_name = op.describe();
  return reshape(r, r.add(fused, found.node->inputs), r.shape(node.outputs[0]));
}

template <class Product>
Replacement fuse_sum(Rewriter& r, const Node& node, const Binary& op) {
  for (size_t i = 0; i < 2 && op.kind == BinaryKind::Add; ++i) {
    const auto found = find_open<Product>(r, node.inputs[i]);
    const Dims shape = r.shape(node.outputs[0]);
    if (!found || r.shape(node.inputs[i]) != shape || shape.empty()) continue;

    Product fused = *found.op;
    ir::Values inputs = found.node->inputs;
    inputs.resize(std::max<size_t>(inputs.size(), kAddend + 1));
    const ir::Value operand = node.inputs[1 - i];
    const Dims given = r.shape(operand);
    const Dim& columns = fused.shape.back();
    if (!inputs[kBias] &&
        (is_single(r, operand) || (shape.back() == columns && is_per_column(r, operand, columns)))) {
      inputs[kBias] = as_columns(r, operand, columns);
      fused.epilogue.has_bias = true;
    } else if (!inputs[kAddend] && fused.takes_addend() && given == shape) {
      inputs[kAddend] = reshape(r, operand, fused.shape);
      fused.epilogue.has_addend = true;
    } else {
      continue;
    }
    return reshape(r, r.add(fused, inputs), shape);
  }
  return {};
}

template <class Product>
Rules rules_for() {
  return {rule<fuse_sum<Product>>("sum into a product"),
          rule<fuse_activation<Product>>("activation into a product")};
}

}  // namespace

std::string Epilogue::describe() const {
  return str("{}{}{}{}", has_bias ? ", bias" : "", has_addend ? ", residual" : "",
             activation_name.empty() ? "" : ", ", activation_name);
}

Rules epilogue_rules() {
  return simplify::joined({rules_for<Gemm>(), rules_for<Convolve>(), rules_for<BlockQuantizedGemm>(),
                           rules_for<Int8BlockGemm>(), rules_for<IntegerGemm>()});
}

}  // namespace axil::cpu
