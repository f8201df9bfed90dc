#include "formats/nd4j/layers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/layers/matmul.h"
#include "ops/layers/resize.h"

namespace axil::nd4j {

using enum UnaryKind;

void require_size(const Expr& x, int axis, const Dim& size, std::string_view unit) {
  const std::string found = x.dim(axis).is_constant() ? str(", not {}", x.dim(axis)) : "";
  x.builder().require(Condition::equal(x.dim(axis), size), "{} {}{}", size, unit, found);
}

Expr reverse_axes(const Expr& x) {
  Axes order = axis_range(0, x.rank());
  std::ranges::reverse(order);
  return x.transpose(order);
}

Expr reshape(const Expr& x, Dims shape, bool column_major) {
  const auto open = std::ranges::find(shape, Dim(-1));
  if (open != shape.end()) {
    Dims others = shape;
    others.erase(others.begin() + (open - shape.begin()));
    check(std::ranges::count(others, Dim(-1)) == 0, "the shape {} leaves more than one size open", shape);
    *open = ops::remaining_size(x.shape(), others);
  }
  return column_major ? reverse_axes(reverse_axes(x).reshape({shape.rbegin(), shape.rend()}))
                      : x.reshape(shape);
}

Expr mish(const Expr& x) { return x * x.apply(Softplus).apply(Tanh); }

Expr rational_tanh(const Expr& x) {
  const Expr y = x.apply(Abs) * (2.0 / 3);
  const Expr square = y * y;
  return x.apply(Sign) * 1.7159 * (1.0 - 1.0 / (1.0 + y + square + 1.41645 * square * square));
}

Expr gelu(const Expr& x, bool precise) {
  if (!precise) return x * (x * 1.702).apply(Sigmoid);
  const Expr small = x * 0.044715;
  return x * 0.5 * (1.0 + ((x + small * small * small) * std::sqrt(2 / std::numbers::pi)).apply(Tanh));
}

Expr standardize(const Expr& x, const Integers& axes) {
  const Expr centred = x.widened() - x.widened().mean(axes);
  const Expr deviation = (centred * centred).mean(axes).apply(Sqrt);
  return (centred / where(equal(deviation, 0.0), 1.0, deviation)).cast(x.dtype());
}

ops::Window make_window(Shape kernel, Shape strides, Shape pads, Shape dilations, Padding padding) {
  if (padding != Padding::Explicit) pads.assign(kernel.size(), 0);
  ops::Window window{std::move(kernel), std::move(strides), std::move(dilations), pads, pads};
  window.validate(window.rank());
  if (padding == Padding::Same) window.padding = ops::Window::Padding::SameUpper;
  if (padding == Padding::Causal) window.pads_before[0] = window.span(0) - 1;
  return window;
}

Expr channels_first(const Expr& x, int spatial_rank, bool channels_last) {
  x.of_rank(spatial_rank + 2, "the input");
  return channels_last ? x.move_axis(-1, 1) : x;
}

Expr restore_channels(const Expr& y, bool channels_last) { return channels_last ? y.move_axis(1, -1) : y; }

Expr convolve(const Expr& x, const Expr& weights, const Expr& bias, const ops::Window& window,
              int64_t groups) {
  return x.apply(ops::Conv{window, groups},
                 {weights.cast(x.dtype()), bias ? bias.flat().cast(x.dtype()) : bias});
}

Expr convolve_depthwise(const Expr& x, const Expr& weights, const Expr& bias, const ops::Window& window) {
  const Dims shape =
      joined({weights.dim(0) * weights.dim(1), 1}, sizes_between(weights.shape(), 2, weights.rank()));
  return convolve(x, weights.reshape(shape), bias, window, weights.fixed_dim(0));
}

Expr deconvolve(const Expr& x, const Expr& weights, const Expr& bias, ops::Window window) {
  for (int axis = 0; axis < window.rank() && window.padding != ops::Window::Padding::Explicit; ++axis) {
    const int64_t surplus = window.span(axis) - window.strides[axis];
    window.pads_before[axis] = surplus / 2;
    window.pads_after[axis] = surplus - surplus / 2;
  }
  window.padding = ops::Window::Padding::Explicit;
  return x.apply(ops::ConvTranspose{window},
                 {weights.cast(x.dtype()), bias ? bias.flat().cast(x.dtype()) : bias});
}

Expr upsample(const Expr& x, const Integers& factors) {
  ops::Resize resize{.mapping = ops::Resize::Mapping::Asymmetric, .rounding = ops::Resize::Rounding::Floor};
  for (int i = 0; i < std::ssize(factors); ++i) {
    check(factors[i] >= 1, "cannot enlarge by {}", factors);
    if (factors[i] > 1)
      resize.axes.push_back({2 + i, x.dim(2 + i) * factors[i], static_cast<double>(factors[i])});
  }
  return resize.axes.empty() ? x : x.apply(resize);
}

Expr space_to_batch(Expr x, int64_t block_height, int64_t block_width, const Integers& pads) {
  check(pads.size() == 4, "the padding {} must have four numbers", pads);
  x = in_blocks(x.pad(2, pads[0], pads[1]).pad(3, pads[2], pads[3]), block_height, block_width);
  return x.transpose({3, 5, 0, 1, 2, 4})
      .reshape({x.dim(0) * block_height * block_width, x.dim(1), x.dim(2), x.dim(4)});
}

Expr attend(const Expr& q, const Expr& k, const Expr& v, const Expr& mask, bool scaled) {
  const Expr bias =
      mask ? ((mask.cast(q.dtype()) - 1.0) * 1e9).unsqueeze(axes_between(1, q.rank() - 1)) : mask;
  const ops::Attention attention{scaled ? 1 / std::sqrt(static_cast<double>(k.fixed_dim(-2))) : 1};
  return q.swapaxes(-1, -2).apply(attention, {k.swapaxes(-1, -2), v.swapaxes(-1, -2), bias}).swapaxes(-1, -2);
}

Expr split_into_heads(const Expr& x, const Expr& projection) {
  const Dims shape = projection.of_rank(3, "a projection").shape();
  const Expr matrix = projection.reshape({shape[0] * shape[1], shape[2]}).swapaxes(0, 1);
  const Expr rows = matmul(x.of_rank(3, "a sequence").swapaxes(1, 2), matrix);
  return rows.reshape({x.dim(0), x.dim(2), shape[0], shape[1]}).move_axis(1, 3);
}

Expr join_heads(const Expr& heads, const Expr& projection) {
  const Expr rows = heads.move_axis(3, 1).reshape({heads.dim(0), heads.dim(3), heads.dim(1) * heads.dim(2)});
  return matmul(rows, projection).swapaxes(1, 2);
}

Expr attend_with_heads(const Expr& q, const Expr& k, const Expr& v, const Projections& weights,
                       const Expr& mask, bool scaled) {
  const Expr queries = split_into_heads(q, weights.query);
  const Expr keys = split_into_heads(k, weights.key);
  const Expr values = split_into_heads(v, weights.value);
  return join_heads(attend(queries, keys, values, mask, scaled), weights.output);
}

}  // namespace axil::nd4j
