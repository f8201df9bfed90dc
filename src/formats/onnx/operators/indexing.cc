// Operators that read or write at positions that data gives.
#include "ops/movement/indexing.h"
#include "ops/movement/append.h"

#include "formats/onnx/operators.h"
#include "ops/numerics/unique.h"

namespace axil::onnx {
namespace {

using ops::ScatterMode;

Values gather(OnnxNode& node) { return {node.in().gather(node.in(1), node.axis(node.in().rank(), 0))}; }

Values gather_elements(OnnxNode& node) {
  return {node.in().apply(ops::GatherElements{node.axis(node.in().rank(), 0)}, {node.in(1)})};
}

Values gather_nd(OnnxNode& node) {
  const int64_t batch_axes = node.integer("batch_dims", 0);
  check(batch_axes >= 0 && batch_axes < node.in().rank(), "batch_dims {} is out of range", batch_axes);
  return {node.in().apply(ops::GatherND{static_cast<int>(batch_axes)}, {node.in(1)})};
}

Values scatter_with(OnnxNode& node, FunctionRef<ir::Op(ScatterMode)> op) {
  const Expr x = node.in();
  const Expr indices = node.in(1);
  const Expr updates = node.in(2);
  if (node.text("reduction", "none") != "mean") {
    using enum ScatterMode;
    const auto mode = node.choice<ScatterMode>(
        "reduction", {{"none", Replace}, {"add", Add}, {"mul", Mul}, {"min", Min}, {"max", Max}});
    return {x.apply(op(mode), {indices, updates})};
  }
  // The sum must not overflow where the mean would not.
  const DType dtype = x.dtype();
  const DType wide = is_float(dtype) ? DType::Float64 : is_signed(dtype) ? DType::Int64 : DType::UInt64;
  const Expr one = node.scalar(1, wide);
  const Expr total = x.cast(wide).apply(op(ScatterMode::Add), {indices, updates.cast(wide)});
  const Expr count =
      one.expand(x.shape()).apply(op(ScatterMode::Add), {indices, one.expand(updates.shape())});
  return {((is_float(dtype) ? total : total - total % count) / count).cast(dtype)};
}

Values scatter_elements(OnnxNode& node) {
  const int axis = node.axis(node.in().rank(), 0);
  return scatter_with(node, [&](ScatterMode mode) -> ir::Op { return ops::ScatterElements{axis, mode}; });
}

Values scatter_nd(OnnxNode& node) {
  return scatter_with(node, [](ScatterMode mode) -> ir::Op { return ops::ScatterND{mode}; });
}

Values tensor_scatter(OnnxNode& node) {
  const Expr cache = node.in();
  const int rank = cache.rank();
  const Expr update = node.in(1).of_rank(rank, "the update");
  const int axis = node.axis(rank, -2);
  const Expr starts = node.optional(2) ? node.in(2) : node.scalar(0, DType::Int64);
  const bool is_circular = node.choice<bool>("mode", {{"linear", false}, {"circular", true}});
  return {cache.apply(ops::Append{axis, cache.dim(axis), is_circular},
                      {update, starts.cast(DType::Int64).expand({cache.dim(0)})})};
}

Values non_zero(OnnxNode& node) { return {node.in().apply(ops::NonZero{})}; }

Values compress(OnnxNode& node) {
  const Expr x = node.has("axis") ? node.in() : node.in().flat();
  const Expr chosen = node.in(1).of_rank(1, "the condition").apply(ops::NonZero{}).flat();
  return {x.gather(chosen, node.axis(x.rank(), 0))};
}

Values unique(OnnxNode& node) {
  const Expr x = node.has("axis") ? node.in() : node.in().flat();
  const int axis = node.axis(x.rank(), 0);
  const Value rows = x.move_axis(axis, 0).flatten(1);
  Values outputs = node.builder().add_multi(ops::Unique{node.flag("sorted", true)}, {rows});
  outputs.insert(outputs.begin(), x.gather(outputs[0], axis));
  return outputs;
}

Values reverse_sequence(OnnxNode& node) {
  const Expr x = node.in();
  const int time = normalize_axis(node.integer("time_axis", 0), x.rank());
  const int batch = normalize_axis(node.integer("batch_axis", 1), x.rank());
  return {expr::reverse_sequence(x, node.in(1).reshape({x.dim(batch)}), time, batch)};
}

Values trilu(OnnxNode& node) {
  const Expr x = node.in();
  const Expr k = node.optional(1) ? node.in(1).reshape({}) : node.scalar(0, DType::Int64);
  const Expr column = node.iota(x.dim(-1));
  // Held to where it stops to matter, k cannot overflow.
  const Expr diagonal = node.iota(x.dim(-2)).unsqueeze({1}) + clamp(k, -0x1p60, 0x1p60);
  return {where(node.flag("upper", true) ? column >= diagonal : column <= diagonal, x,
                node.constant(Tensor::zeros(x.dtype(), {})))};
}

}  // namespace

void add_indexing_operators(Operators& operators) {
  operators.add({
      {"Compress", compress, Keeps::DType},
      {"Gather", gather, Keeps::DType},
      {"GatherElements", gather_elements, Keeps::Rank},
      {"GatherND", gather_nd, Keeps::DType},
      {"NonZero", non_zero},
      {"ReverseSequence", reverse_sequence, Keeps::Shape},
      {"Scatter", scatter_elements, Keeps::Shape},
      {"ScatterElements", scatter_elements, Keeps::Shape},
      {"ScatterND", scatter_nd, Keeps::Shape},
      {"TensorScatter", tensor_scatter, Keeps::Shape},
      {"Trilu", trilu, Keeps::Shape},
      {"Unique", unique, Keeps::DType},
  });
}

}  // namespace axil::onnx
