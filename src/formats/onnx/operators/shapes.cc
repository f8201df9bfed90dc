// Operators that rearrange, cut, join and pad.
#include <algorithm>

#include "formats/onnx/operators.h"
#include "ops/joining.h"
#include "ops/sizes.h"
#include "ops/views.h"
#include "shape/bounds.h"

namespace axil::onnx {
namespace {

Values identity(Node& node) { return {node.in()}; }

Values shape(Node& node) {
  const Dims sizes = node.in().shape();
  const int64_t rank = std::ssize(sizes);
  const auto position = [&](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int begin = position(node.integer("start", 0));
  return {node.sizes(sizes_between(sizes, begin, std::max(begin, position(node.integer("end", rank)))))};
}

Values size(Node& node) { return {ops::size_scalar(node.builder(), node.in().size())}; }

/// Gives 0 and -1 their meaning in a target shape that comes from data, so that every size that is bound is
/// real.
Dims sizes_from_data(Node& node, const Dims& input, Expr target, bool copies_zeros) {
  if (copies_zeros) {
    Dims copied = input;
    copied.resize(std::min<int64_t>(target.fixed_dim(0), kMaxRank));
    target = where(equal(target, 0), node.sizes(copied), target);
  }
  const Expr is_open = equal(target, -1);
  const Expr others = where(is_open, 1, target).reduce(ReduceKind::Prod, {0});
  return where(is_open, product(input) / maximum(others, 1), target).dims();
}

Values reshape(Node& node) {
  const Expr x = node.in();
  const Dims input = x.shape();
  const bool copies_zeros = !node.flag("allowzero");
  const Expr target = node.opset() < 5 ? node.list(1, "shape") : node.in(1);
  if (!target) return {x.reshape({})};

  const std::optional<Dims> content = node.builder().content(target);
  Dims sizes = content ? *content : sizes_from_data(node, input, target.flat(), copies_zeros);
  const std::vector<std::optional<Dim>> known = target.known_dims();
  for (size_t axis = 0; axis < known.size(); ++axis) {
    sizes[axis] = known[axis].value_or(sizes[axis]);
    if (!copies_zeros || known[axis] != Dim(0)) continue;
    check(axis < input.size(), "shape {} copies axis {}, but the input is {}", sizes, axis, input);
    sizes[axis] = input[axis];
  }
  if (const auto open = std::find(sizes.begin(), sizes.end(), -1); open != sizes.end()) {
    Dims others = sizes;
    check(std::erase(others, -1) == 1, "shape {} has more than one -1", sizes);
    *open = ops::remaining_size(input, others);
  }
  return {x.reshape(sizes)};
}

Values flatten(Node& node) {
  const int rank = node.in().rank();
  return {
      ops::flatten(node.builder(), node.in(), node.integer("axis", 1) == rank ? rank : node.axis(rank, 1))};
}

Values squeeze(Node& node) {
  const Expr x = node.in();
  if (const Expr axes = node.list(1, "axes")) return {x.squeeze(axes.integers())};
  Integers ones;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!provably_differ(x.dim(axis), 1) && x.fixed_dim(axis) == 1) ones.push_back(axis);
  }
  return {x.squeeze(ones)};
}

Values unsqueeze(Node& node) {
  const Expr axes = node.opset() < 13 ? node.list(1, "axes") : node.in(1);
  return {axes ? node.in().unsqueeze(axes.integers()) : node.in()};
}

Values transpose(Node& node) {
  const int rank = node.in().rank();
  Axes order;
  for (const int64_t axis : node.integers("perm")) order.push_back(normalize_axis(axis, rank));
  for (int axis = order.empty() ? rank : 0; axis-- > 0;) order.push_back(axis);
  check_permutation(order, rank);
  return {node.in().transpose(order)};
}

Values expand(Node& node) {
  const Dims input = node.in().shape();
  const Dims result = node.builder().broadcast(input, node.in(1).dims());
  if (node.builder().content(node.in(1))) return {node.in().expand(result)};
  // Even if it changes nothing, a node must stand for the check of sizes that come from data.
  return {node.in().apply(ops::Expand{result})};
}

Values tile(Node& node) {
  const Expr x = node.in();
  if (node.opset() >= 6) return {ops::tile(node.builder(), x, node.in(1).dims())};
  Dims repeats(x.rank(), 1);
  repeats[normalize_axis(node.in(2).load().item<int64_t>(), x.rank())] = node.in(1).load().item<int64_t>();
  return {ops::tile(node.builder(), x, repeats)};
}

Values concatenate(Node& node) {
  return {
      concat(node.inputs(), node.axis(node.in().rank(), node.opset() < 4 ? std::optional(1) : std::nullopt))};
}

Values split(Node& node) {
  const Expr x = node.in();
  const int axis = node.axis(x.rank(), 0);
  const auto parts = static_cast<int64_t>(node.output_count());
  check(node.integer("num_outputs", parts) == parts, "num_outputs differs from its {} outputs", parts);
  Dims sizes;
  if (const Expr given = node.list(1, "split"); given && given.size() != 0) {
    sizes = given.dims();
    check(std::ssize(sizes) == parts, "it has {} outputs, but {} sizes", parts, sizes.size());
  } else if (node.has("num_outputs")) {
    sizes.assign(parts - 1, ceil_div(x.dim(axis), parts));
    sizes.push_back(x.dim(axis) - ceil_div(x.dim(axis), parts) * (parts - 1));
  } else {
    sizes.assign(parts, floor_div(x.dim(axis), parts));
  }
  return ops::split(node.builder(), x, axis, sizes);
}

/// The axes that a list names, each once, or the first `count` if it is left out.
Axes chosen_axes(const Expr& list, size_t count, int rank) {
  Axes axes;
  for (const int64_t axis : list ? list.integers() : axes_between(0, static_cast<int>(count))) {
    check(std::count(axes.begin(), axes.end(), normalize_axis(axis, rank)) == 0, "axis {} is repeated", axis);
    axes.push_back(normalize_axis(axis, rank));
  }
  check(axes.size() == count, "it has {} axes, but values for {}", axes.size(), count);
  return axes;
}

/// The end of a slice that goes backwards. Exporters write the largest integer for "all the way" in this
/// direction too, and ONNX Runtime reads it so.
Dim backward_end(const Expr& end) {
  if (const std::optional<Dim> formula = end.known_dims()[0]; formula && !formula->is_constant())
    return *formula;
  const Expr position = end.cast(DType::Int64);
  const Expr is_open = equal(position, Dim(INT32_MAX)) | equal(position, Dim(INT64_MAX));
  return where(is_open, Dim(-INT64_MAX), position).only_dim(true);
}

Values slice(Node& node) {
  Expr x = node.in();
  const Expr first = node.list(1, "starts");
  const Expr last = node.list(2, "ends");
  check(first && last, "starts or ends are missing");
  const Dims starts = first.dims(true);
  const Dims ends = last.dims(true);
  const Axes axes = chosen_axes(node.list(3, "axes"), starts.size(), x.rank());
  const Integers steps = node.optional(4) ? node.in(4).integers() : Integers(axes.size(), 1);
  check(ends.size() == axes.size() && steps.size() == axes.size(), "starts, ends and steps differ in length");
  for (size_t i = 0; i < axes.size(); ++i) {
    // Going backwards, a start before the axis is held to its first element. In Python it selects nothing.
    const bool may_overshoot = steps[i] < 0 && !provably_at_most(-1, starts[i]);
    const Dim start = may_overshoot ? max(starts[i], -x.dim(axes[i])) : starts[i];
    const Dim end = steps[i] < 0 ? backward_end(last.flat().pick(0, static_cast<int64_t>(i))) : ends[i];
    x = node.wrap(ops::clamped_slice(node.builder(), x, axes[i], start, end, steps[i]));
  }
  return {x};
}

/// Negative amounts crop.
Expr pad_or_crop(const Expr& x, const ops::Pad& amounts, Value fill) {
  const auto cropped = [&](Expr y) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Dim skipped = max(-amounts.before[axis], 0);
      y = y.slice(axis, skipped, y.dim(axis) - skipped - max(-amounts.after[axis], 0));
    }
    return y;
  };
  ops::Pad op = amounts;
  for (Dims* side : {&op.before, &op.after}) {
    for (Dim& amount : *side) amount = max(amount, 0);
  }
  if (op.before == Dims(x.rank()) && op.after == op.before) return cropped(x);
  // A crop may reach into the constant on the other side. The other modes repeat only what is left.
  return op.mode == ops::Pad::Mode::Constant ? cropped(x.apply(op, {fill})) : cropped(x).apply(op);
}

Values pad(Node& node) {
  using Mode = ops::Pad::Mode;
  const Expr x = node.in();
  ops::Pad op{Dims(x.rank()), Dims(x.rank())};
  op.mode = node.choice<Mode>(
      "mode",
      {{"constant", Mode::Constant}, {"reflect", Mode::Reflect}, {"edge", Mode::Edge}, {"wrap", Mode::Wrap}});
  const Expr given = node.list(1, node.opset() == 1 ? "paddings" : "pads");
  const Dims pads = given ? given.dims(true) : Dims();
  const Expr listed = node.optional(3);
  const Axes axes = chosen_axes(listed, listed ? listed.load().size() : x.rank(), x.rank());
  check(pads.size() == 2 * axes.size(), "it has {} pads for {} axes", pads.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    op.before[axes[i]] = pads[i];
    op.after[axes[i]] = pads[axes.size() + i];
  }
  const Expr fill = node.has("value") ? node.scalar(node.real("value"), x.dtype()) : node.given(2);
  return {pad_or_crop(x, op, fill ? fill.reshape({}) : fill)};
}

Values center_crop_pad(Node& node) {
  Expr x = node.in();
  const Dims sizes = node.in(1).dims();
  const Axes axes = chosen_axes(node.list(2, "axes"), sizes.size(), x.rank());
  Dims result = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim kept = min(x.dim(axes[i]), sizes[i]);
    const Dim before = floor_div(sizes[i] - kept, 2);
    x = x.slice(axes[i], floor_div(x.dim(axes[i]) - kept, 2), kept)
            .pad(axes[i], before, sizes[i] - kept - before);
    result[axes[i]] = sizes[i];
  }
  return {x.reshape(result)};
}

bool has_channels_outermost(Node& node) { return node.choice<bool>("mode", {{"DCR", false}, {"CRD", true}}); }

Values depth_to_space(Node& node) {
  const Expr x = node.in().of_rank(4, "the input");
  const Dim block = node.count("blocksize");
  const Dim n = x.dim(0);
  const Dim c = floor_div(x.dim(1), block * block);
  const Dim h = x.dim(2);
  const Dim w = x.dim(3);
  const Expr tiles = has_channels_outermost(node)
                         ? x.reshape({n, c, block, block, h, w}).transpose({0, 1, 4, 2, 5, 3})
                         : x.reshape({n, block, block, c, h, w}).transpose({0, 3, 4, 1, 5, 2});
  return {tiles.reshape({n, c, h * block, w * block})};
}

Values space_to_depth(Node& node) {
  const Expr x = node.in().of_rank(4, "the input");
  const Dim block = node.count("blocksize");
  const Dim h = floor_div(x.dim(2), block);
  const Dim w = floor_div(x.dim(3), block);
  const Axes order = has_channels_outermost(node) ? Axes{0, 1, 3, 5, 2, 4} : Axes{0, 3, 5, 1, 2, 4};
  const Expr tiles = x.reshape({x.dim(0), x.dim(1), h, block, w, block}).transpose(order);
  return {tiles.reshape({x.dim(0), x.dim(1) * block * block, h, w})};
}

constexpr Operator kShapeOperators[] = {
    {"CenterCropPad", center_crop_pad, Keeps::Rank},
    {"Concat", concatenate, Keeps::Rank},
    {"DepthToSpace", depth_to_space, Keeps::Rank},
    {"Expand", expand, Keeps::DType},
    {"Flatten", flatten, Keeps::DType},
    {"Identity", identity},
    {"MemcpyFromHost", identity},  // ONNX Runtime saves these two where a model crosses to a GPU.
    {"MemcpyToHost", identity},
    {"Pad", pad, Keeps::Rank},
    {"Reshape", reshape, Keeps::DType},
    {"Shape", shape},
    {"Size", size},
    {"Slice", slice, Keeps::Rank},
    {"SpaceToDepth", space_to_depth, Keeps::Rank},
    {"Split", split, Keeps::Rank},
    {"Squeeze", squeeze, Keeps::DType},
    {"Tile", tile, Keeps::Rank},
    {"Transpose", transpose, Keeps::Rank},
    {"Unsqueeze", unsqueeze, Keeps::DType},
};

}  // namespace

Family shape_operators() { return kShapeOperators; }

}  // namespace axil::onnx
