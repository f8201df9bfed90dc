// Matrix products, attention and the rest of linear algebra.
#include <algorithm>

#include "formats/nd4j/samediff/operators.h"
#include "ops/numerics/determinant.h"

namespace axil::nd4j::samediff {
namespace {

Expr transposed_if(const Expr& x, bool transposed) {
  return transposed && x.rank() > 1 ? x.swapaxes(-1, -2) : x;
}

Expr multiply(const SameDiffOp& op) {
  check(op.real(1, 0) == 0, "a beta other than 0 adds whatever ND4J has left in the result's memory");
  const auto [x, y] =
      promoted(transposed_if(op.in(), op.integer(0, 0) != 0), transposed_if(op.in(1), op.integer(1, 0) != 0));
  const Expr product = transposed_if(matmul(x, y), op.integer(2, 0) != 0);
  return op.real(0, 1) == 1 ? product : product * op.real(0);
}

Expr linear(const SameDiffOp& op) {
  return matmul(op.in(), transposed_if(op.in(1), op.integer(0, 0) == 1)) + op.in(2).flat();
}

/// The matrix whose columns go through `summed`, and the sizes that its rows go through.
std::pair<Expr, Dims> as_matrix(const Expr& x, const Integers& summed) {
  Axes last;
  for (const int64_t axis : summed) last.push_back(normalize_axis(axis, x.rank()));
  Axes order = axis_range(0, x.rank());
  std::erase_if(order, [&](int axis) { return std::ranges::count(last, axis) > 0; });
  const Dims kept = permuted(x.shape(), order);
  order.insert(order.end(), last.begin(), last.end());
  return {x.transpose(order).reshape({product(kept), product(permuted(x.shape(), last))}), kept};
}

/// Each list of axes follows its length.
Expr tensor_product(const SameDiffOp& op) {
  const auto count = static_cast<size_t>(op.integer(0));
  const auto [left, rows] = as_matrix(op.in(), op.integers(1, count));
  const auto [right, columns] = as_matrix(op.in(1), op.integers(count + 2, count));
  return matmul(left, right.swapaxes(0, 1)).reshape(joined(rows, columns));
}

Expr cross(const SameDiffOp& op) {
  const auto turned = [](const Expr& x, int64_t by) {
    return concat({x.slice(-1, by, 3 - by), x.slice(-1, 0, by)}, -1);
  };
  require_size(op.in(), -1, 3, "coordinates");
  require_size(op.in(1), -1, 3, "coordinates");
  const Expr first = turned(op.in(), 1) * turned(op.in(1), 2);
  return first - turned(op.in(), 2) * turned(op.in(1), 1);
}

Expr diagonal_of(const Expr& x) {
  const Dim count = min(x.dim(-2), x.dim(-1));
  const Expr flat = x.reshape(joined(sizes_between(x.shape(), 0, x.rank() - 2), {x.dim(-2) * x.dim(-1)}));
  return flat.gather(iota(x.builder(), count) * (x.dim(-1) + 1), -1);
}

Expr make_diagonal(const SameDiffOp& op) {
  const Expr x = op.in();
  return where(eye(op.b, x.size(), x.size()), x.flat(), 0.0).reshape(joined(x.shape(), x.shape()));
}

Expr take_diagonal(const SameDiffOp& op) {
  const Dims half = sizes_between(op.in().shape(), 0, op.in().rank() / 2);
  return diagonal_of(op.in().reshape({product(half), product(half)})).reshape(half);
}

Expr set_diagonal(const SameDiffOp& op) {
  const Expr x = op.in();
  const Expr diagonal = op.in(1).pad(-1, 0, x.dim(-1) - op.in(1).dim(-1)).unsqueeze({-2});
  return where(eye(op.b, x.dim(-2), x.dim(-1)), diagonal, x);
}

/// The sizes may follow a negative number that names an order of storage, and those of a batch come last.
Expr identity_matrices(const SameDiffOp& op) {
  Dims sizes = to_dims(op.integers(op.integer(0, 0) < 0 ? 1 : 0));
  for (size_t i = 0; i < op.count(); ++i) sizes = joined(i == 0 ? Dims() : sizes, op.sizes_in(i));
  check(!sizes.empty(), "it is given no size");
  if (sizes.size() == 1) sizes.push_back(sizes[0]);
  return eye(op.b, sizes[0], sizes[1]).expand(joined({sizes.begin() + 2, sizes.end()}, {sizes[0], sizes[1]}));
}

}  // namespace

void add_products(Translations& t) {
  t.add("matmul mmul", multiply);
  t.add("xw_plus_b", linear);
  t.add("relu_layer", [](const SameDiffOp& op) { return linear(op).apply(UnaryKind::Relu); });
  t.add("tensordot", tensor_product);
  t.add("dot_product_attention", [](const SameDiffOp& op) {
    return attend(op.in(), op.in(1), op.in(2), op.optional(3), op.integer(0) != 0);
  });
  t.add("multi_head_dot_product_attention", [](const SameDiffOp& op) {
    return attend_with_heads(op.in(), op.in(1), op.in(2), {op.in(3), op.in(4), op.in(5), op.in(6)},
                             op.optional(7), op.integer(0) != 0);
  });
  t.add("cross", cross);
  t.add("matrix_determinant", [](const SameDiffOp& op) { return op.in().apply(ops::Determinant{}); });
  t.add("trace", [](const SameDiffOp& op) { return diagonal_of(op.in()).sum({-1}).squeeze({-1}); });
  t.add("diag", make_diagonal);
  t.add("diag_part", take_diagonal);
  t.add("matrix_set_diag", set_diagonal);
  t.add("eye", identity_matrices);
}

}  // namespace axil::nd4j::samediff
