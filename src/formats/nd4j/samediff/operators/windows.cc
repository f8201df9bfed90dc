// Convolutions, pools, and operators that rearrange pictures.
#include "formats/nd4j/samediff/operators.h"

namespace axil::nd4j::samediff {
namespace {

using PoolKind = ops::Pool::Kind;

/// The integer arguments begin with the kernel, strides, padding and dilations, and then the padding mode.
ops::Window window_of(const SameDiffOp& op, size_t rank, const Expr& weights = {}) {
  Shape kernel = op.integers(0, rank);
  for (size_t axis = 0; weights && axis < rank; ++axis) {
    if (kernel[axis] <= 0) kernel[axis] = weights.fixed_dim(2 + static_cast<int>(axis));
  }
  const int64_t mode = op.integer(4 * rank);
  check(mode == 0 || mode == 1 || (mode == 2 && rank == 1), "there is no padding mode {}", mode);
  return make_window(kernel, op.integers(rank, rank), op.integers(2 * rank, rank),
                     op.integers(3 * rank, rank), static_cast<Padding>(mode));
}

/// The arguments of a convolution over `rank` axes.
class Convolution {
 public:
  Convolution(const SameDiffOp& op, int rank)
      : op_(op), rank_(rank), channels_last_(op.integer(4 * rank + 1, 0) != 0) {}

  Expr input() const { return channels_first(op_.in(), rank_, channels_last_); }
  Expr output(const Expr& y) const { return restore_channels(y, channels_last_); }
  ops::Window window(const Expr& weights) const { return window_of(op_, rank_, weights); }

  /// From any of the three formats to the second, which has the kernel's axes last.
  Expr weights(size_t input = 1) const {
    const Expr stored = op_.in(input).of_rank(rank_ + 2, "the weights");
    const int64_t format = op_.integer(4 * rank_ + 2, 0);
    check(format >= 0 && format <= 2, "there is no weight format {}", format);
    return format == 1 ? stored : (format == 0 ? stored.move_axis(-1, 0) : stored).move_axis(-1, 1);
  }

 private:
  const SameDiffOp& op_;
  int rank_;
  bool channels_last_;
};

template <int kRank, bool kTransposed>
Expr convolution(const SameDiffOp& op) {
  const Convolution conv(op, kRank);
  const Expr weights = conv.weights();
  return conv.output(kTransposed ? deconvolve(conv.input(), weights, op.optional(2), conv.window(weights))
                                 : convolve(conv.input(), weights, op.optional(2), conv.window(weights)));
}

Expr depthwise(const SameDiffOp& op) {
  const Convolution conv(op, 2);
  const Expr weights = conv.weights().swapaxes(0, 1);
  return conv.output(convolve_depthwise(conv.input(), weights, op.optional(2), conv.window(weights)));
}

/// Either of the pointwise weights and the bias may be left out.
Expr separable(const SameDiffOp& op) {
  if (op.count() < 3 || op.in(2).rank() != 4) return depthwise(op);
  const Convolution conv(op, 2);
  const Expr weights = conv.weights().swapaxes(0, 1);
  const Expr filtered = convolve_depthwise(conv.input(), weights, {}, conv.window(weights));
  return conv.output(convolve(filtered, conv.weights(2), op.optional(3), ops::Window::of({1, 1})));
}

template <int kRank, bool kAverage>
Expr pool(const SameDiffOp& op) {
  const bool counts_padding = op.integer(4 * kRank + 1, 0) != 0;
  const bool channels_last = op.integer(4 * kRank + 2, 0) != 0;
  const PoolKind kind = !kAverage        ? PoolKind::Max
                        : counts_padding ? PoolKind::AverageWithPadding
                                         : PoolKind::Average;
  return restore_channels(
      channels_first(op.in(), kRank, channels_last).apply(ops::Pool{kind, window_of(op, kRank)}),
      channels_last);
}

template <int kRank>
Expr upsampling(const SameDiffOp& op) {
  const bool channels_last = op.integer(kRank, 0) == 0;
  return restore_channels(upsample(channels_first(op.in(), kRank, channels_last), op.integers(0, kRank)),
                          channels_last);
}

Expr to_depth(const SameDiffOp& op) {
  const bool channels_last = op.integer(1) != 0;
  return restore_channels(space_to_depth(channels_first(op.in(), 2, channels_last), op.integer(0)),
                          channels_last);
}

Expr from_depth(const SameDiffOp& op) {
  const bool channels_last = op.integer(1) != 0;
  const Expr x = channels_first(op.in(), 2, channels_last);
  return restore_channels(depth_to_space(x, op.integer(0)), channels_last);
}

Expr to_batch(const SameDiffOp& op) {
  return restore_channels(
      space_to_batch(channels_first(op.in(), 2, true), op.integer(0), op.integer(0), op.in(1).integers()),
      true);
}

Expr from_batch(const SameDiffOp& op) {
  const Expr x = op.in().of_rank(4, "the input");
  const Dim block = op.integer(0);
  const Dim batch = floor_div(x.dim(0), block * block);
  const Integers crops = op.in(1).reshape({4}).integers();
  const Expr blocks =
      x.reshape({block, block, batch, x.dim(1), x.dim(2), x.dim(3)}).transpose({2, 3, 0, 4, 1, 5});
  const Expr whole = blocks.reshape({batch, x.dim(1) * block, x.dim(2) * block, x.dim(3)});
  return whole.slice(1, crops[0], whole.dim(1) - crops[0] - crops[1])
      .slice(2, crops[2], whole.dim(2) - crops[2] - crops[3]);
}

}  // namespace

void add_windows(Translations& t) {
  t.add("conv1d", convolution<1, false>);
  t.add("conv2d", convolution<2, false>);
  t.add("conv3dnew", convolution<3, false>);
  t.add("deconv2d", convolution<2, true>);
  t.add("deconv3d", convolution<3, true>);
  t.add("depthwise_conv2d", depthwise);
  t.add("sconv2d", separable);
  t.add("maxpool2d", pool<2, false>);
  t.add("avgpool2d", pool<2, true>);
  t.add("maxpool3dnew", pool<3, false>);
  t.add("avgpool3dnew", pool<3, true>);
  t.add("upsampling2d", upsampling<2>);
  t.add("upsampling3d", upsampling<3>);
  t.add("space_to_depth", to_depth);
  t.add("depth_to_space", from_depth);
  t.add("space_to_batch", to_batch);
  t.add("batch_to_space", from_batch);
}

}  // namespace axil::nd4j::samediff
