// Operators that rearrange or repeat elements.
#include <algorithm>

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

/// The special sizes of a reshape. -1, for the size that is left, is the same in both sets.
struct Codes {
  int64_t copy, copy_rest, merge, split;
  std::optional<int64_t> drop;
};
constexpr Codes kClassicCodes{.copy = 0, .copy_rest = -2, .merge = -3, .split = -4};
constexpr Codes kNumPyCodes{.copy = -2, .copy_rest = -4, .merge = -5, .split = -6, .drop = -3};

/// Reads the codes from left to right, with a cursor on the input's axes.
Dims decode_shape(Builder& b, const Dims& input, const Shape& codes, const Codes& meaning) {
  Dims shape;
  size_t cursor = 0;
  std::optional<size_t> inferred;
  const auto next = [&] {
    check(cursor < input.size(), "the shape {} needs more axes than the input {} has", codes, input);
    return input[cursor++];
  };
  for (size_t i = 0; i < codes.size(); ++i) {
    const int64_t code = codes[i];
    if (code == meaning.copy) {
      shape.push_back(next());
    } else if (code == meaning.copy_rest) {
      while (cursor < input.size()) shape.push_back(next());
    } else if (code == meaning.merge) {
      const Dim first = next();
      shape.push_back(first * next());
    } else if (code == meaning.drop) {
      b.require(Condition::equal(next(), 1), "an axis of size 1 to drop");
    } else if (code == meaning.split) {
      check(i + 2 < codes.size(), "in the shape {}, two sizes must follow {}", codes, code);
      const Dim whole = next();
      const int64_t first = codes[i + 1];
      const int64_t second = codes[i + 2];
      i += 2;
      check(std::max(first, second) > 0 && std::min(first, second) >= -1, "the shape {} has a bad split",
            codes);
      shape.push_back(first == -1 ? floor_div(whole, second) : first);
      shape.push_back(second == -1 ? floor_div(whole, first) : second);
      b.require(Condition::equal(shape.end()[-2] * shape.back(), whole), "an axis that splits into {} by {}",
                first, second);
    } else {
      check(code >= 0 || (code == -1 && !inferred), "the shape {} cannot have {} there", codes, code);
      if (code == -1) inferred = shape.size();
      shape.emplace_back(code == -1 ? 1 : code);
      ++cursor;
    }
  }
  if (inferred) shape[*inferred] = ops::remaining_size(input, shape);
  return shape;
}

Expr reshape_by_codes(MxnetOp& op, Shape codes, const Codes& meaning) {
  Dims input = op.shape();
  const bool backwards = op.flag("reverse");
  if (backwards) {
    std::ranges::reverse(input);
    std::ranges::reverse(codes);
  }
  Dims shape = decode_shape(op.b, input, codes, meaning);
  if (backwards) std::ranges::reverse(shape);
  return op.in().reshape(shape);
}

Expr classic_reshape(MxnetOp& op) {
  Shape codes = op.ints("shape");
  if (codes.empty()) {
    codes = op.ints("target_shape");
    check(!codes.empty(), "shape must be given");
    std::ranges::replace(codes, 0, -1);
    if (op.flag("keep_highest")) codes[0] = kClassicCodes.copy;
  }
  return reshape_by_codes(op, codes, kClassicCodes);
}

/// The axes that the parameters SIDE_begin and SIDE_end select.
std::pair<int64_t, int64_t> axis_span(const MxnetOp& op, const std::string& side, int rank) {
  const auto position = [&](const std::string& name, int64_t otherwise) {
    const int64_t value = op.has(name) ? op.integer(name) : otherwise;
    return value < 0 ? value + rank : value;
  };
  const int64_t begin = position(side + "_begin", 0);
  const int64_t end = position(side + "_end", rank);
  check(0 <= begin && begin <= end && end <= rank, "axes {} to {} are not among the {} of {}", begin, end,
        rank, side);
  return {begin, end};
}

Expr reshape_like(MxnetOp& op) {
  Dims shape = op.shape(0);
  const Dims like = op.shape(1);
  const auto [begin, end] = axis_span(op, "lhs", op.rank(0));
  const auto [like_begin, like_end] = axis_span(op, "rhs", op.rank(1));
  shape.insert(shape.erase(shape.begin() + begin, shape.begin() + end), like.begin() + like_begin,
               like.begin() + like_end);
  return op.in().reshape(shape);
}

Expr squeeze_axes(MxnetOp& op) {
  const Shape axes = op.ints("axis");
  return at_least_vector(op.in().squeeze(axes.empty() ? axes_of_size_one(op.in()) : axes));
}

Expr transpose_axes(MxnetOp& op) {
  Axes order;
  for (const int64_t axis : op.ints("axes")) order.push_back(normalize_axis(axis, op.rank()));
  if (order.empty()) {
    for (int axis = op.rank(); axis-- > 0;) order.push_back(axis);
  }
  return op.in().transpose(order);
}

Expr broadcast_to(MxnetOp& op) {
  Dims shape = op.shape();
  const Shape sizes = op.ints("shape", shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (sizes[axis] != 0) shape[axis] = sizes[axis];
  }
  return op.in().expand(shape);
}

Expr broadcast_axis(MxnetOp& op) {
  Dims shape = op.shape();
  const Shape axes = op.ints("axis");
  const Shape sizes = op.ints("size", axes.size());
  for (size_t i = 0; i < axes.size(); ++i) shape[normalize_axis(axes[i], op.rank())] = sizes[i];
  return op.in().expand(shape);
}

Expr broadcast_like(MxnetOp& op) {
  const Shape axes = op.ints("lhs_axes");
  const Shape like_axes = op.ints("rhs_axes", axes.size());
  if (axes.empty()) return op.in(0, op.rank(1)).expand(op.shape(1));
  Dims shape = op.shape();
  for (size_t i = 0; i < axes.size(); ++i)
    shape[normalize_axis(axes[i], op.rank())] = op.in(1).dim(like_axes[i]);
  return op.in().expand(shape);
}

/// The shorter of the shape and the counts gains ones in front.
Expr tile_axes(MxnetOp& op) {
  Dims shape = op.shape();
  Dims counts = to_dims(op.ints("reps"));
  const size_t rank = std::max(shape.size(), counts.size());
  shape.insert(shape.begin(), rank - shape.size(), 1);
  counts.insert(counts.begin(), rank - counts.size(), 1);
  return op.in().reshape(shape).tile(counts);
}

Expr repeat(MxnetOp& op) {
  const Expr x = op.has("axis") ? op.in() : op.in().flat();
  const int axis = op.has("axis") ? op.axis() : 0;
  const int64_t count = op.positive("repeats");
  Dims spread = x.shape();
  Dims joined = spread;
  spread.insert(spread.begin() + axis + 1, count);
  joined[axis] = joined[axis] * count;
  return x.unsqueeze({axis + 1}).expand(spread).reshape(joined);
}

}  // namespace

Integers axes_of_size_one(const Expr& x) {
  Integers axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) {
      axes.push_back(axis);
    } else if (!x.dim(axis).is_constant()) {
      x.builder().require(Condition::at_least(x.dim(axis), 2), "to know which axes have size 1");
    }
  }
  return axes;
}

void add_shapes(Translations& t) {
  t.add("reshape", classic_reshape);
  t.add("_npx_reshape", [](MxnetOp& op) {
    op.choice("order", {"C"});
    return reshape_by_codes(op, op.ints("newshape"), kNumPyCodes);
  });
  t.add("reshape_like", reshape_like);
  t.add("flatten", [](MxnetOp& op) { return at_least_vector(op.in()).flatten(1); });
  t.add("expand_dims", [](MxnetOp& op) { return op.in().unsqueeze({op.integer("axis")}); });
  t.add("squeeze", squeeze_axes);
  t.add("transpose", transpose_axes);
  t.add("swapaxes", [](MxnetOp& op) { return op.in().swapaxes(op.axis("dim1"), op.axis("dim2")); });
  t.add("depth_to_space", [](MxnetOp& op) { return depth_to_space(op.in(0, 4), op.positive("block_size")); });
  t.add("space_to_depth", [](MxnetOp& op) { return space_to_depth(op.in(0, 4), op.positive("block_size")); });
  t.add("broadcast_to", broadcast_to);
  t.add("broadcast_axis", broadcast_axis);
  t.add("broadcast_like", broadcast_like);
  t.add("tile", tile_axes);
  t.add("repeat", repeat);
  t.add("shape_array", [](MxnetOp& op) { return size_vector(op.b, op.shape()); });
  t.add("size_array", [](MxnetOp& op) { return size_vector(op.b, {product(op.shape())}); });
}

}  // namespace axil::mxnet
