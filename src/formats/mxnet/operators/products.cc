// Matrix products.
#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

Expr fully_connected(MxnetOp& op) {
  const Expr x = op.flag("flatten") ? op.in().flatten(1) : op.in();
  const int64_t outputs = op.positive("num_hidden");
  const Expr weight = op.weight(1, {outputs, x.dim(-1)});
  op.b.require(Condition::equal(x.dim(-1), weight.dim(1)), "{} features", weight.dim(1));
  const Expr y = matmul(x, weight.swapaxes(0, 1));
  return op.flag("no_bias") ? y : y + op.weight(2, {outputs});
}

/// An operand of dot() as a matrix whose rows are contracted, and the axes that its columns stand for.
std::pair<Expr, Dims> contracted_first(const Expr& x, bool first_axis) {
  Dims rest = x.shape();
  check(!rest.empty(), "an input has no axes");
  rest.erase(first_axis ? rest.begin() : rest.end() - 1);
  return {first_axis ? x.flatten(1) : x.flatten(x.rank() - 1).swapaxes(0, 1), rest};
}

Expr dot(MxnetOp& op) {
  const auto [left, rows] = contracted_first(op.in(0), op.flag("transpose_a"));
  const auto [right, columns] = contracted_first(op.in(1), !op.flag("transpose_b"));
  return at_least_vector(matmul(left.swapaxes(0, 1), right).reshape(joined(rows, columns)));
}

/// Of matrices on the last two axes. The other axes must be the same.
Expr batched_product(MxnetOp& op, Expr x, Expr y) {
  if (op.flag("transpose_a")) x = x.swapaxes(-1, -2);
  if (op.flag("transpose_b")) y = y.swapaxes(-1, -2);
  Dims expected = x.shape();
  expected[normalize_axis(-2, x.rank())] = expected.back();
  expected.back() = y.dim(-1);
  op.require_shape(y, expected, "the second factor");
  return matmul(x, y);
}

/// The matrices' rows are on `axis`, and their columns on the last.
Expr general_product(MxnetOp& op) {
  const int rank = op.rank();
  check(op.axis() < rank - 1, "axis must not be the last");
  const Axes order = moving_axis(rank, op.axis(), rank - 2);
  const Expr y = batched_product(op, op.in(0).transpose(order), op.in(1, rank).transpose(order));
  return (op.real("alpha") == 1 ? y : y * op.real("alpha")).transpose(inverse(order));
}

Expr general_product_and_sum(MxnetOp& op) {
  const Expr y = general_product(op);
  op.require_shape(op.in(2), y.shape(), "C");
  return y + op.in(2) * op.real("beta");
}

/// Multiplies by a triangular matrix. As in BLAS, its other half is not read.
Expr triangular_product(MxnetOp& op) {
  const Expr columns = iota(op.b, op.in_at_least(0, 2).dim(-1));
  const Expr rows = columns.unsqueeze({1});
  Expr triangle = where(op.flag("lower") ? columns <= rows : columns >= rows, op.in(), 0);
  if (op.flag("transpose")) triangle = triangle.swapaxes(-1, -2);
  const Expr other = op.in(1, op.rank());
  return (op.flag("rightside") ? matmul(other, triangle) : matmul(triangle, other)) * op.real("alpha");
}

/// One of the projections that [T, N, heads * parts * D] holds side by side, as [N * heads, T, D].
Expr projection(MxnetOp& op, size_t input, int64_t part, int64_t parts) {
  const Dims shape = op.in(input, 3).shape();
  const int64_t heads = op.positive("heads");
  op.b.require(Condition::equal(mod(shape[2], heads * parts), 0), "features that form {} heads", heads);
  const Expr apart =
      op.in(input).reshape({shape[0], shape[1] * heads, parts, floor_div(shape[2], heads * parts)});
  return apart.pick(2, part).swapaxes(0, 1);
}

Expr attention_scores(const Expr& queries, const Expr& keys) {
  const Expr root = size_scalar(queries.builder(), queries.dim(2), queries.dtype()).apply(UnaryKind::Sqrt);
  return matmul(queries, keys.swapaxes(1, 2)) / root;
}

/// The values are the last of `parts` projections.
Expr attended_values(MxnetOp& op, int64_t parts) {
  const Expr values = projection(op, 0, parts - 1, parts);
  const Expr y = matmul(op.in(1, 3), values).swapaxes(0, 1);
  return y.reshape({y.dim(0), op.shape()[1], y.dim(2) * op.integer("heads")});
}

}  // namespace

void add_products(Translations& t) {
  t.add("FullyConnected", fully_connected);
  t.add("dot", dot);
  t.add("batch_dot", [](MxnetOp& op) { return batched_product(op, op.in_at_least(0, 3), op.in(1)); });
  t.add("linalg_gemm2", general_product);
  t.add("linalg_trmm", triangular_product);
  t.add("linalg_gemm", general_product_and_sum);
  t.add("_contrib_interleaved_matmul_selfatt_qk",
        [](MxnetOp& op) { return attention_scores(projection(op, 0, 0, 3), projection(op, 0, 1, 3)); });
  t.add("_contrib_interleaved_matmul_encdec_qk",
        [](MxnetOp& op) { return attention_scores(projection(op, 0, 0, 1), projection(op, 1, 0, 2)); });
  t.add("_contrib_interleaved_matmul_selfatt_valatt", [](MxnetOp& op) { return attended_values(op, 3); });
  t.add("_contrib_interleaved_matmul_encdec_valatt", [](MxnetOp& op) { return attended_values(op, 2); });
}

}  // namespace axil::mxnet
