// Convolutions and pools.
#include "formats/onnx/operators/windows.h"

#include <algorithm>

#include "formats/onnx/operators.h"
#include "ops/deformable.h"
#include "ops/movement/indexing.h"

namespace axil::onnx {

using ops::Pool;
using ops::Window;

Window read_window(OnnxNode& node, Shape kernel) {
  using enum Window::Padding;
  Window window = Window::of(std::move(kernel));
  const int rank = window.rank();
  window.strides = node.integers("strides", window.strides);
  window.dilations = node.integers("dilations", window.dilations);
  window.padding = node.choice<Window::Padding>("auto_pad", {{"NOTSET", Explicit},
                                                             {"", Explicit},
                                                             {"VALID", Explicit},
                                                             {"SAME_UPPER", SameUpper},
                                                             {"SAME_LOWER", SameLower}});
  const Integers pads = node.integers("pads", Integers(2 * rank));
  check(std::ssize(pads) == 2 * rank, "it has {} pads for {} spatial axes", pads.size(), rank);
  if (window.padding == Explicit && node.text("auto_pad", "") != "VALID") {
    window.pads_before.assign(pads.begin(), pads.begin() + rank);
    window.pads_after.assign(pads.begin() + rank, pads.end());
  }
  window.validate(rank);
  return window;
}

Window read_pool_window(OnnxNode& node, int rank) {
  Window window = read_window(node, node.integers("kernel_shape"));
  window.validate(rank - 2);
  if (node.flag("ceil_mode") && window.padding == Window::Padding::Explicit)
    window.rounding = Window::Rounding::Ceil;
  return window;
}

ops::Conv read_conv(OnnxNode& node, const Expr& weights) {
  check(weights.rank() > 2, "its weights have shape {}, which has no spatial axis", weights.shape());
  Shape kernel = node.integers("kernel_shape");
  for (int axis = kernel.empty() ? 2 : weights.rank(); axis < weights.rank(); ++axis) {
    kernel.push_back(weights.fixed_dim(axis));
  }
  return {read_window(node, std::move(kernel)), node.count("group", 1)};
}

namespace {

Values conv(OnnxNode& node) {
  return {node.in().apply(read_conv(node, node.in(1)), {node.in(1), node.optional(2)})};
}

Values conv_transpose(OnnxNode& node) {
  const Expr x = node.in();
  auto [window, groups] = read_conv(node, node.in(1));
  const int rank = window.rank();
  const Integers extra = node.integers("output_padding", Integers(rank));
  Integers target = node.integers("output_shape");
  if (std::ssize(target) == rank + 2) target.erase(target.begin(), target.begin() + 2);
  check(std::ssize(extra) == rank && (target.empty() || std::ssize(target) == rank),
        "output_padding and output_shape must have {} sizes", rank);

  for (int axis = 0; axis < rank; ++axis) {
    const Dim stride = window.strides[axis];
    if (!target.empty() || window.padding != Window::Padding::Explicit) {
      // SAME asks for stride * size results, so its padding does not depend on the size.
      const Dim surplus = target.empty() ? -stride : stride * (x.fixed_dim(axis + 2) - 1) - target[axis];
      const int64_t total = (surplus + window.span(axis) + extra[axis]).value();
      const int64_t cut = std::max<int64_t>(total, 0);
      window.pads_before[axis] = window.padding == Window::Padding::SameUpper ? cut / 2 : cut - cut / 2;
      window.pads_after[axis] = total - window.pads_before[axis];
    }
    window.pads_after[axis] = (Dim(window.pads_after[axis]) - extra[axis]).value();
  }
  window.padding = Window::Padding::Explicit;
  return {x.apply(ops::ConvTranspose{window, groups}, {node.in(1), node.optional(2)})};
}

/// The same positions, with the spatial axes counted in column-major order.
Expr in_column_major_order(OnnxNode& node, const Expr& positions, const Dims& shape) {
  Dims backwards = shape;
  std::reverse(backwards.begin() + 2, backwards.end());
  Axes order = axis_range(0, static_cast<int>(shape.size()));
  std::reverse(order.begin() + 2, order.end());
  return node.iota(product(shape)).reshape(backwards).transpose(order).flat().gather(positions, 0);
}

Values max_pool(OnnxNode& node) {
  const Expr x = node.in();
  const Pool pool{Pool::Kind::Max, read_pool_window(node, x.rank()), node.wants(1)};
  Values outputs = node.builder().add_multi(pool, {x});
  if (node.flag("storage_order") && pool.indices)
    outputs[1] = in_column_major_order(node, node.wrap(outputs[1]), x.shape());
  return outputs;
}

Values average_pool(OnnxNode& node) {
  const Expr x = node.in();
  const Window window = read_pool_window(node, x.rank());
  if (!node.flag("count_include_pad")) return {x.apply(Pool{Pool::Kind::Average, window})};
  if (window.rounding == Window::Rounding::Floor || window.dilations == Shape(window.rank(), 1)) {
    return {x.apply(Pool{Pool::Kind::AverageWithPadding, window})};
  }
  // ONNX points to PyTorch, which leaves out what rounding up adds but has no dilated average. For that, its
  // own conformance case counts every tap.
  const Expr sums = x.widened().apply(Pool{Pool::Kind::Sum, window});
  return {(sums / Dim(element_count(window.kernel))).cast(x.dtype())};
}

template <ReduceKind kKind>
Values global_pool(OnnxNode& node) {
  return {node.in().reduce(kKind, axes_between(2, node.in().rank()))};
}

template <bool kIsGlobal>
Values lp_pool(OnnxNode& node) {
  const double p = node.real("p", 2);
  const Expr x = power(node.in().widened().apply(UnaryKind::Abs), p);
  const Expr sums = kIsGlobal ? x.sum(axes_between(2, x.rank()))
                              : x.apply(Pool{Pool::Kind::Sum, read_pool_window(node, x.rank())});
  return {power(sums, 1 / p).cast(node.in().dtype())};
}

Values max_unpool(OnnxNode& node) {
  const Expr x = node.in();
  const Window window = read_pool_window(node, x.rank());
  Dims shape = x.shape();
  for (int axis = 0; axis < window.rank(); ++axis) {
    shape[axis + 2] = (shape[axis + 2] - 1) * window.strides[axis] + window.span(axis) -
                      window.pads_before[axis] - window.pads_after[axis];
  }
  if (node.optional(2)) shape = node.in(2).dims();
  const Expr zeros = node.scalar(0, x.dtype()).expand({product(shape)});
  return {zeros.apply(ops::ScatterElements{}, {node.in(1).reshape({x.size()}), x.flat()}).reshape(shape)};
}

Values columns_to_image(OnnxNode& node) {
  const Expr columns = node.in().of_rank(3, "the input");
  const Dims image = node.in(1).dims();
  const Window window = read_window(node, node.in(2).integers());
  const int rank = window.rank();
  check(std::ssize(image) == rank, "image_shape has {} sizes, but block_shape has {}", image.size(), rank);

  // Where each element of each block lies in the padded image: [block..., blocks...].
  Expr positions = node.scalar(0, DType::Int64);
  Dims padded;
  for (int axis = 0; axis < rank; ++axis) {
    padded.push_back(image[axis] + window.pads_before[axis] + window.pads_after[axis]);
    const Dim blocks = floor_div(padded[axis] - window.span(axis), window.strides[axis]) + 1;
    positions = positions * padded[axis] + tap_positions(node.builder(), window, axis, blocks);
  }
  const Dims planes{columns.dim(0), floor_div(columns.dim(1), element_count(window.kernel))};
  const Dims each = joined(planes, {positions.size()});
  const Expr zeros = node.scalar(0, columns.dtype()).expand(joined(planes, {product(padded)}));
  Expr y = zeros
               .apply(ops::ScatterElements{2, ops::ScatterMode::Add},
                      {positions.flat().expand(each), columns.reshape(each)})
               .reshape(joined(planes, padded));
  for (int axis = 0; axis < rank; ++axis) y = y.slice(axis + 2, window.pads_before[axis], image[axis]);
  return {y};
}

}  // namespace

void add_window_operators(Operators& operators) {
  operators.add({
      {"AveragePool", average_pool, Keeps::Rank},
      {"Col2Im", columns_to_image, Keeps::DType},
      {"Conv", conv, Keeps::Rank},
      {"ConvTranspose", conv_transpose, Keeps::Rank},
      {"GlobalAveragePool", global_pool<ReduceKind::Mean>, Keeps::Rank},
      {"GlobalLpPool", lp_pool<true>, Keeps::Rank},
      {"GlobalMaxPool", global_pool<ReduceKind::Max>, Keeps::Rank},
      {"LpPool", lp_pool<false>, Keeps::Rank},
      {"MaxPool", max_pool, Keeps::Rank},
      {"MaxUnpool", max_unpool, Keeps::Rank},
  });
}

}  // namespace axil::onnx
