// A pixel shuffle (DepthToSpace) deals a pixel's channels out to a block of pixels, one element at a time. If
// the convolution before it has its filters in the order of the block, it moves whole channels-last pixels
// instead.
#include <tuple>

#include "cpu/lowering.h"
#include "ops/layers/conv.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// From an order of [channels, places in the block] to the reverse.
ir::Value in_block_order(Rewriter& r, ir::Value filters, const Dim& channels, const Dim& places) {
  if (!filters) return {};
  const Dims shape = r.shape(filters);
  const ir::Value split = reshape(r, filters, {channels, places, product(std::span(shape).subspan(1))});
  return reshape(r, swapaxes(r, split, 0, 1), shape);
}

Replacement shuffle_whole_pixels(Rewriter& r, const Node& node, const Reshape& op) {
  const auto shuffle = r.find_unshared<Transpose>(node.inputs[0]);
  const auto split = shuffle ? r.find_unshared<Reshape>(shuffle.input()) : simplify::Found<Reshape>{};
  if (!split) return {};
  const bool has_channels_outermost = shuffle->order == Axes{0, 1, 4, 2, 5, 3};
  if (!has_channels_outermost && shuffle->order != Axes{0, 3, 4, 1, 5, 2}) return {};
  const auto activation = r.find_unshared<Unary>(split.input());
  const auto conv = r.find_unshared<Conv>(activation ? activation.input() : split.input());
  if (!conv || conv->groups != 1 || !is_float32(r, conv.input()) || !r.is_constant(conv.input(1))) return {};

  const Dims sizes = r.shape(node.inputs[0]);
  const auto& [images, channels, height, down, width, across] =
      std::tie(sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5]);
  if (r.shape(split.input()) != Dims{images, channels * down * across, height, width} ||
      op.shape != Dims{images, channels, height * down, width * across})
    return {};

  ir::Value x = split.input();
  if (has_channels_outermost) {
    x = r.add(*conv.op, {conv.input(), in_block_order(r, conv.input(1), channels, down * across),
                         in_block_order(r, conv.input(2), channels, down * across)});
    if (activation) x = r.add(*activation.op, {x});
  }
  const ir::Value blocks =
      reshape(r, transpose(r, x, {0, 2, 3, 1}), {images, height, width, down, across * channels});
  const ir::Value pixels =
      reshape(r, swapaxes(r, blocks, 2, 3), {images, height * down, width * across, channels});
  return transpose(r, pixels, {0, 3, 1, 2});
}

}  // namespace

Rules pixel_shuffle_rules() { return {rule<shuffle_whole_pixels>("channels-last pixel shuffle")}; }

}  // namespace axil::cpu
