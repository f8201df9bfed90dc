// A transposed convolution with stride s is s ordinary ones on each axis, whose results interleave. So it
// becomes one Conv with more filters, followed by views, and needs no kernel of its own.
#include "base/checked.h"
#include "cpu/fast/common.h"
#include "cpu/fast/windows.h"
#include "ops/conv.h"
#include "ops/joining.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// [C, M / groups, kernel...] to [M * phases, C / groups, short kernel...], each filter's phases side by
/// side.
ir::Value phase_filters(Rewriter& r, ir::Value weights, const ConvTranspose& op, const Shape& short_kernel) {
  const int rank = op.window.rank();
  const Dims shape = r.shape(weights);
  const Dim depth = floor_div(shape[0], op.groups);
  Pad whole_phases{Dims(rank + 2), Dims(rank + 2)};
  Dims split{op.groups, depth, shape[1]};
  Axes order{0, 2};
  for (int i = 0; i < rank; ++i) {
    whole_phases.after[i + 2] = short_kernel[i] * op.window.strides[i] - op.window.kernel[i];
    split.insert(split.end(), {short_kernel[i], op.window.strides[i]});
    order.push_back(4 + 2 * i);
  }
  order.push_back(1);
  weights = reshape(r, r.add_folded(whole_phases, {weights}), split);
  for (int i = 0; i < rank; ++i) {
    weights = slice(r, weights, 3 + 2 * i, short_kernel[i] - 1, short_kernel[i], -1);
    order.push_back(3 + 2 * i);
  }
  Dims result = to_dims(short_kernel);
  result.insert(result.begin(), {shape[1] * op.groups * element_count(op.window.strides), depth});
  return reshape(r, transpose(r, weights, order), result);
}

/// [N, M * phases, positions...] to [N, M, positions * strides...], by way of channels-last.
ir::Value interleave(Rewriter& r, ir::Value y, const Dim& filters, const Shape& strides) {
  const int rank = static_cast<int>(strides.size());
  if (element_count(strides) == 1) return y;
  y = transpose(r, y, moving_axis(rank + 2, 1, rank + 1));
  Dims split = r.shape(y);
  split.back() = filters;
  Dims joined = split;
  Axes order{0};
  for (int i = 0; i < rank; ++i) {
    split.emplace_back(strides[i]);
    joined[i + 1] = joined[i + 1] * strides[i];
    order.insert(order.end(), {i + 1, rank + 2 + i});
  }
  order.push_back(rank + 1);
  return transpose(r, reshape(r, transpose(r, reshape(r, y, split), order), joined),
                   moving_axis(rank + 2, rank + 1, 1));
}

Replacement lower_conv_transpose(Rewriter& r, const Node& node, const ConvTranspose& op) {
  const Window& window = op.window;
  if (!suits_kernels(window) || !is_float32(r, node.inputs[0]) || !to_shape(r.shape(node.inputs[1])))
    return {};

  Conv conv{Window::of(window.kernel), op.groups};
  Shape starts;
  for (int i = 0; i < window.rank(); ++i) {
    const int64_t stride = window.strides[i];
    if (stride > 1 && window.dilations[i] > 1) return {};
    conv.window.kernel[i] = (window.kernel[i] + stride - 1) / stride;
    conv.window.dilations[i] = window.dilations[i];
    // Whole positions that would be cut off at either end are not computed.
    const int64_t reach = conv.window.span(i) - 1;
    const int64_t dropped = std::min(divide_down(window.pads_before[i], stride), reach);
    const int64_t beyond = window.span(i) - stride * (dropped + 1) - window.pads_after[i];
    conv.window.pads_before[i] = reach - dropped;
    conv.window.pads_after[i] = std::max<int64_t>(dropped - divide_down(-beyond, stride), 0);
    starts.push_back(window.pads_before[i] - dropped * stride);
  }

  const Dims output = r.shape(node.outputs[0]);
  const int64_t phases = element_count(window.strides);
  ir::Value bias = node.input(2);
  if (bias) bias = reshape(r, expand(r, unsqueeze(r, bias, {1}), {output[1], phases}), {output[1] * phases});
  ir::Value y = r.add(conv, {node.inputs[0], phase_filters(r, node.inputs[1], op, conv.window.kernel), bias});
  y = interleave(r, y, output[1], window.strides);
  for (int i = 0; i < window.rank(); ++i) y = slice(r, y, i + 2, starts[i], output[i + 2]);
  return y;
}

}  // namespace

Rules conv_transpose_rules() { return {rule<lower_conv_transpose>("transposed convolution by phases")}; }

}  // namespace axil::cpu
