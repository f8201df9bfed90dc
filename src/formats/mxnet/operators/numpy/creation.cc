// NumPy mode's new arrays, which may be scalars or empty.
#include <algorithm>

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

/// -1 stands for a size that the operators that follow decide.
Expr numpy_full(MxnetOp& op, double value) {
  Dims shape = to_dims(op.ints("shape"));
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == -1) shape[axis] = op.open_size(axis);
  }
  return full(op.b, shape, value, op.dtype("dtype"));
}

Expr numpy_eye(MxnetOp& op) {
  return eye(op.b, op.integer("N"), op.integer(op.has("M") ? "M" : "N"), op.integer("k"))
      .cast(op.dtype("dtype"));
}

Expr numpy_identity(MxnetOp& op) {
  const Shape shape = op.ints("shape", 2);
  return eye(op.b, shape[0], shape[1]).cast(op.dtype("dtype"));
}

Expr evenly_spaced(MxnetOp& op) {
  const int64_t intervals = std::max<int64_t>(op.integer("num") - (op.flag("endpoint") ? 1 : 0), 1);
  const double step = (op.real("stop") - op.real("start")) / static_cast<double>(intervals);
  return iota(op.b, op.integer("num"), DType::Float64) * step + op.real("start");
}

Expr grid_of_indices(MxnetOp& op) {
  const Dims shape = to_dims(op.ints("dimensions"));
  check(!shape.empty(), "dimensions must not be empty");
  const auto rank = static_cast<int>(shape.size());
  Exprs planes;
  for (int axis = 0; axis < rank; ++axis)
    planes.push_back(iota(op.b, shape[axis]).along_axis(axis, rank).expand(shape));
  return stack(planes, 0).cast(op.dtype("dtype"));
}

}  // namespace

void add_numpy_creation(Translations& t) {
  t.add("_npi_zeros", [](MxnetOp& op) { return numpy_full(op, 0); });
  t.add("_npi_ones", [](MxnetOp& op) { return numpy_full(op, 1); });
  t.add("_npi_full_like", [](MxnetOp& op) {
    return full(op.b, op.shape(), op.real("fill_value"), op.dtype("dtype", op.in().dtype()));
  });
  t.add("_npi_eye", numpy_eye);
  t.add("_npi_identity", numpy_identity);
  t.add("_linspace", [](MxnetOp& op) { return evenly_spaced(op).cast(op.dtype("dtype")); });
  t.add("_npi_logspace",
        [](MxnetOp& op) { return power(op.real("base"), evenly_spaced(op)).cast(op.dtype("dtype")); });
  t.add("_npi_indices", grid_of_indices);
}

}  // namespace axil::mxnet
