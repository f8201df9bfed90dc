#include "formats/onnx/export/site.h"
#include "ops/movement/indexing.h"

namespace axil::onnx {
namespace {

/// The type in which ONNX can add and compare elements of this one.
DType arithmetic_type(DType dtype) {
  if (is_float(dtype)) return bits_of(dtype) > 8 ? dtype : DType::Float32;
  return dtype == DType::Bool || bits_of(dtype) < 32 ? DType::Int32
         : dtype == DType::UInt32                    ? DType::Int64
                                                     : dtype;
}

Values reduce(Site& site, const ops::Reduce& op) {
  using enum ReduceKind;
  const Expr x = site.in();
  if (op.axes.empty()) return {x};
  if (x.dtype() == DType::Bool) {
    // The extremes of no integers are not 0 and 1.
    const Expr numbers = x.cast(DType::Int32).apply(op);
    return {numbers > 0};
  }
  if (arithmetic_type(x.dtype()) != x.dtype()) return site.computed_in(arithmetic_type(x.dtype()));
  if (op.kind == Mean && x.dtype() == DType::Float32 && x.rank() == 4 && op.axes == Axes{2, 3}) {
    return site.emit("GlobalAveragePool", {x});
  }
  const char* name = op.kind == Sum    ? "ReduceSum"
                     : op.kind == Mean ? "ReduceMean"
                     : op.kind == Prod ? "ReduceProd"
                     : op.kind == Min  ? "ReduceMin"
                                       : "ReduceMax";
  const Integers axes(op.axes.begin(), op.axes.end());
  return op.kind == Sum || site.opset() >= 18 ? site.emit(name, {x, site.integers(axes)})
                                              : site.emit(name, {x}, {{"axes", axes}});
}

Values top_k(Site& site, const ops::TopK& op) {
  const Expr x = site.in();
  if (arithmetic_type(x.dtype()) != x.dtype()) return site.computed_in(arithmetic_type(x.dtype()));
  if (op.k == 1) {
    const Expr best = site.emit(site.outputs()[1], op.largest ? "ArgMax" : "ArgMin", {x},
                                {{"axis", op.axis}, {"select_last_index", op.last_of_equals ? 1 : 0}});
    return {x.apply(ops::GatherElements{op.axis}, {best}), best};
  }
  Values found = site.emit("TopK", {op.last_of_equals ? x.reversed(op.axis) : x, site.sizes({op.k})},
                           {{"axis", op.axis}, {"largest", op.largest ? 1 : 0}});
  if (op.last_of_equals) found[1] = (x.dim(op.axis) - 1) - site.wrap(found[1]);
  return found;
}

Values accumulate(Site& site, const ops::Accumulate& op) {
  if (arithmetic_type(site.dtype()) != site.dtype()) return site.computed_in(arithmetic_type(site.dtype()));
  if (bits_of(site.dtype()) == 16) return site.computed_in(DType::Float32);
  if (op.product) site.need(26, "CumProd");
  return site.emit(op.product ? "CumProd" : "CumSum", {site.in(), site.scalar(op.axis, DType::Int64)},
                   {{"exclusive", op.exclusive ? 1 : 0}, {"reverse", op.reverse ? 1 : 0}});
}

constexpr Rule kReductionRules[] = {rule<reduce>(), rule<top_k>(), rule<accumulate>()};

}  // namespace

std::span<const Rule> reduction_rules() { return kReductionRules; }

}  // namespace axil::onnx
