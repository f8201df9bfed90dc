// Operators that make a tensor from attributes and sizes.
#include "formats/onnx/operators.h"
#include "ops/movement/sizes.h"

namespace axil::onnx {
namespace {

Values constant(OnnxNode& node) {
  if (node.has("sparse_value")) return {node.tensor("sparse_value")};
  if (node.has("value_float")) return {node.scalar(node.real("value_float"), DType::Float32)};
  if (node.has("value_int")) return {node.constant(Tensor::scalar(node.integer("value_int")))};
  if (node.has("value_string")) return {node.constant(Tensor::scalar(node.text("value_string")))};
  if (node.has("value_floats")) return {node.vector(node.reals("value_floats"))};
  if (node.has("value_ints")) return {node.vector(node.integers("value_ints"))};
  if (node.has("value_strings")) return {node.vector(node.texts("value_strings"))};
  return {node.tensor("value")};
}

Values constant_of_shape(OnnxNode& node) {
  const Expr value = node.has("value") ? node.tensor("value").reshape({}) : node.scalar(0, DType::Float32);
  return {value.expand(node.in().dims())};
}

Dim range_length(const Expr& start, const Expr& limit, const Expr& step) {
  Builder& b = start.builder();
  const bool is_fixed = step.is_constant();
  check(!is_fixed || step.load().item<double>() != 0, "its step is zero");
  if (is_fixed && b.content(start) && b.content(limit) && b.content(step)) {
    return max(ceil_div(limit.only_dim() - start.only_dim(), step.only_dim()), 0);
  }
  const DType wide = is_float(start.dtype()) ? start.dtype() : DType::Int64;
  const Expr steps = (limit.cast(wide) - start.cast(wide)).cast(DType::Float64) / step.cast(DType::Float64);
  return maximum(steps.apply(UnaryKind::Ceil), 0).cast(DType::Int64).only_dim();
}

Values range(OnnxNode& node) {
  node.ignore({"stash_type"});
  const auto scalar = [&](size_t index) { return node.in(index).reshape({}).widened(); };
  const Expr start = scalar(0);
  const Expr step = scalar(2);
  return {start.apply(ops::Range{range_length(start, scalar(1), step)}, {step}).cast(node.in().dtype())};
}

Values eye_like(OnnxNode& node) {
  const Expr x = node.in().of_rank(2, "the input");
  return {eye(node.builder(), x.dim(0), x.dim(1), node.integer("k", 0)).cast(node.dtype("dtype", x.dtype()))};
}

Values one_hot(OnnxNode& node) {
  const int axis = node.axis(node.in().rank() + 1, -1);
  const Dim depth = node.in(1).cast(DType::Int64).only_dim();
  Expr indices = node.in().cast(DType::Int64);
  if (node.opset() >= 11) indices = where(indices < 0, indices + depth, indices);
  const Expr values = node.in(2).reshape({2});
  return {where(expr::one_hot(indices, depth, axis), values.pick(0, 1), values.pick(0, 0))};
}

}  // namespace

void add_creation_operators(Operators& operators) {
  operators.add({
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"EyeLike", eye_like},
      {"OneHot", one_hot},
      {"Range", range, Keeps::DType},
  });
}

}  // namespace axil::onnx
