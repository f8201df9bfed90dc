// Operators that slide a window.
#include <algorithm>

#include "formats/mxnet/operators/families.h"
#include "ops/layers/conv.h"
#include "ops/movement/joining.h"

namespace axil::mxnet {
namespace {

using PoolKind = ops::Pool::Kind;

bool is_channels_last(const MxnetOp& op) {
  return op.choice("layout", {"None", "NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"}).ends_with('C');
}

Expr channels_first(const MxnetOp& op, const Expr& x) {
  return is_channels_last(op) ? x.move_axis(-1, 1) : x;
}

Expr in_own_layout(const MxnetOp& op, const Expr& y) { return is_channels_last(op) ? y.move_axis(1, -1) : y; }

/// (weight, bias?) with channels first. The weight's first two axes are given.
Values parameters_of(MxnetOp& op, Dims weight_shape, const ops::Window& window) {
  weight_shape.insert(weight_shape.begin() + (is_channels_last(op) ? 1 : 2), window.kernel.begin(),
                      window.kernel.end());
  return {channels_first(op, op.weight(1, weight_shape)),
          op.flag("no_bias") ? Expr() : op.weight(2, {op.integer("num_filter")})};
}

Expr convolution(MxnetOp& op) {
  const ops::Window window = window_of(op, true);
  const int64_t groups = op.positive("num_group");
  const Expr x = channels_first(op, op.in());
  const Dims weight_shape{op.positive("num_filter"), floor_div(x.dim(1), groups)};
  return in_own_layout(op, x.apply(ops::Conv{window, groups}, parameters_of(op, weight_shape, window)));
}

Expr deconvolution(MxnetOp& op) {
  ops::Window window = window_of(op, true);
  const int rank = window.rank();
  const Shape target = op.ints("target_shape", rank, 0);
  const Shape adjustment = op.ints("adj", rank, 0);
  const bool targeted = std::ranges::any_of(target, [](int64_t size) { return size != 0; });
  for (int axis = 0; axis < rank; ++axis) {
    if (targeted) window.pads_before[axis] = 0;
    window.pads_after[axis] = targeted ? 0 : window.pads_after[axis] - adjustment[axis];
  }

  const int64_t groups = op.positive("num_group");
  const Expr x = channels_first(op, op.in());
  const Dims weight_shape{x.dim(1), op.positive("num_filter") / groups};
  Expr y = x.apply(ops::ConvTranspose{window, groups}, parameters_of(op, weight_shape, window));
  for (int axis = 0; targeted && axis < rank; ++axis) {
    y = y.slice(axis + 2, ceil_div(y.dim(axis + 2) - target[axis], 2), target[axis]);
  }
  return in_own_layout(op, y);
}

Expr global_pool(const Expr& x, std::string_view type) {
  check(x.rank() >= 3, "data is {}, but must have 3 axes or more", x.shape());
  const ReduceKind kind = type == "max"   ? ReduceKind::Max
                          : type == "avg" ? ReduceKind::Mean
                                          : ReduceKind::Sum;
  return x.reduce(kind, axes_between(2, x.rank()));
}

Expr window_pool(MxnetOp& op, const Expr& x, std::string_view type) {
  ops::Window window = window_of(op, false);
  const std::string_view convention = op.choice("pooling_convention", {"valid", "full", "same"});
  if (convention == "full") window.rounding = ops::Window::Rounding::CeilOutside;
  if (convention == "same") {
    if (window.rank() != 1 || type != "max" || window.pads_before[0] != 0) op.refuse("pooling_convention");
    window.pads_after[0] = window.kernel[0] - 1;
  }
  const bool counts_padding = !op.has("count_include_pad") || op.flag("count_include_pad");
  const PoolKind average = counts_padding ? PoolKind::AverageWithPadding : PoolKind::Average;
  if (type == "avg") return x.apply(ops::Pool{average, window});
  return x.apply(ops::Pool{type == "max" ? PoolKind::Max : PoolKind::Sum, window});
}

Expr pooling(MxnetOp& op) {
  const std::string_view type = op.choice("pool_type", {"max", "avg", "sum", "lp"});
  const int64_t power = type == "lp" ? op.positive("p_value") : 1;
  if (power > 3) op.refuse("p_value");

  const Expr x = channels_first(op, op.in());
  Expr y = x;
  for (int64_t factor = 1; factor < power; ++factor) y = y * x;
  y = op.flag("global_pool") ? global_pool(y, type) : window_pool(op, y, type);
  if (power > 1) y = power == 2 ? y.apply(UnaryKind::Sqrt) : cube_root(y);
  return in_own_layout(op, y);
}

/// The first version pads with zeros, even for a maximum, and divides every sum by the whole kernel.
Expr old_pooling(MxnetOp& op) {
  const std::string_view type = op.choice("pool_type", {"max", "avg", "sum"});
  if (op.flag("global_pool")) return global_pool(op.in(), type);

  ops::Window window = window_of(op, false);
  Dims pads{0, 0};
  pads.insert(pads.end(), window.pads_before.begin(), window.pads_before.end());
  window.pads_before = window.pads_after = Shape(window.rank(), 0);
  if (op.choice("pooling_convention", {"valid", "full"}) == "full")
    window.rounding = ops::Window::Rounding::CeilOutside;
  const Expr padded = op.in().apply(ops::Pad{pads, pads});
  const Expr y = padded.apply(ops::Pool{type == "max" ? PoolKind::Max : PoolKind::Sum, window});
  return type == "avg" ? y / static_cast<double>(element_count(window.kernel)) : y;
}

}  // namespace

ops::Window window_of(MxnetOp& op, bool dilated) {
  ops::Window window = ops::Window::of(op.ints("kernel"));
  const int rank = window.rank();
  check(rank > 0, "kernel must not be empty");
  op.in(0, rank + 2);
  window.strides = op.ints("stride", rank, 1);
  window.pads_before = window.pads_after = op.ints("pad", rank, 0);
  if (dilated) window.dilations = op.ints("dilate", rank, 1);
  window.validate(rank);
  return window;
}

void add_convolutions(Translations& t) {
  t.add("Convolution", convolution);
  t.add("Deconvolution", deconvolution);
  t.add("Pooling", pooling);
  t.add("Pooling_v1", old_pooling);
}

}  // namespace axil::mxnet
