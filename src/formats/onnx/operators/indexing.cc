// Operators that read or write at positions that data gives.
#include "ops/indexing.h"

#include "formats/onnx/operators.h"
#include "ops/unique.h"

namespace axil::onnx {
namespace {

using ops::ScatterMode;

Values gather(Node& node) { return {node.in().gather(node.in(1), node.axis(node.in().rank(), 0))}; }

Values gather_elements(Node& node) {
  return {node.in().apply(ops::GatherElements{node.axis(node.in().rank(), 0)}, {node.in(1)})};
}

Values gather_nd(Node& node) {
  const int64_t batch_axes = node.integer("batch_dims", 0);
  check(batch_axes >= 0 && batch_axes < node.in().rank(), "batch_dims {} is out of range", batch_axes);
  return {node.in().apply(ops::GatherND{static_cast<int>(batch_axes)}, {node.in(1)})};
}

Values scatter_with(Node& node, FunctionRef<ir::Op(ScatterMode)> op) {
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

Values scatter_elements(Node& node) {
  const int axis = node.axis(node.in().rank(), 0);
  return scatter_with(node, [&](ScatterMode mode) -> ir::Op { return ops::ScatterElements{axis, mode}; });
}

Values scatter_nd(Node& node) {
  return scatter_with(node, [](ScatterMode mode) -> ir::Op { return ops::ScatterND{mode}; });
}

Values tensor_scatter(Node& node) {
  const Expr cache = node.in();
  const int rank = cache.rank();
  const Expr update = node.in(1).of_rank(rank, "the update");
  const int axis = node.axis(rank, -2);
  Expr positions = node.iota(update.dim(axis)).along_axis(axis, rank);
  if (const Expr first = node.optional(2)) positions = positions + first.along_axis(0, rank);
  if (node.choice<bool>("mode", {{"linear", false}, {"circular", true}}))
    positions = positions % cache.dim(axis);
  return {cache.apply(ops::ScatterElements{axis}, {positions.expand(update.shape()), update})};
}

Values non_zero(Node& node) { return {node.in().apply(ops::NonZero{})}; }

Values compress(Node& node) {
  const Expr x = node.has("axis") ? node.in() : node.in().flat();
  const Expr chosen = node.in(1).of_rank(1, "the condition").apply(ops::NonZero{}).flat();
  return {x.gather(chosen, node.axis(x.rank(), 0))};
}

Values unique(Node& node) {
  const Expr x = node.has("axis") ? node.in() : node.in().flat();
  const int axis = node.axis(x.rank(), 0);
  const Value rows = ops::flatten(node.builder(), x.move_axis(axis, 0), 1);
  Values outputs = node.builder().add_multi(ops::Unique{node.flag("sorted", true)}, {rows});
  outputs.insert(outputs.begin(), x.gather(outputs[0], axis));
  return outputs;
}

Values reverse_sequence(Node& node) {
  const Expr x = node.in();
  const int time = normalize_axis(node.integer("time_axis", 0), x.rank());
  const int batch = normalize_axis(node.integer("batch_axis", 1), x.rank());
  check(time != batch, "its time and batch axes are the same");
  const Expr lengths = node.in(1).reshape({x.dim(batch)}).along_axis(batch, x.rank());
  const Expr steps = node.iota(x.dim(time)).along_axis(time, x.rank());
  // A length that is negative or too large makes an index that is out of range.
  const Expr sources =
      where(steps < lengths, lengths - 1 - steps, where(lengths < 0, lengths - x.dim(time), steps));
  return {x.apply(ops::GatherElements{time}, {sources.expand(x.shape())})};
}

Values trilu(Node& node) {
  const Expr x = node.in();
  const Expr diagonal = node.iota(x.dim(-1)) - node.iota(x.dim(-2)).unsqueeze({1});
  const Expr k = node.optional(1) ? node.in(1).reshape({}) : node.scalar(0, DType::Int64);
  return {where(node.flag("upper", true) ? diagonal >= k : diagonal <= k, x,
                node.constant(Tensor::zeros(x.dtype(), {})))};
}

constexpr Operator kIndexingOperators[] = {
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
};

}  // namespace

Family indexing_operators() { return kIndexingOperators; }

}  // namespace axil::onnx
