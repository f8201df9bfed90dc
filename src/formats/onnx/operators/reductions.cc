// Operators that look along axes.
#include "formats/onnx/operators.h"
#include "formats/onnx/operators/control.h"

namespace axil::onnx {
namespace {

using Reducer = Expr (*)(const Expr& x, const Integers& axes);

Values reduce_with(OnnxNode& node, Reducer reducer) {
  const Expr x = node.in();
  const Expr listed = node.list(1, "axes");
  Integers axes = listed && listed.size() != 0 ? listed.integers() : Integers();
  if (!node.flag("noop_with_empty_axes") && axes.empty()) axes = axes_between(0, x.rank());
  const Expr y = reducer(x, axes).cast(x.dtype());
  return {node.flag("keepdims", true) ? y : y.squeeze(axes)};
}

template <Reducer kReducer>
Values reduce(OnnxNode& node) {
  return reduce_with(node, kReducer);
}

template <ReduceKind kKind>
Expr reduced_by(const Expr& x, const Integers& axes) {
  return x.reduce(kKind, axes);
}

Expr as_float(const Expr& x) { return is_float(x.dtype()) ? x.widened() : x.cast(DType::Float64); }

Expr l1(const Expr& x, const Integers& axes) { return x.apply(UnaryKind::Abs).sum(axes); }

Expr sum_square(const Expr& x, const Integers& axes) {
  const Expr wide = x.widened();
  return (wide * wide).sum(axes);
}

Expr l2(const Expr& x, const Integers& axes) { return sum_square(as_float(x), axes).apply(UnaryKind::Sqrt); }

Expr log_sum(const Expr& x, const Integers& axes) { return as_float(x).sum(axes).apply(UnaryKind::Log); }

Expr log_sum_exp(const Expr& input, const Integers& axes) {
  const Expr x = as_float(input);
  const Expr largest = x.reduce(ReduceKind::Max, axes);
  const Expr shift = where(largest.apply(UnaryKind::IsInf), 0, largest);
  return (x - shift).apply(UnaryKind::Exp).sum(axes).apply(UnaryKind::Log) + shift;
}

template <bool kLargest>
Values arg_extreme(OnnxNode& node) {
  const int axis = node.axis(node.in().rank(), 0);
  const ops::TopK first{axis, 1, kLargest, node.flag("select_last_index")};
  const Expr indices = node.in().apply_multi(first)[1];
  return {node.flag("keepdims", true) ? indices : indices.squeeze({axis})};
}

Values top_k(OnnxNode& node) {
  node.ignore({"sorted"});
  const int axis = node.axis(node.in().rank(), -1);
  const Dim k = node.opset() < 10 ? Dim(node.integer("k")) : node.in(1).only_dim();
  return values_of(expr::top_k(node.in(), axis, k, node.flag("largest", true)));
}

template <bool kProduct>
Values accumulate(OnnxNode& node) {
  const int axis = normalize_axis(node.in(1).load().item<int64_t>(), node.in().rank());
  return {node.in().apply(ops::Accumulate{axis, kProduct, node.flag("exclusive"), node.flag("reverse")})};
}

Values log_cumulative_sum_exp(OnnxNode& node) {
  const int axis = node.axis(node.in().rank(), 0);
  const Expr x = node.in().widened().move_axis(axis, 0);
  const Expr nothing = node.scalar(-kInfinity, x.dtype()).expand(sizes_between(x.shape(), 1, x.rank()));
  const Values results = scan_first_axes({nothing}, {x}, [](Builder& /*body*/, const Exprs& pair) {
    const Expr high = maximum(pair[0], pair[1]);
    const Expr rest = (minimum(pair[0], pair[1]) - high).apply(UnaryKind::Exp).apply(UnaryKind::Log1p);
    const Expr total = where(high.apply(UnaryKind::IsInf), high, high + rest);
    return Values{total, total};
  });
  return {node.wrap(results[1]).move_axis(0, axis).cast(node.in().dtype())};
}

}  // namespace

void add_reduction_operators(Operators& operators) {
  operators.add({
      {"ArgMax", arg_extreme<true>},
      {"ArgMin", arg_extreme<false>},
      {"CumProd", accumulate<true>, Keeps::Shape},
      {"CumSum", accumulate<false>, Keeps::Shape},
      {"LogCumSumExp", log_cumulative_sum_exp, Keeps::Shape},
      {"ReduceL1", reduce<l1>, Keeps::DType},
      {"ReduceL2", reduce<l2>, Keeps::DType},
      {"ReduceLogSum", reduce<log_sum>, Keeps::DType},
      {"ReduceLogSumExp", reduce<log_sum_exp>, Keeps::DType},
      {"ReduceMax", reduce<reduced_by<ReduceKind::Max>>, Keeps::DType},
      {"ReduceMean", reduce<reduced_by<ReduceKind::Mean>>, Keeps::DType},
      {"ReduceMin", reduce<reduced_by<ReduceKind::Min>>, Keeps::DType},
      {"ReduceProd", reduce<reduced_by<ReduceKind::Prod>>, Keeps::DType},
      {"ReduceSum", reduce<reduced_by<ReduceKind::Sum>>, Keeps::DType},
      {"ReduceSumSquare", reduce<sum_square>, Keeps::DType},
      {"TopK", top_k, Keeps::Rank},
  });
}

}  // namespace axil::onnx
