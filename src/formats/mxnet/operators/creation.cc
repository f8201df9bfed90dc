// Operators that make arrays from their parameters.
#include <cmath>

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

Expr filled(MxnetOp& op, double value) {
  Dims shape = to_dims(op.ints("shape"));
  check(op.given().contains("shape") && op.has("shape"), "shape must be given");
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0) shape[axis] = op.open_size(axis);
  }
  return full(op.b, shape, value, op.dtype("dtype"));
}

/// start + (i / repeat) * step
Expr progression(MxnetOp& op, const Dim& count, double start, DType dtype) {
  Expr steps = iota(op.b, count);
  if (op.positive("repeat") > 1) steps = steps / static_cast<double>(op.integer("repeat"));
  steps = steps.cast(dtype);
  if (op.real("step") != 1) steps = steps * op.real("step");
  return start == 0 ? steps : steps + start;
}

Expr arange(MxnetOp& op) {
  if (!op.has("stop") && op.flag("infer_range"))
    return progression(op, op.open_size(0), op.real("start"), op.dtype("dtype"));
  const double start = op.has("stop") ? op.real("start") : 0;
  const double count = std::ceil((op.real(op.has("stop") ? "stop" : "start") - start) / op.real("step"));
  check(count >= 0 && count <= Dim::kMaxSymbol, "start, stop and step give {} elements", count);
  return progression(op, Dim(static_cast<int64_t>(count)) * op.positive("repeat"), start, op.dtype("dtype"));
}

Expr arange_like(MxnetOp& op) {
  const Dims shape = op.has("axis") ? Dims{op.shape()[op.axis()]} : op.shape();
  return progression(op, product(shape), op.real("start"), op.in().dtype()).reshape(shape);
}

Expr identity_matrix(MxnetOp& op) {
  const int64_t rows = op.positive("N");
  return eye(op.b, rows, op.integer("M") == 0 ? rows : op.positive("M"), op.integer("k"))
      .cast(op.dtype("dtype"));
}

}  // namespace

void add_creation(Translations& t) {
  t.add("_zeros", [](MxnetOp& op) { return filled(op, 0); });
  t.add("_ones", [](MxnetOp& op) { return filled(op, 1); });
  t.add("_full", [](MxnetOp& op) { return filled(op, op.real("value")); });
  t.add("zeros_like", [](MxnetOp& op) { return full(op.b, op.shape(), 0, op.in().dtype()); });
  t.add("ones_like", [](MxnetOp& op) { return full(op.b, op.shape(), 1, op.in().dtype()); });
  t.add("_arange", arange);
  t.add("_contrib_arange_like", arange_like);
  t.add("_eye", identity_matrix);
}

}  // namespace axil::mxnet
