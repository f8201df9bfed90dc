// NumPy mode's reductions and products, whose results may be scalars.
#include <algorithm>
#include <cmath>

#include "formats/mxnet/operators/families.h"
#include "ops/einsum.h"

namespace axil::mxnet {
namespace {

/// None stands for all axes, and an empty tuple for none.
Integers reduced_axes(MxnetOp& op) {
  if (!op.has("axis")) return axes_between(0, op.rank());
  Integers axes = op.ints("axis");
  for (int64_t& axis : axes) axis = normalize_axis(axis, op.rank());
  return axes;
}

Dim reduced_count(MxnetOp& op) {
  Dim count = 1;
  for (const int64_t axis : reduced_axes(op)) count = count * op.shape()[axis];
  return count;
}

Expr reduce_axes(MxnetOp& op, ReduceKind kind, const Expr& x) {
  if (op.takes("initial") && op.has("initial")) op.refuse("initial");
  const Integers axes = reduced_axes(op);
  const Expr y = x.reduce(kind, axes);
  return op.takes("keepdims") && op.flag("keepdims") ? y : y.squeeze(axes);
}

Expr total(MxnetOp& op, ReduceKind kind) {
  const DType own = op.in().dtype() == DType::Bool ? DType::Int64 : op.in().dtype();
  return reduce_axes(op, kind, op.in().cast(own)).cast(op.dtype("dtype", own));
}

Expr floats_of(const Expr& x) { return is_float(x.dtype()) ? x : x.cast(DType::Float32); }

Expr arithmetic_mean(MxnetOp& op) {
  const Expr x = floats_of(op.in());
  return reduce_axes(op, ReduceKind::Mean, x).cast(op.dtype("dtype", x.dtype()));
}

Expr variance(MxnetOp& op) {
  const Expr x = floats_of(op.in());
  const Expr deviations = x - x.mean(reduced_axes(op));
  return reduce_axes(op, ReduceKind::Sum, deviations * deviations) / (reduced_count(op) - op.integer("ddof"));
}

/// The average and the sum of the weights. A vector of weights lies along the one axis.
Exprs weighted_average(MxnetOp& op) {
  Expr weights = op.flag("weighted") ? op.in(1) : op.in().scalar_like(1);
  if (weights.rank() == 1 && reduced_axes(op).size() == 1)
    weights = weights.along_axis(static_cast<int>(reduced_axes(op)[0]), op.rank());
  const Expr mass = reduce_axes(op, ReduceKind::Sum, weights.expand(op.shape()));
  const Expr average = reduce_axes(op, ReduceKind::Sum, op.in() * weights) / mass;
  return op.flag("returned") ? Exprs{average, mass} : Exprs{average};
}

/// The norms of vectors and Frobenius's. Those of matrices that need singular values are refused.
Expr vector_norm(MxnetOp& op) {
  const double order = op.real("ord");
  const bool by_elements = op.integer("flag") == 1 || op.integer("flag") == -2;
  if (!by_elements && reduced_axes(op).size() != 1) op.refuse("ord");
  const Expr size = op.in().apply(UnaryKind::Abs);
  if (order == 0) return reduce_axes(op, ReduceKind::Sum, is_nonzero(size).cast(size.dtype()));
  if (std::isinf(order)) return reduce_axes(op, order > 0 ? ReduceKind::Max : ReduceKind::Min, size);
  return power(reduce_axes(op, ReduceKind::Sum, power(size, order)), 1 / order);
}

Expr quantifier(MxnetOp& op, bool of_all) {
  const Expr counted = of_all ? ~is_nonzero(op.in()) : is_nonzero(op.in());
  const Expr any = reduce_axes(op, ReduceKind::Sum, counted.cast(DType::Float32)) > 0;
  return of_all ? ~any : any;
}

Expr index_of_extreme(MxnetOp& op, bool largest) {
  const int axis = op.has("axis") ? op.axis() : 0;
  const Expr index = top_k(op.has("axis") ? op.in() : op.in().flat(), axis, 1, largest)[1];
  if (!op.flag("keepdims")) return index.squeeze({axis});
  return op.has("axis") ? index : index.reshape(Dims(op.rank(), 1));
}

Expr differences(MxnetOp& op) {
  constexpr int64_t kHighestOrder = 64;
  if (op.integer("n") < 0 || op.integer("n") > kHighestOrder) op.refuse("n");
  Expr x = op.in();
  for (int64_t order = 0; order < op.integer("n"); ++order) {
    const Dim count = x.dim(op.axis()) - 1;
    x = x.slice(op.axis(), 1, count) - x.slice(op.axis(), 0, count);
  }
  return x;
}

/// A matrix whose rows stand for the axes `summed`, and the sizes of the other axes, which make its columns.
std::pair<Expr, Dims> summed_by_others(const Expr& x, const Integers& summed) {
  Axes order;
  for (const int64_t axis : summed) order.push_back(normalize_axis(axis, x.rank()));
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  const Expr arranged = x.transpose(order);
  const auto count = static_cast<int>(summed.size());
  return {arranged.flatten(count), sizes_between(arranged.shape(), count, x.rank())};
}

Expr tensor_product(MxnetOp& op, const Integers& left_axes, const Integers& right_axes) {
  const auto [left, rows] = summed_by_others(op.in(0), left_axes);
  const auto [right, columns] = summed_by_others(op.in(1), right_axes);
  return matmul(left.swapaxes(0, 1), right).reshape(joined(rows, columns));
}

Expr numpy_dot(MxnetOp& op) {
  if (op.rank(0) == 0 || op.rank(1) == 0) return op.in(0) * op.in(1);
  if (op.rank(1) <= 2) return matmul(op.in(0), op.in(1));
  return tensor_product(op, {-1}, {-2});
}

Expr product_over_inner_axes(MxnetOp& op) {
  const int64_t count = op.integer("axes");
  check(count >= 0 && count <= op.rank(), "axes is {}, but a is {}", count, op.shape());
  const auto inner = static_cast<int>(count);
  return tensor_product(op, axes_between(op.rank() - inner, op.rank()), axes_between(0, inner));
}

}  // namespace

void add_numpy_reductions(Translations& t) {
  t.add("_np_sum", [](MxnetOp& op) { return total(op, ReduceKind::Sum); });
  t.add("_np_prod", [](MxnetOp& op) { return total(op, ReduceKind::Prod); });
  t.add("_np_max", [](MxnetOp& op) { return reduce_axes(op, ReduceKind::Max, op.in()); });
  t.add("_np_min", [](MxnetOp& op) { return reduce_axes(op, ReduceKind::Min, op.in()); });
  t.add("_np_all", [](MxnetOp& op) { return quantifier(op, true); });
  t.add("_np_any", [](MxnetOp& op) { return quantifier(op, false); });
  t.add("_npi_mean", arithmetic_mean);
  t.add("_npi_var", [](MxnetOp& op) { return variance(op).cast(op.dtype("dtype", op.in().dtype())); });
  t.add("_npi_std", [](MxnetOp& op) {
    return variance(op).apply(UnaryKind::Sqrt).cast(op.dtype("dtype", op.in().dtype()));
  });
  t.add("_npi_average", weighted_average);
  t.add("_npi_norm", vector_norm);
  t.add("_npi_argmax", [](MxnetOp& op) { return index_of_extreme(op, true); });
  t.add("_npi_argmin", [](MxnetOp& op) { return index_of_extreme(op, false); });
  t.add("_npi_diff", differences);
  t.add("_np_dot", numpy_dot);
  t.add("_npi_matmul", [](MxnetOp& op) { return matmul(op.in(0), op.in(1)); });
  t.add("_npi_tensordot",
        [](MxnetOp& op) { return tensor_product(op, op.ints("a_axes_summed"), op.ints("b_axes_summed")); });
  t.add("_npi_tensordot_int_axes", product_over_inner_axes);
  t.add("_npi_einsum", [](MxnetOp& op) { return einsum(std::string(op.text("subscripts")), op.all()); });
}

}  // namespace axil::mxnet
