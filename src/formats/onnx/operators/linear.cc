// Linear algebra.
#include <cmath>

#include "formats/onnx/operators.h"
#include "ops/numerics/determinant.h"

namespace axil::onnx {
namespace {

Values matrix_product(OnnxNode& node) { return {matmul(node.in(), node.in(1))}; }

Expr scaled(const Expr& x, double factor) {
  if (factor == 1) return x;
  if (!is_float(x.dtype()) && factor != std::trunc(factor)) refuse("a fractional factor for {}", x.dtype());
  return x * factor;
}

Values gemm(OnnxNode& node) {
  node.ignore({"broadcast"});
  Expr a = node.opset() < 29 ? node.in().of_rank(2, "A") : node.in();
  Expr b = node.in(1).of_rank(2, "B");
  if (node.flag("transA") && a.rank() > 1) a = a.swapaxes(-1, -2);
  if (node.flag("transB")) b = b.swapaxes(0, 1);
  const Expr y = scaled(matmul(a, b), node.real("alpha", 1));

  const double beta = node.real("beta", 1);
  const Expr c = node.optional(2);
  if (!c || beta == 0) return {y};
  // C broadcasts to the product, and never the other way.
  check(c.rank() <= y.rank(), "C has shape {}, but the product has {}", c.shape(), y.shape());
  for (int axis = -c.rank(); axis < 0; ++axis) {
    node.builder().require(Condition::equal_or_one(c.dim(axis), y.dim(axis)),
                           "C of shape {} to broadcast to {}", c.shape(), y.shape());
  }
  return {(y + scaled(c, beta)).reshape(y.shape())};
}

Values grouped_matmul(OnnxNode& node) {
  const Expr groups = node.in(2).of_rank(2, "group_indices");
  Expr weights = node.in(1).of_rank(3, "the weights").gather(groups, 0);
  if (node.flag("transB")) weights = weights.swapaxes(-1, -2);
  const Expr y = matmul(node.in().of_rank(2, "the input").unsqueeze({1, 2}), weights).squeeze({2});
  return {node.optional(3) ? y + node.in(3).of_rank(2, "the bias").gather(groups, 0) : y};
}

Values determinant(OnnxNode& node) { return {node.in().apply(ops::Determinant{})}; }

}  // namespace

void add_linear_operators(Operators& operators) {
  operators.add({
      {"Det", determinant, Keeps::DType},
      {"Gemm", gemm, Keeps::Rank},
      {"GroupedMatMul", grouped_matmul, Keeps::DType},
      {"MatMul", matrix_product, Keeps::DType},
  });
}

}  // namespace axil::onnx
