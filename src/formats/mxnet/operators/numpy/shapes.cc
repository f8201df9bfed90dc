// NumPy mode's operators that rearrange, join and select elements.
#include <algorithm>

#include "formats/mxnet/operators/families.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"

namespace axil::mxnet {
namespace {

Expr numpy_reshape(MxnetOp& op) {
  op.choice("order", {"C"});
  Dims shape = to_dims(op.ints("newshape"));
  if (const auto inferred = std::ranges::find(shape, Dim(-1)); inferred != shape.end()) {
    *inferred = 1;
    *inferred = ops::remaining_size(op.shape(), shape);
  }
  return op.in().reshape(shape);
}

Expr numpy_squeeze(MxnetOp& op) {
  if (op.has("axis")) return op.in().squeeze(op.ints("axis"));
  return op.in().squeeze(axes_of_size_one(op.in()));
}

Expr move_axes(MxnetOp& op) {
  constexpr int kFree = -1;
  const Shape sources = op.ints("source");
  const Shape destinations = op.ints("destination", sources.size());
  Axes order(op.rank(), kFree);
  for (size_t i = 0; i < sources.size(); ++i)
    order[normalize_axis(destinations[i], op.rank())] = normalize_axis(sources[i], op.rank());
  for (int axis = 0; axis < op.rank(); ++axis) {
    if (std::ranges::count(order, axis) > 0) continue;
    const auto place = std::ranges::find(order, kFree);
    if (place != order.end()) *place = axis;
  }
  return op.in().transpose(order);
}

/// -2 stands for the input's own size.
Expr numpy_broadcast(MxnetOp& op) {
  Dims shape = to_dims(op.ints("shape"));
  for (int axis = -std::min<int>(op.rank(), std::ssize(shape)); axis < 0; ++axis) {
    if (shape.end()[axis] == -2) shape.end()[axis] = op.in().dim(axis);
  }
  return op.in().expand(shape);
}

Expr flip(MxnetOp& op) {
  Expr x = op.in();
  for (const int64_t axis : op.has("axis") ? op.ints("axis") : axes_between(0, op.rank()))
    x = x.reversed(normalize_axis(axis, op.rank()));
  return x;
}

Expr rotate_quarters(MxnetOp& op) {
  const Shape axes = op.has("axes") ? op.ints("axes", 2) : Shape{0, 1};
  const int first = normalize_axis(axes[0], op.rank());
  const int second = normalize_axis(axes[1], op.rank());
  Expr x = op.in();
  for (int64_t turn = 0; turn < (op.integer("k") & 3); ++turn) x = x.reversed(second).swapaxes(first, second);
  return x;
}

Expr rolled(const Expr& x, int axis, int64_t shift) {
  const Dim size = x.dim(axis);
  const Dim wrapped = mod(shift, max(size, 1));
  return concat({x.slice(axis, size - wrapped, wrapped), x.slice(axis, 0, size - wrapped)}, axis);
}

Expr roll(MxnetOp& op) {
  if (!op.has("axis")) return rolled(op.in().flat(), 0, op.ints("shift", 1)[0]).reshape(op.shape());
  const Shape axes = op.ints("axis");
  const Shape shifts =
      op.ints("shift").size() == 1 ? Shape(axes.size(), op.ints("shift")[0]) : op.ints("shift", axes.size());
  Expr x = op.in();
  for (size_t i = 0; i < axes.size(); ++i) x = rolled(x, normalize_axis(axes[i], op.rank()), shifts[i]);
  return x;
}

/// With axes of size 1 where NumPy puts them: a vector becomes (1, n), and then (1, n, 1).
Exprs with_rank_at_least(MxnetOp& op, int rank) {
  Exprs arrays = op.all();
  for (Expr& x : arrays) {
    while (x.rank() < rank) x = x.unsqueeze({x.rank() < 2 ? 0 : 2});
  }
  return arrays;
}

Expr concatenate(MxnetOp& op) {
  Exprs parts = op.all();
  if (op.has("axis")) return concat(parts, op.axis());
  for (Expr& part : parts) part = part.flat();
  return concat(parts, 0);
}

Expr stack_columns(MxnetOp& op) {
  Exprs parts = with_rank_at_least(op, 1);
  for (Expr& part : parts) part = part.rank() == 1 ? part.unsqueeze({1}) : part;
  return concat(parts, 1);
}

Exprs split_along(MxnetOp& op, int axis) {
  return translate_as(op, "_split_v2", {op.in()}, {{"axis", str("{}", axis)}});
}

/// One axis after another is padded with the extreme of each line along it.
Expr pad_with_extremes(Expr x, const ops::Pad& widths, ReduceKind kind) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto margin = [&](const Dim& width) {
      Dims shape = x.shape();
      shape[axis] = width;
      return x.reduce(kind, {axis}).expand(shape);
    };
    x = concat({margin(widths.before[axis]), x, margin(widths.after[axis])}, axis);
  }
  return x;
}

Expr numpy_pad(MxnetOp& op) {
  using enum ops::Pad::Mode;
  if (op.text("reflect_type") != "even") op.refuse("reflect_type");
  std::string pairs(op.text("pad_width"));
  std::erase_if(pairs, [](char c) { return std::string_view("()[]").find(c) != std::string_view::npos; });
  const Shape widths = parse_ints(pairs).value_or(Shape{});
  check(widths.size() == 2 || std::ssize(widths) == 2 * op.rank(),
        "pad_width is {}, but must have a pair for each of {} axes", quote(op.text("pad_width")), op.rank());
  ops::Pad padding;
  for (size_t axis = 0; axis < op.shape().size(); ++axis) {
    padding.before.emplace_back(widths[2 * axis % widths.size()]);
    padding.after.emplace_back(widths[(2 * axis + 1) % widths.size()]);
  }
  const std::string_view mode =
      op.choice("mode", {"constant", "edge", "reflect", "symmetric", "maximum", "minimum"});
  if (mode == "constant") return op.in().apply(padding, {op.in().scalar_like(op.real("constant_value"))});
  if (mode == "maximum") return pad_with_extremes(op.in(), padding, ReduceKind::Max);
  if (mode == "minimum") return pad_with_extremes(op.in(), padding, ReduceKind::Min);
  padding.mode = mode == "edge" ? Edge : mode == "reflect" ? Reflect : Symmetric;
  return op.in().apply(padding);
}

/// The diagonal becomes the last axis.
Expr diagonal_of(const Expr& x, int64_t offset, int first, int second) {
  check(first != second, "the two axes must differ");
  const Expr planes = x.move_axis(first, -1).move_axis(second > first ? second - 1 : second, -1);
  const Dim columns = planes.dim(-1);
  const int64_t top = std::max<int64_t>(-offset, 0);
  const int64_t left = std::max<int64_t>(offset, 0);
  const Dim count = max(min(planes.dim(-2) - top, columns - left), 0);
  const Expr rows =
      planes.reshape(joined(sizes_between(planes.shape(), 0, x.rank() - 2), {planes.dim(-2) * columns}));
  return rows.gather(iota(x.builder(), count) * (columns + 1) + (columns * top + left), rows.rank() - 1);
}

Expr chosen_diagonal(MxnetOp& op) {
  return diagonal_of(op.in(), op.integer("offset"), op.axis("axis1"), op.axis("axis2"));
}

Expr diagonal_matrix(const Expr& vector, int64_t offset) {
  const Expr by_column = vector.pad(0, std::max<int64_t>(offset, 0), std::max<int64_t>(-offset, 0));
  return where(eye(vector.builder(), by_column.dim(0), by_column.dim(0), offset), by_column, 0);
}

Expr to_or_from_diagonal(MxnetOp& op) {
  if (op.rank() == 1) return diagonal_matrix(op.in(), op.integer("k"));
  return diagonal_of(op.in(0, 2), op.integer("k"), 0, 1);
}

Expr lower_triangle(MxnetOp& op) {
  const Expr rows = iota(op.b, op.in().dim(op.rank() > 1 ? -2 : 0)).unsqueeze({1});
  return where(iota(op.b, op.in().dim(-1)) <= rows + Dim(op.integer("k")), op.in(), 0);
}

}  // namespace

void add_numpy_shapes(Translations& t) {
  t.add("_np_reshape", numpy_reshape);
  t.add("_np_squeeze", numpy_squeeze);
  t.add("_np_moveaxis", move_axes);
  t.add("_npi_broadcast_to", numpy_broadcast);
  t.add("_npi_flip", flip);
  t.add("_npi_rot90", rotate_quarters);
  t.add("_np_roll", roll);
  for (const int rank : {1, 2, 3})
    t.add(str("_np_atleast_{}d", rank), [rank](MxnetOp& op) { return with_rank_at_least(op, rank); });
  t.add("_npi_concatenate", concatenate);
  t.add("_npi_vstack", [](MxnetOp& op) { return concat(with_rank_at_least(op, 2), 0); });
  t.add("_npi_hstack", [](MxnetOp& op) { return concat(with_rank_at_least(op, 1), op.rank() > 1 ? 1 : 0); });
  t.add("_npi_dstack", [](MxnetOp& op) { return concat(with_rank_at_least(op, 3), 2); });
  t.add("_npi_column_stack", stack_columns);
  t.add("_npi_hsplit", [](MxnetOp& op) { return split_along(op, op.rank() > 1 ? 1 : 0); });
  t.add("_npi_dsplit", [](MxnetOp& op) { return split_along(op, 2); });
  t.add("_npi_pad", numpy_pad);
  t.add("_np_diagonal", chosen_diagonal);
  t.add("_np_trace", [](MxnetOp& op) { return chosen_diagonal(op).sum({-1}).squeeze({-1}); });
  t.add("_np_diag", to_or_from_diagonal);
  t.add("_np_diagflat", [](MxnetOp& op) { return diagonal_matrix(op.in().flat(), op.integer("k")); });
  t.add("_npi_tril", lower_triangle);
  t.add("_npx_nonzero",
        [](MxnetOp& op) { return at_least_vector(op.in()).apply(ops::NonZero{}).swapaxes(0, 1); });
}

}  // namespace axil::mxnet
