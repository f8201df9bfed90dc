// Patterns that only move elements.
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "random_graphs/generator.h"

namespace axil::random_graphs {
namespace {

Expr transpose(Workshop& shop, const Expr& x) { return x.transpose(shop.order(x.rank())); }

/// Something between a transpose and its inverse, which may or may not let them cancel.
Expr there_and_back(Workshop& shop, const Expr& x) {
  const Axes order = shop.order(x.rank());
  Expr y = x.transpose(order);
  switch (shop.between(0, 3)) {
    case 0: y = y * shop.weights_for(y); break;
    case 1: y = y + shop.partner(x).transpose(order); break;
    case 2: y = concat({y, shop.partner(x).transpose(order)}, shop.axis_of(y)); break;
    default: y = activation(shop, y);
  }
  return y.transpose(inverse(order));
}

Expr reshape(Workshop& shop, const Expr& x) {
  if (shop.chance(0.15)) return x.unsqueeze({shop.between(0, x.rank())});
  Dims shape = x.shape();
  const int axis = shop.axis_of(x);
  const int choice = shop.between(0, 5);
  if (choice == 0) return x.squeeze({axis});
  if (choice == 1) return {shop.builder(), ops::flatten(shop.builder(), x, axis)};
  if (choice < 4 && axis > 0) {
    shape[axis - 1] = shape[axis - 1] * shape[axis];
    shape.erase(shape.begin() + axis);
  } else {
    const int factor = shop.between(2, 4);
    shape[axis] = floor_div(shape[axis], factor);
    shape.insert(shape.begin() + axis + shop.between(0, 1), factor);
  }
  const Expr y = x.reshape(shape);
  return shop.chance(0.3) ? activation(shop, y).reshape(x.shape()) : y;
}

Expr shuffle_channels(Workshop& shop, const Expr& x) {
  x.of_rank(4, "x");
  const Dim n = x.dim(0);
  const Dim h = x.dim(2);
  const Dim w = x.dim(3);
  if (shop.chance(0.5))
    return x.reshape({n, 2, floor_div(x.dim(1), 2), h, w}).swapaxes(1, 2).reshape(x.shape());
  const Dim c = floor_div(x.dim(1), 4);
  return x.reshape({n, c, 2, 2, h, w}).transpose({0, 1, 4, 2, 5, 3}).reshape({n, c, 2 * h, 2 * w});
}

Expr slice(Workshop& shop, const Expr& x) {
  const int axis = shop.axis_of(x);
  const Dim length = x.dim(axis);
  const auto position = [&](int64_t open) {
    return shop.one_of<Dim>(
        {open, open, shop.between(-4, 4), shop.between(0, 9), floor_div(length, 2), length - 3});
  };
  const int64_t step = shop.one_of({1, 1, 1, 1, 2, 3, -1, -2});
  const Dim begin = position(step > 0 ? 0 : -1);
  const Dim end = position(step > 0 ? INT64_MAX : INT64_MIN);
  return {shop.builder(), ops::clamped_slice(shop.builder(), x, axis, begin, end, step)};
}

Expr split_and_join(Workshop& shop, const Expr& x) {
  const int axis = shop.axis_of(x);
  const Dim cut = floor_div(x.dim(axis), shop.between(2, 3));
  const Expr first = x.slice(axis, 0, cut);
  const Expr second = x.slice(axis, cut, x.dim(axis) - cut);
  switch (shop.between(0, 3)) {
    case 0: return concat({first, second}, axis);
    case 1: return concat({-second, first}, axis);
    case 2: return concat({first, activation(shop, second)}, axis);
    default: return first * second.slice(axis, 0, cut).apply(UnaryKind::Sigmoid);
  }
}

Expr join(Workshop& shop, const Expr& x) {
  const int axis = shop.axis_of(x);
  std::vector<Expr> parts{x};
  for (int left = shop.one_of({1, 1, 2}); left > 0; --left) {
    Dims shape = x.shape();
    shape[axis] = shop.between(0, 2);
    const Expr part = shop.chance(0.2)   ? shop.any()
                      : shop.chance(0.2) ? shop.weights({}).expand(shape)
                                         : shop.partner(x);
    parts.insert(parts.begin() + shop.between(0, 1), part);
  }
  return concat(parts, axis);
}

Expr pad(Workshop& shop, const Expr& x) {
  using enum ops::Pad::Mode;
  ops::Pad op{Dims(x.rank()), Dims(x.rank()),
              shop.one_of({Constant, Constant, Constant, Edge, Reflect, Symmetric, Wrap})};
  for (int left = shop.between(1, 2); left > 0; --left) {
    const int axis = shop.axis_of(x);
    op.before[axis] = shop.between(0, 2);
    op.after[axis] = shop.chance(0.8) ? Dim(shop.between(0, 2)) : mod(-x.dim(axis), 3);
    if (op.mode != Constant) shop.require_elements(x, axis);
    // Runtimes refuse to reflect more than there is.
    if (op.mode == Reflect)
      shop.builder().require(Condition::at_least(x.dim(axis), 3), "something to reflect");
  }
  return x.apply(op, {op.mode == Constant && shop.chance(0.4) ? shop.weights({}) : Expr()});
}

Expr repeat(Workshop& shop, const Expr& x) {
  if (shop.chance(0.3)) {
    Dims repeats(x.rank(), 1);
    repeats[shop.axis_of(x)] = shop.between(0, 3);
    return {shop.builder(), ops::tile(shop.builder(), x, repeats)};
  }
  const int axis = shop.between(0, x.rank());
  Dims shape = x.shape();
  const Expr other = shop.any();
  shape.insert(shape.begin() + axis,
               shop.chance(0.5) ? Dim(shop.between(1, 3)) : other.dim(shop.axis_of(other)));
  const Expr y = x.unsqueeze({axis}).expand(shape);
  return shop.chance(0.4) ? y + shop.weights_for(y) : y;
}

Expr gather(Workshop& shop, const Expr& x) {
  const int axis = shop.axis_of(x);
  const Shape shape = shop.one_of<Shape>({{}, {}, {1}, {3}, {2, 2}, {0}});
  const int reach = shop.between(1, 3);
  shop.builder().require(Condition::at_least(x.dim(axis), reach), "{} elements to choose from", reach);
  Integers indices(element_count(shape));
  for (int64_t& index : indices) index = shop.between(-reach, reach - 1);
  return x.gather(shop.constant(Tensor::of(shape, indices, shop.one_of({DType::Int64, DType::Int32}))), axis);
}

Expr scatter(Workshop& shop, const Expr& x) {
  using enum ops::ScatterMode;
  const int axis = shop.axis_of(x);
  const Expr updates = shop.partner(x).slice(axis, 0, 1);
  const Expr indices = shop.constant(Tensor::scalar<int64_t>(shop.one_of({0, -1}))).expand(updates.shape());
  return x.apply(ops::ScatterElements{axis, shop.one_of({Replace, Add, Max})}, {indices, updates});
}

constexpr Pattern kShapePatterns[] = {
    {6, transpose}, {3, there_and_back}, {8, reshape}, {2, shuffle_channels},
    {6, slice},     {3, split_and_join}, {6, join},    {3, pad},
    {2, repeat},    {2, gather},         {1, scatter},
};

}  // namespace

std::span<const Pattern> shape_patterns() { return kShapePatterns; }

}  // namespace axil::random_graphs
