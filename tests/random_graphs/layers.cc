// Patterns of the layers that networks are made of.
#include <cmath>
#include <numeric>

#include "ops/elementwise/quantize.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/resize.h"
#include "ops/layers/rnn.h"
#include "random_graphs/generator.h"

namespace axil::random_graphs {
namespace {

using ops::Window;

int64_t nonempty(const Expr& x, int axis) {
  check(x.fixed_dim(axis) > 0, "the axis is empty");
  return x.fixed_dim(axis);
}

/// Sometimes stored as 8-bit integers.
Expr layer_weights(Workshop& shop, const Shape& shape, int64_t fan_in) {
  const double deviation = 1 / std::sqrt(std::max<int64_t>(fan_in, 1));
  if (shop.chance(0.9)) return shop.weights(shape, deviation);
  const Expr stored = shop.constant(shop.numbers(shape, 32).cast(DType::Int8));
  return stored.apply(ops::Dequantize{}, {shop.constant(Tensor::scalar(deviation / 32, DType::Float32))});
}

/// What usually follows a convolution or a product, and is fused into it.
Expr with_tail(Workshop& shop, Expr y) {
  if (shop.chance(0.2)) y = y.dim(1).is_constant() ? batch_norm(shop, y) : y * shop.weights_for(y);
  if (shop.chance(0.2)) y = y + shop.partner(y);
  return shop.chance(0.4) ? activation(shop, y) : y;
}

Expr conv_transpose(Workshop& shop, const Expr& x) {
  ops::ConvTranspose op{window_for(shop, x)};
  op.window.padding = Window::Padding::Explicit;
  for (int axis = 2; axis < x.rank(); ++axis) shop.require_elements(x, axis);
  if (shop.chance(0.3)) op.window.pads_after[0] -= shop.between(1, 2);
  const int64_t channels = nonempty(x, 1);
  op.groups = shop.one_of<int64_t>({1, 1, channels});
  Shape shape{channels, op.groups == 1 ? shop.width() : 1};
  shape.insert(shape.end(), op.window.kernel.begin(), op.window.kernel.end());
  const Expr w = layer_weights(shop, shape, channels / op.groups * 2);
  return with_tail(shop, x.apply(op, {w, shop.chance(0.5) ? shop.weights({shape[1] * op.groups}) : Expr()}));
}

Expr pool(Workshop& shop, const Expr& x) {
  using enum ops::Pool::Kind;
  ops::Pool op{shop.one_of({Max, Max, Average, AverageWithPadding, Sum}), window_for(shop, x)};
  Window& window = op.window;
  if (window.padding == Window::Padding::Explicit && shop.chance(0.4)) {
    window.rounding =
        op.kind == Max && shop.chance(0.3) ? Window::Rounding::CeilOutside : Window::Rounding::Ceil;
  }
  for (int axis = 0; axis < window.rank(); ++axis) shop.require_elements(x, axis + 2);
  // These windows can miss the input altogether. The average of nothing is not a number, and its maximum is
  // huge.
  const Shape undilated(window.rank(), 1);
  if (op.kind == Average) window.dilations = undilated;
  const bool may_miss = window.dilations != undilated || window.rounding == Window::Rounding::CeilOutside;
  return op.kind == Max && may_miss ? maximum(x.apply(op), -2) : x.apply(op);
}

Expr padded_window(Workshop& shop, const Expr& x) {
  Expr y = x;
  const Expr fill = shop.chance(0.8) ? Expr() : shop.weights({});
  for (int axis = 2; axis < x.rank(); ++axis) {
    const int before = shop.between(0, 2);
    y = y.pad(axis, before, shop.between(0, 2), fill);
  }
  return shop.chance(0.6) ? conv(shop, y) : pool(shop, y);
}

/// As a converter from TensorFlow writes it.
Expr channels_last_conv(Workshop& shop, const Expr& x) {
  return conv(shop, x.move_axis(-1, 1)).move_axis(1, -1);
}

Expr squeeze_and_excite(Workshop& shop, const Expr& x) {
  x.of_rank(4, "x");
  for (const int axis : {2, 3}) shop.require_elements(x, axis);
  const int64_t channels = nonempty(x, 1);
  const Expr w = layer_weights(shop, {channels, channels, 1, 1}, channels);
  return x * x.mean({2, 3}).apply(ops::Conv{Window::of({1, 1})}, {w}).apply(UnaryKind::Sigmoid);
}

Expr resize(Workshop& shop, const Expr& x) {
  using ops::Resize;
  using enum Resize::Mapping;
  using enum Resize::Rounding;
  x.of_rank(4, "x");
  Resize op;
  op.filter = shop.one_of(
      {Resize::Filter::Nearest, Resize::Filter::Linear, Resize::Filter::Linear, Resize::Filter::Cubic});
  const bool is_nearest = op.filter == Resize::Filter::Nearest;
  op.mapping = is_nearest ? shop.one_of({HalfPixel, Asymmetric})
                          : shop.one_of({HalfPixel, HalfPixelOrZero, AlignCorners, Asymmetric});
  op.rounding = shop.one_of({HalfDown, HalfUp, Floor, Ceil});
  for (const int axis : {2, 3}) {
    shop.require_elements(x, axis);
    // Nearest is a step function of the position, so its scales are ones that floats hold exactly.
    const int factor = shop.one_of({2, 2, 4, is_nearest ? 2 : 3});
    const bool has_scale = is_nearest || shop.chance(0.6);
    op.axes.push_back(has_scale ? Resize::Axis{axis, x.dim(axis) * factor, shop.chance(0.5) ? factor : 0.0}
                                : Resize::Axis{axis, shop.between(2, 9)});
  }
  return x.apply(op);
}

Expr product(Workshop& shop, const Expr& x) {
  check(x.rank() >= 2, "it is not a matrix");
  const double scale = shop.is_large ? 1.0 / 32 : 0.25;
  switch (shop.between(0, 7)) {
    case 0: return matmul(x, shop.partner(x).swapaxes(-1, -2)) * scale;
    case 1: return matmul(x.swapaxes(-1, -2), shop.partner(x)) / (1 / scale);
    case 3: {
      // Each operand has a leading axis that the other lacks.
      Shape shape(x.rank() + 1, 1);
      shape[0] = 2;
      shape.end()[-2] = x.fixed_dim(-1);
      shape.back() = shop.width();
      return with_tail(shop, matmul(x, layer_weights(shop, shape, x.fixed_dim(-1))));
    }
    case 2: return matmul(layer_weights(shop, {shop.width(), x.fixed_dim(-2)}, x.fixed_dim(-2)), x);
    default: return with_tail(shop, dense(shop, x, shop.chance(0.3) ? x.fixed_dim(-1) : shop.width()));
  }
}

Expr attention(Workshop& shop, const Expr& x) {
  x.of_rank(3, "x");
  const int64_t heads = shop.between(1, 3);
  const int64_t depth = shop.is_large ? shop.one_of({4, 8, 20, 32, 70}) : shop.one_of({1, 3, 4, 8, 16});
  const Expr source = shop.chance(0.7) ? x : shop.partner(x);
  const auto split = [&](const Expr& y) {
    return dense(shop, y, heads * depth).reshape({x.dim(0), x.dim(1), heads, depth});
  };
  const Expr q = split(x).swapaxes(1, 2);
  const Expr k = split(source);
  const Expr v = split(source).swapaxes(1, 2);
  const double scale = 1 / std::sqrt(depth);
  Expr bias;
  if (shop.chance(0.3)) bias = x.slice(2, 0, 1).reshape({x.dim(0), 1, 1, x.dim(1)});
  if (const Expr steps(shop.builder(), ops::iota(shop.builder(), x.dim(1))); shop.chance(0.3)) {
    bias = where(steps.unsqueeze({1}) < steps,
                 shop.constant(Tensor::scalar(shop.one_of({-1e4F, -HUGE_VALF}))), 0);
  }
  Expr y;
  if (shop.chance(0.3)) {
    const ops::Attention op{
        .scale = scale, .zero_nan_rows = shop.chance(0.3), .softcap = shop.one_of({0.0, 0.0, 2.0})};
    const Expr sink = shop.chance(0.2) ? shop.weights({heads, 1, 1}) : Expr();
    y = q.apply(op, {k.swapaxes(1, 2), v, bias, {}, {}, {}, sink});
  } else {
    const Expr keys = k.transpose({0, 2, 3, 1});
    Expr scores = shop.chance(0.5) ? matmul(q, keys) / std::sqrt(depth)
                                   : matmul(q * std::sqrt(scale), keys * std::sqrt(scale));
    if (shop.chance(0.3)) {
      const Dims joined{x.dim(0) * heads, x.dim(1), source.dim(1)};
      scores = (scores.reshape(joined) + shop.weights({1, 1})).reshape(scores.shape());
    }
    if (shop.chance(0.3)) {
      const Expr steps(shop.builder(), ops::iota(shop.builder(), x.dim(1)));
      const double fill = shop.one_of({-1e4, -HUGE_VAL});
      scores = shop.chance(0.5) ? where(steps.unsqueeze({1}) < steps, fill, scores)
                                : where(steps < 3, scores, fill);
    }
    y = matmul((bias ? scores + bias : scores).apply(ops::Softmax{shop.chance(0.9) ? 3 : 2}), v);
  }
  return y.swapaxes(1, 2).reshape({x.dim(0), x.dim(1), heads * depth});
}

/// The operator alone, at any rank, with other lengths for keys and values, and with operands that broadcast.
Expr cross_attention(Workshop& shop, const Expr& x) {
  check(x.rank() >= 2, "it is not a matrix");
  const int64_t depth = nonempty(x, -1);
  Expr k = shop.partner(x);
  if (shop.chance(0.4)) k = concat({k, x}, -2);
  if (x.rank() > 2 && shop.chance(0.4)) k = k.slice(shop.between(0, x.rank() - 3), 0, 1);
  const Expr q = shop.chance(0.3) ? x.slice(-2, 0, 1) : x;
  const Expr v = shop.chance(0.5) ? k : dense(shop, k, shop.width());
  const Expr by_key = k.slice(-1, 0, 1).swapaxes(-1, -2);
  const Expr by_query = q.slice(-1, 0, 1);
  Expr bias;
  if (shop.chance(0.6)) bias = shop.one_of({by_key, by_query, by_key * by_query, shop.weights({})});
  return q.apply(ops::Attention{0.5 / std::sqrt(depth), shop.chance(0.3)}, {k, v, bias});
}

/// Both operands are computed, so nothing can be packed ahead of time.
Expr correlation(Workshop& shop, const Expr& x) {
  const ops::Conv op{window_for(shop, x)};
  Expr w = shop.partner(x).slice(0, 0, 1);
  for (int axis = 0; axis < op.window.rank(); ++axis) w = w.slice(axis + 2, 0, op.window.kernel[axis]);
  return x.apply(op, {concat({w, -w}, 0)}) / std::sqrt(nonempty(x, 1) * element_count(op.window.kernel));
}

Expr softmax(Workshop& shop, const Expr& x) {
  const int axis = shop.axis_of(x);
  if (shop.chance(0.8)) return x.apply(ops::Softmax{axis, shop.chance(0.3)});
  shop.require_elements(x, axis);
  const Expr raised = (x - x.reduce(ReduceKind::Max, {axis})).apply(UnaryKind::Exp);
  return raised / raised.sum({axis});
}

Expr norm(Workshop& shop, const Expr& x) {
  // A small epsilon would magnify the rounding of elements that are all alike.
  const ops::Norm op{shop.axis_of(x), shop.one_of({0.015625, 0.25}), shop.chance(0.75)};
  const Integers axes = shop.chance(0.8) ? onnx::axes_between(op.axis, x.rank()) : Integers{op.axis};
  for (int axis = op.axis; axis < x.rank(); ++axis) shop.require_elements(x, axis);
  const Expr scale = shop.chance(0.7) ? shop.weights_for(x) : Expr();
  const Expr bias = shop.chance(0.5) ? shop.weights_for(x) : Expr();
  if (shop.chance(0.5)) return x.apply(op, {scale, bias});
  const Expr deviation = op.center ? x - x.mean(axes) : x;
  const Expr square = shop.chance(0.5) ? power(deviation, 2) : deviation * deviation;
  const Expr spread = (square.mean(axes) + op.epsilon).apply(UnaryKind::Sqrt);
  Expr y = shop.chance(0.7) ? deviation / spread : deviation * spread.apply(UnaryKind::Reciprocal);
  if (scale) y = y * scale;
  return bias ? y + bias : y;
}

Expr recurrent(Workshop& shop, const Expr& x) {
  using ops::Rnn;
  x.of_rank(3, "x");
  Rnn op{shop.one_of({Rnn::Cell::Simple, Rnn::Cell::Gru, Rnn::Cell::Lstm, Rnn::Cell::Lstm})};
  op.direction = shop.one_of({Rnn::Direction::Forward, Rnn::Direction::Reverse, Rnn::Direction::Both});
  op.reset_after_product = op.cell == Rnn::Cell::Gru && shop.chance(0.5);
  const int64_t hidden = shop.width();
  const int64_t depth = nonempty(x, 2);
  const int64_t units = op.gates() * hidden;
  const Expr steps = shop.chance(0.5) ? x : x.swapaxes(0, 1);
  const auto bias = [&] { return shop.chance(0.7) ? shop.weights({op.directions(), units}, 0.3) : Expr(); };
  const auto state = [&] {
    return shop.weights({op.directions(), 1, hidden}).expand({op.directions(), steps.dim(1), hidden});
  };
  const Expr places(shop.builder(), ops::iota(shop.builder(), steps.dim(1)));
  const Expr lengths = shop.chance(0.3) ? steps.dim(0) - places % max(steps.dim(0), 1) : Expr();
  const ir::Values outputs = shop.builder().add_multi(
      op, {steps, shop.weights({op.directions(), units, depth}, 1 / std::sqrt(depth)),
           shop.weights({op.directions(), units, hidden}, 0.5 / std::sqrt(hidden)), bias(), bias(), lengths,
           shop.chance(0.4) ? state() : Expr(),
           op.cell == Rnn::Cell::Lstm && shop.chance(0.4) ? state() : Expr()});
  const Expr y(shop.builder(),
               outputs[shop.chance(0.6) ? 0 : shop.between(1, static_cast<int>(outputs.size()) - 1)]);
  return y.rank() == 4 ? y.reshape({y.dim(0), y.dim(1), op.directions() * hidden}) : y;
}

constexpr Pattern kLayerPatterns[] = {
    {20, conv},
    {3, conv_transpose},
    {7, pool},
    {4, padded_window},
    {4, channels_last_conv},
    {2, squeeze_and_excite},
    {3, resize},
    {3, batch_norm},
    {10, product},
    {8, attention},
    {3, cross_attention},
    {1, correlation},
    {3, softmax},
    {5, norm},
    {6, recurrent},
};

}  // namespace

Window window_for(Workshop& shop, const Expr& x) {
  check(x.rank() >= 3 && x.rank() <= 5, "it has no spatial axes");
  const int rank = x.rank() - 2;
  if (shop.chance(0.5)) {
    const int64_t kernel = shop.one_of({1, 1, 1, 2, 3, 3, 3, 3, 5, 7});
    Window window = Window::of(Shape(rank, kernel));
    window.strides.assign(rank, shop.one_of({1, 1, 2}));
    if (shop.chance(0.7)) window.pads_before = window.pads_after = Shape(rank, (kernel - 1) / 2);
    return window;
  }
  Window window = Window::of(Shape(rank, 1));
  const bool is_same = shop.chance(0.25);
  if (is_same) window.padding = shop.one_of({Window::Padding::SameUpper, Window::Padding::SameLower});
  for (int axis = 0; axis < rank; ++axis) {
    // Exported with explicit padding, an empty axis is too short for the window.
    if (is_same) shop.require_elements(x, axis + 2);
    const int kernel = shop.between(1, 4);
    window.kernel[axis] = kernel;
    window.strides[axis] = shop.one_of({1, 1, 2, 3});
    window.dilations[axis] = shop.one_of({1, 1, 1, 2, 3});
    window.pads_before[axis] = is_same ? 0 : shop.between(0, kernel - 1);
    window.pads_after[axis] = is_same ? 0 : shop.between(0, kernel - 1);
  }
  return window;
}

Expr batch_norm(Workshop& shop, const Expr& x) {
  const Shape channels{x.fixed_dim(1)};
  const Expr scale = shop.weights(channels);
  const Expr bias = shop.weights(channels);
  const Expr mean = shop.weights(channels);
  const Expr variance = shop.weights(channels).apply(UnaryKind::Abs) + 0.5;
  return {shop.builder(), ops::batch_norm(shop.builder(), x, 1, scale, bias, mean, variance, 1e-5)};
}

Expr dense(Workshop& shop, const Expr& x, int64_t width) {
  const int64_t depth = x.fixed_dim(-1);
  const Expr y = matmul(x, shop.chance(0.7) ? layer_weights(shop, {depth, width}, depth)
                                            : layer_weights(shop, {width, depth}, depth).swapaxes(0, 1));
  return shop.chance(0.6) ? y + shop.weights({width}) : y;
}

Expr convolved(Workshop& shop, const Expr& x, const ops::Conv& op, int64_t filters) {
  Shape shape{filters, nonempty(x, 1) / op.groups};
  shape.insert(shape.end(), op.window.kernel.begin(), op.window.kernel.end());
  const Expr w = layer_weights(shop, shape, element_count(shape) / filters);
  return x.apply(op, {w, shop.chance(0.6) ? shop.weights({filters}) : Expr()});
}

Expr conv(Workshop& shop, const Expr& x) {
  ops::Conv op{window_for(shop, x)};
  if (op.window.padding == Window::Padding::Explicit && shop.chance(0.05)) op.window.pads_before[0] += 3;
  const int64_t channels = nonempty(x, 1);
  op.groups = shop.one_of<int64_t>({1, 1, 1, channels, channels, std::gcd(channels, shop.between(2, 4))});
  const int64_t filters = op.groups == 1 ? (shop.chance(0.3) ? channels : shop.width())
                                         : op.groups * shop.one_of({1, 1, 1, 1, 2, 3, 9, 17});
  const Expr y = convolved(shop, x, op, filters);
  return with_tail(shop, shop.chance(0.1) ? y + convolved(shop, x, op, filters) : y);
}

std::span<const Pattern> layer_patterns() { return kLayerPatterns; }

}  // namespace axil::random_graphs
