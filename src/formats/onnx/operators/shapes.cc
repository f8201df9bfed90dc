// Operators that rearrange, cut, join and pad.
#include <algorithm>

#include "formats/onnx/operators.h"
#include "ops/movement/joining.h"
#include "ops/movement/sizes.h"
#include "ops/movement/views.h"
#include "shape/bounds.h"

namespace axil::onnx {
namespace {

Values identity(OnnxNode& node) { return {node.in()}; }

Values shape(OnnxNode& node) {
  const Dims sizes = node.in().shape();
  const int64_t rank = std::ssize(sizes);
  const auto position = [&](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank));
  };
  const int begin = position(node.integer("start", 0));
  return {node.sizes(sizes_between(sizes, begin, std::max(begin, position(node.integer("end", rank)))))};
}

Values size(OnnxNode& node) { return {ops::size_scalar(node.builder(), node.in().size())}; }

/// Gives 0 and -1 their meaning in a target shape that comes from data, so that every size that is bound is
/// real.
Dims sizes_from_data(OnnxNode& node, const Dims& input, Expr target, bool copies_zeros) {
  if (copies_zeros) {
    Dims copied = input;
    copied.resize(std::min<int64_t>(target.fixed_dim(0), kMaxRank));
    target = where(equal(target, 0), node.sizes(copied), target);
  }
  const Expr is_open = equal(target, -1);
  const Expr others = where(is_open, 1, target).reduce(ReduceKind::Prod, {0});
  return where(is_open, product(input) / maximum(others, 1), target).dims();
}

Values reshape(OnnxNode& node) {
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

Values flatten(OnnxNode& node) {
  const int rank = node.in().rank();
  return {node.in().flatten(node.integer("axis", 1) == rank ? rank : node.axis(rank, 1))};
}

Values squeeze(OnnxNode& node) {
  const Expr x = node.in();
  if (const Expr axes = node.list(1, "axes")) return {x.squeeze(axes.integers())};
  Integers ones;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!provably_differ(x.dim(axis), 1) && x.fixed_dim(axis) == 1) ones.push_back(axis);
  }
  return {x.squeeze(ones)};
}

Values unsqueeze(OnnxNode& node) {
  const Expr axes = node.opset() < 13 ? node.list(1, "axes") : node.in(1);
  return {axes ? node.in().unsqueeze(axes.integers()) : node.in()};
}

Values transpose(OnnxNode& node) {
  const int rank = node.in().rank();
  Axes order;
  for (const int64_t axis : node.integers("perm")) order.push_back(normalize_axis(axis, rank));
  for (int axis = order.empty() ? rank : 0; axis-- > 0;) order.push_back(axis);
  check_permutation(order, rank);
  return {node.in().transpose(order)};
}

Values expand(OnnxNode& node) {
  const Dims input = node.in().shape();
  const Dims result = node.builder().broadcast(input, node.in(1).dims());
  if (node.builder().content(node.in(1))) return {node.in().expand(result)};
  // Even if it changes nothing, a node must stand for the check of sizes that come from data.
  return {node.in().apply(ops::Expand{result})};
}

Values tile(OnnxNode& node) {
  const Expr x = node.in();
  if (node.opset() >= 6) return {x.tile(node.in(1).dims())};
  Dims repeats(x.rank(), 1);
  repeats[normalize_axis(node.in(2).load().item<int64_t>(), x.rank())] = node.in(1).load().item<int64_t>();
  return {x.tile(repeats)};
}

Values concatenate(OnnxNode& node) {
  return {
      concat(node.inputs(), node.axis(node.in().rank(), node.opset() < 4 ? std::optional(1) : std::nullopt))};
}

Values split(OnnxNode& node) {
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
  return values_of(x.split(axis, sizes));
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

Values slice(OnnxNode& node) {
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
    x = x.clamped_slice(axes[i], start, end, steps[i]);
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

Values pad(OnnxNode& node) {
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

Values center_crop_pad(OnnxNode& node) {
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

template <auto kRearrange>
Values move_blocks(OnnxNode& node) {
  const bool channels_outermost = node.choice<bool>("mode", {{"DCR", false}, {"CRD", true}});
  return {kRearrange(node.in().of_rank(4, "the input"), node.count("blocksize"), channels_outermost)};
}

}  // namespace

void add_shape_operators(Operators& operators) {
  operators.add({
      {"CenterCropPad", center_crop_pad, Keeps::Rank},
      {"Concat", concatenate, Keeps::Rank},
      {"DepthToSpace", move_blocks<depth_to_space>, Keeps::Rank},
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
      {"SpaceToDepth", move_blocks<space_to_depth>, Keeps::Rank},
      {"Split", split, Keeps::Rank},
      {"Squeeze", squeeze, Keeps::DType},
      {"Tile", tile, Keeps::Rank},
      {"Transpose", transpose, Keeps::Rank},
      {"Unsqueeze", unsqueeze, Keeps::DType},
  });
}

}  // namespace axil::onnx
