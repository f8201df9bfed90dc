// Operators that cut and join.
#include "formats/mxnet/operators/families.h"
#include "ops/movement/joining.h"

namespace axil::mxnet {
namespace {

constexpr int64_t kMostParts = 1 << 16;

Expr slice_axes(MxnetOp& op) {
  const Bounds begins = op.bounds("begin");
  const Bounds ends = op.bounds("end");
  Bounds steps = op.bounds("step");
  if (steps.empty()) steps.resize(begins.size());
  check(ends.size() == begins.size() && steps.size() == begins.size(),
        "begin, end and step differ in length");
  check(std::ssize(begins) <= op.rank(), "begin has {} elements, but data is {}", begins.size(), op.shape());

  Expr x = op.in();
  for (int axis = 0; axis < std::ssize(begins); ++axis) {
    const int64_t step = steps[axis].value_or(1);
    check(step != 0, "a step is zero");
    const Dim size = x.dim(axis);
    const Dim edge = step > 0 ? size : -size - 1;
    x = x.clamped_slice(axis, begins[axis].value_or(step > 0 ? 0 : -1), ends[axis] ? *ends[axis] : edge,
                        step);
  }
  return x;
}

Expr slice_axis(MxnetOp& op) {
  const Dim size = op.shape()[op.axis()];
  const auto position = [&](const char* name) {
    return (op.integer(name) < 0 ? size : 0) + op.integer(name);
  };
  const Dim begin = position("begin");
  return op.in().slice(op.axis(), begin, (op.has("end") ? position("end") : size) - begin);
}

Expr slice_like(MxnetOp& op) {
  Shape axes = op.ints("axes");
  Expr x = op.in();
  if (axes.empty()) axes = axes_between(0, op.in(1, op.rank()).rank());
  for (const int64_t listed : axes) {
    const int axis = normalize_axis(listed, op.rank());
    x = x.slice(axis, 0, op.in(1).dim(axis));
  }
  return x;
}

Expr crop(MxnetOp& op) {
  Expr x = op.in(0, 4);
  for (const int axis : {2, 3}) {
    const Dim size = op.count() > 1 ? op.in(1, 4).dim(axis) : op.ints("h_w", 2)[axis - 2];
    const Dim start =
        op.flag("center_crop") ? floor_div(x.dim(axis) - size, 2) : op.ints("offset", 2)[axis - 2];
    x = x.slice(axis, start, size);
  }
  return x;
}

Expr reverse(MxnetOp& op) {
  Expr x = op.in();
  for (const int64_t axis : op.ints("axis")) x = x.reversed(normalize_axis(axis, x.rank()));
  return x;
}

Exprs split_into(MxnetOp& op, const Dims& sizes) {
  Exprs parts = op.in().split(op.axis(), sizes);
  if (op.flag("squeeze_axis")) {
    for (Expr& part : parts) part = at_least_vector(part.squeeze({op.axis()}));
  }
  return parts;
}

Exprs split_evenly(MxnetOp& op, int64_t count) {
  check(count <= kMostParts, "{} parts are more than the limit of {}", count, kMostParts);
  const Dim size = op.shape()[op.axis()];
  if (op.flag("squeeze_axis")) {
    op.b.require(Condition::equal(size, count), "{} elements on axis {}", count, op.axis());
    return split_into(op, Dims(count, 1));
  }
  op.b.require(Condition::equal(mod(size, count), 0), "{} equal parts on axis {}", count, op.axis());
  return split_into(op, Dims(count, floor_div(size, count)));
}

/// As NumPy's array_split: where a known size leaves elements over, the first parts get one more.
Exprs split_in_sections(MxnetOp& op, int64_t count) {
  const Dim size = op.shape()[op.axis()];
  if (!size.is_constant() || count > kMostParts) return split_evenly(op, count);
  Dims sizes;
  for (int64_t part = 0; part < count; ++part) sizes.push_back(ceil_div(size - part, count));
  return split_into(op, sizes);
}

/// The indices are where the parts begin, so the first is 0.
Exprs split_at(MxnetOp& op) {
  if (op.integer("sections") > 0) return split_in_sections(op, op.integer("sections"));
  Dims edges = to_dims(op.ints("indices"));
  check(!edges.empty() && edges[0] == 0, "indices is {}, but must begin with 0", edges);
  edges.push_back(op.shape()[op.axis()]);
  Dims sizes;
  for (size_t i = 1; i < edges.size(); ++i) sizes.push_back(edges[i] - edges[i - 1]);
  return split_into(op, sizes);
}

Expr pad(MxnetOp& op) {
  using Mode = ops::Pad::Mode;
  const std::string_view mode = op.choice("mode", {"constant", "edge", "reflect"});
  const Shape widths = op.ints("pad_width", 2 * op.rank());
  ops::Pad padding{.mode = mode == "constant" ? Mode::Constant : mode == "edge" ? Mode::Edge : Mode::Reflect};
  for (int axis = 0; axis < op.rank(); ++axis) {
    padding.before.emplace_back(widths[2 * axis]);
    padding.after.emplace_back(widths[2 * axis + 1]);
  }
  if (padding.before == padding.after && padding.before == Dims(op.rank(), 0)) return op.in();
  if (mode != "constant" || op.real("constant_value") == 0) return op.in().apply(padding);
  return op.in().apply(padding, {op.in().scalar_like(op.real("constant_value"))});
}

}  // namespace

void add_slicing(Translations& t) {
  t.add("slice", slice_axes);
  t.add("slice_axis", slice_axis);
  t.add("slice_like", slice_like);
  t.add("Crop", crop);
  t.add("reverse", reverse);
  t.add("split", [](MxnetOp& op) { return split_evenly(op, op.positive("num_outputs")); });
  t.add("_split_v2", split_at);
  t.add("concat", [](MxnetOp& op) { return concat(op.all(), op.axis("dim")); });
  t.add("stack",
        [](MxnetOp& op) { return stack(op.all(), normalize_axis(op.integer("axis"), op.rank() + 1)); });
  t.add("pad", pad);
}

}  // namespace axil::mxnet
