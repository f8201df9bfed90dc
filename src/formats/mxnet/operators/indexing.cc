// Operators that take positions from data. MXNet's positions are usually floats, which are truncated.
#include "ops/movement/indexing.h"

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

Expr positions(MxnetOp& op, size_t input) { return op.in(input).cast(DType::Int64); }

Expr confine(const Expr& indices, const Dim& size, std::string_view mode) {
  if (mode == "wrap") return indices % size;
  if (mode == "clip") return clamp(indices, 0, size - 1);
  return indices;
}

Expr embedding(MxnetOp& op) {
  const int64_t rows = op.positive("input_dim");
  const bool is_wide = !op.is_open(1) && op.in(1).dtype() == DType::Float64;
  const Expr table =
      op.weight(1, {rows, op.positive("output_dim")}, is_wide ? DType::Float64 : op.dtype("dtype"));
  return table.gather(confine(positions(op, 0), rows, "clip"), 0);
}

Expr take(MxnetOp& op) {
  const std::string_view mode = op.choice("mode", {"clip", "wrap", "raise"});
  return op.in().gather(confine(positions(op, 1), op.shape()[op.axis()], mode), op.axis());
}

/// One element of each line along `axis`, which stays with size 1.
Expr pick_along(const Expr& x, const Expr& indices, int axis, std::string_view mode) {
  Dims shape = x.shape();
  shape[axis] = 1;
  return take_along(x, confine(indices, x.dim(axis), mode).reshape(shape), axis);
}

Expr pick(MxnetOp& op) {
  if (!op.has("axis")) op.refuse("axis");
  const Expr y = pick_along(op.in(), positions(op, 1), op.axis(), op.choice("mode", {"clip", "wrap"}));
  return op.flag("keepdims") ? y : at_least_vector(y.squeeze({op.axis()}));
}

Expr batch_take(MxnetOp& op) {
  const Expr rows = op.in().flatten(op.rank() - 1);
  return pick_along(rows, positions(op, 1), 1, "clip").reshape(op.shape(1));
}

/// MXNet has the coordinates on the first axis, and the core on the last.
Expr coordinates(MxnetOp& op) { return op.in_at_least(1, 1).cast(DType::Int64).move_axis(0, -1); }

Expr scatter_nd(MxnetOp& op) {
  const Expr zeros = full(op.b, to_dims(op.ints("shape")), 0, op.in().dtype());
  return zeros.apply(ops::ScatterND{}, {coordinates(op), op.in()});
}

Expr encode(MxnetOp& op) {
  const Expr hit = one_hot(op.in(), op.positive("depth"));
  return where(hit, scalar(op.b, op.real("on_value"), op.dtype("dtype")), op.real("off_value"));
}

Expr boolean_mask(MxnetOp& op) {
  if (op.integer("axis") != 0) op.refuse("axis");
  op.require_shape(op.in(1), {op.in().dim(0)}, "index");
  return op.in().gather(op.in(1).apply(ops::NonZero{}).flat(), 0);
}

/// All other rows become zeros.
Expr retain_rows(MxnetOp& op) {
  const Expr listed = positions(op, 1).flat();
  const Expr none = full(op.b, {op.in().dim(0)}, 0, DType::Int32);
  const Expr kept =
      none.apply(ops::ScatterElements{0}, {listed, full(op.b, listed.shape(), 1, DType::Int32)});
  return where(is_nonzero(kept).along_axis(0, op.rank()), op.in(), 0);
}

/// Sequences lie along axis 0 or 1, and the batch along the other.
int time_axis(MxnetOp& op) {
  op.in_at_least(0, 2);
  check(op.integer("axis") == 0 || op.integer("axis") == 1, "axis is {}, but must be 0 or 1",
        op.integer("axis"));
  return op.axis();
}

/// With as many axes as the data.
Expr lengths_of(MxnetOp& op, int time) {
  op.require_shape(op.in(1), {op.shape()[1 - time]}, "sequence_length");
  Dims shape(op.rank(), 1);
  shape[1 - time] = op.in(1).dim(0);
  return positions(op, 1).reshape(shape);
}

Expr sequence_mask(MxnetOp& op) {
  const int time = time_axis(op);
  if (!op.flag("use_sequence_length")) return op.in();
  const Expr steps = iota(op.b, op.in().dim(time)).along_axis(time, op.rank());
  return where(steps < lengths_of(op, time), op.in(), op.real("value"));
}

Expr sequence_last(MxnetOp& op) {
  const int time = time_axis(op);
  if (!op.flag("use_sequence_length")) return op.in().pick(time, op.in().dim(time) - 1);
  return take_along(op.in(), lengths_of(op, time) - 1, time).squeeze({time});
}

Expr sequence_reverse(MxnetOp& op) {
  const int time = time_axis(op);
  if (!op.flag("use_sequence_length")) return op.in().reversed(time);
  return reverse_sequence(op.in(), lengths_of(op, time), time, 1 - time);
}

}  // namespace

void add_indexing(Translations& t) {
  t.add("Embedding", embedding);
  t.add("take", take);
  t.add("pick", pick);
  t.add("batch_take", batch_take);
  t.add("gather_nd",
        [](MxnetOp& op) { return at_least_vector(op.in().apply(ops::GatherND{}, {coordinates(op)})); });
  t.add("scatter_nd", scatter_nd);
  t.add("one_hot", encode);
  t.add("_contrib_boolean_mask", boolean_mask);
  t.add("_sparse_retain", retain_rows);
  t.add("SequenceMask", sequence_mask);
  t.add("SequenceLast", sequence_last);
  t.add("SequenceReverse", sequence_reverse);
}

}  // namespace axil::mxnet
