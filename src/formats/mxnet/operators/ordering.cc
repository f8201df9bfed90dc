// Reductions, and operators that sort.
#include <algorithm>

#include "formats/mxnet/operators/families.h"
#include "ops/movement/indexing.h"

namespace axil::mxnet {
namespace {

Expr reduction(MxnetOp& op, ReduceKind kind, const Expr& x, bool exclude) {
  const int rank = op.rank();
  Shape listed = op.ints("axis");
  for (int64_t& axis : listed) axis = normalize_axis(axis, rank);
  Shape axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (listed.empty() || (std::ranges::count(listed, axis) > 0) != exclude) axes.push_back(axis);
  }
  const Expr y = x.reduce(kind, axes);
  return axes.empty() || op.flag("keepdims") ? y : at_least_vector(y.squeeze(axes));
}

Expr norm(MxnetOp& op) {
  const Expr x = op.in().cast(op.dtype("out_dtype", op.in().dtype()));
  if (op.integer("ord") == 1) return reduction(op, ReduceKind::Sum, x.apply(UnaryKind::Abs), false);
  if (op.integer("ord") != 2) op.refuse("ord");
  return reduction(op, ReduceKind::Sum, x * x, false).apply(UnaryKind::Sqrt);
}

/// The input and the axis to work along. With no axis, that is all elements in a row.
std::pair<Expr, int> lines(MxnetOp& op) {
  return op.has("axis") ? std::pair(op.in(), op.axis()) : std::pair(op.in().flat(), 0);
}

Expr cumulative_sum(MxnetOp& op) {
  const auto [x, axis] = lines(op);
  return x.cast(op.dtype("dtype", x.dtype() == DType::Bool ? DType::Int64 : x.dtype()))
      .apply(ops::Accumulate{axis});
}

Expr position_of_extreme(MxnetOp& op, bool largest) {
  const auto [x, axis] = lines(op);
  const Expr position = top_k(x, axis, 1, largest)[1].cast(x.dtype());
  if (!op.flag("keepdims")) return at_least_vector(position.squeeze({axis}));
  return op.has("axis") ? position : position.reshape(Dims(op.rank(), 1));
}

Expr argmax_channel(MxnetOp& op) {
  return top_k(op.in_at_least(0, 2), 1, 1)[1].squeeze({1}).cast(op.in().dtype());
}

/// Values and indices. A count that is not positive stands for all.
Exprs sorted(MxnetOp& op, int64_t count = 0) {
  const auto [x, axis] = lines(op);
  return top_k(x, axis, count > 0 ? count : x.dim(axis), !op.flag("is_ascend"));
}

Exprs best_few(MxnetOp& op) {
  const std::string_view wanted = op.choice("ret_typ", {"indices", "value", "both", "mask"});
  const Exprs best = sorted(op, op.integer("k"));
  if (wanted == "value") return {best[0]};
  if (wanted == "indices") return {best[1].cast(op.dtype("dtype"))};
  if (wanted == "both") return {best[0], best[1].cast(op.dtype("dtype"))};
  const auto [x, axis] = lines(op);
  const Expr zeros = full(op.b, x.shape(), 0, x.dtype());
  const Expr ones = full(op.b, best[1].shape(), 1, x.dtype());
  return {zeros.apply(ops::ScatterElements{axis}, {best[1], ones}).reshape(op.shape())};
}

}  // namespace

void add_ordering(Translations& t) {
  const auto plain = [&](const char* name, ReduceKind kind) {
    t.add(name, [kind](MxnetOp& op) { return reduction(op, kind, op.in(), op.flag("exclude")); });
  };
  const auto without_nan = [&](const char* name, ReduceKind kind, double neutral) {
    t.add(name, [=](MxnetOp& op) {
      const Expr x = where(equal(op.in(), op.in()), op.in(), neutral);
      return reduction(op, kind, x, op.flag("exclude"));
    });
  };
  plain("sum", ReduceKind::Sum);
  plain("mean", ReduceKind::Mean);
  plain("prod", ReduceKind::Prod);
  plain("max", ReduceKind::Max);
  plain("min", ReduceKind::Min);
  without_nan("nansum", ReduceKind::Sum, 0);
  without_nan("nanprod", ReduceKind::Prod, 1);
  t.add("_square_sum",
        [](MxnetOp& op) { return reduction(op, ReduceKind::Sum, op.in() * op.in(), op.flag("exclude")); });
  t.add("norm", norm);
  t.add("cumsum", cumulative_sum);
  t.add("argmax", [](MxnetOp& op) { return position_of_extreme(op, true); });
  t.add("argmin", [](MxnetOp& op) { return position_of_extreme(op, false); });
  t.add("argmax_channel", argmax_channel);
  t.add("sort", [](MxnetOp& op) { return sorted(op)[0]; });
  t.add("argsort", [](MxnetOp& op) { return sorted(op)[1].cast(op.dtype("dtype")); });
  t.add("topk", best_few);
}

}  // namespace axil::mxnet
