// A transposed convolution with stride s is s ordinary ones on each axis, whose results interleave. So it
// becomes a Conv with more filters, or a few of them, followed by views, and needs no kernel of its own.
#include "base/checked.h"
#include "cpu/conv/windows.h"
#include "cpu/element_types.h"
#include "cpu/lowering.h"
#include "ops/layers/conv.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Along one axis, the output positions whose remainders by the stride are in [first, first + count).
struct Phases {
  int64_t first;
  int64_t count;
  int64_t taps;  ///< Of the kernel, that each of them reads.
};

/// Phases are grouped by their number of taps. Filling the shorter kernels up with zeros would waste time,
/// and would let a NaN reach outputs that do not read it.
std::vector<Phases> phase_groups(int64_t kernel, int64_t stride) {
  const int64_t longer = kernel % stride;
  if (longer == 0) return {{0, stride, kernel / stride}};
  return {{0, longer, kernel / stride + 1}, {longer, stride - longer, kernel / stride}};
}

class PhaseSplitter {
 public:
  /// `window` is that of the ordinary convolution for the phases with the most taps.
  PhaseSplitter(Rewriter& r, const Node& node, const ConvTranspose& op, Window window, Dims positions)
      : r_(r),
        node_(node),
        op_(op),
        window_(std::move(window)),
        positions_(std::move(positions)),
        filters_(r.dim(node.inputs[1], 1)),
        rank_(op.window.rank()) {}

  /// [N, positions, phases, positions, phases, ..., groups, M / groups], for the phases that are chosen for
  /// the first axes.
  ir::Value interleaved(std::vector<Phases> chosen = {}) {
    const int axis = static_cast<int>(chosen.size());
    if (axis == rank_) return convolve(chosen);
    ir::Values parts;
    chosen.emplace_back();
    for (const Phases& group : phase_groups(op_.window.kernel[axis], op_.window.strides[axis])) {
      chosen.back() = group;
      parts.push_back(interleaved(chosen));
    }
    return concat(r_, parts, 2 + 2 * axis);
  }

 private:
  ir::Value convolve(const std::vector<Phases>& chosen) {
    Conv conv{window_, op_.groups};
    Dims split{r_.dim(node_.inputs[0], 0)};
    split.insert(split.end(), positions_.begin(), positions_.end());
    split.emplace_back(op_.groups);
    Axes order{0};
    int64_t phases = 1;
    for (int i = 0; i < rank_; ++i) {
      conv.window.kernel[i] = chosen[i].taps;
      split.emplace_back(chosen[i].count);
      order.insert(order.end(), {i + 1, rank_ + 2 + i});
      phases *= chosen[i].count;
    }
    split.push_back(filters_);
    order.insert(order.end(), {rank_ + 1, 2 * rank_ + 2});

    ir::Value bias = node_.input(2) ? reshape(r_, node_.input(2), {op_.groups, filters_}) : ir::Value{};
    if (element_count(conv.window.kernel) == 0)
      return expand(r_, bias ? bias : scalar_like(r_, 0, node_.inputs[0]), permuted(split, order));
    if (bias)
      bias = reshape(r_, expand(r_, unsqueeze(r_, bias, {1}), {op_.groups, phases, filters_}),
                     {op_.groups * phases * filters_});
    // A kernel that lacks its first tap starts a position later.
    Shape skipped(rank_);
    for (int i = 0; i < rank_; ++i) {
      const int64_t missing = window_.kernel[i] - chosen[i].taps;
      skipped[i] = std::max<int64_t>(missing - conv.window.pads_before[i], 0);
      conv.window.pads_before[i] -= missing - skipped[i];
    }
    ir::Value y = r_.add(conv, {node_.inputs[0], filters_for(chosen), bias});
    for (int i = 0; i < rank_; ++i) y = slice(r_, y, i + 2, skipped[i], positions_[i]);
    return transpose(r_, reshape(r_, transpose(r_, y, channels_last(rank_ + 2)), split), order);
  }

  /// From [C, M / groups, kernel...] to [groups * phases * M / groups, C / groups, taps...].
  ir::Value filters_for(const std::vector<Phases>& chosen) {
    const Dims shape = r_.shape(node_.inputs[1]);
    const Dim depth = floor_div(shape[0], op_.groups);
    Pad whole_phases{Dims(rank_ + 2), Dims(rank_ + 2)};
    Dims split{op_.groups, depth, shape[1]};
    Dims result{op_.groups * filters_, depth};
    Axes order{0};
    for (int i = 0; i < rank_; ++i) {
      whole_phases.after[i + 2] = window_.kernel[i] * op_.window.strides[i] - op_.window.kernel[i];
      split.insert(split.end(), {window_.kernel[i], op_.window.strides[i]});
      result[0] = result[0] * chosen[i].count;
      result.emplace_back(chosen[i].taps);
      order.push_back(4 + 2 * i);
    }
    order.insert(order.end(), {2, 1});
    ir::Value weights = reshape(r_, r_.add_folded(whole_phases, {node_.inputs[1]}), split);
    for (int i = 0; i < rank_; ++i) {
      weights = slice(r_, weights, 3 + 2 * i, chosen[i].taps - 1, chosen[i].taps, -1);
      weights = slice(r_, weights, 4 + 2 * i, chosen[i].first, chosen[i].count);
      order.push_back(3 + 2 * i);
    }
    return reshape(r_, transpose(r_, weights, order), result);
  }

  Rewriter& r_;
  const Node& node_;
  const ConvTranspose& op_;
  Window window_;
  Dims positions_;
  Dim filters_;  // of one group
  int rank_;
};

Replacement lower_conv_transpose(Rewriter& r, const Node& node, const ConvTranspose& op) {
  const Window& window = op.window;
  if (!suits_kernels(window) || !is_machine_type(r.dtype(node.inputs[0])) ||
      !to_shape(r.shape(node.inputs[1])))
    return {};

  const Dims input = r.shape(node.inputs[0]);
  const Dims output = r.shape(node.outputs[0]);
  Window ordinary = Window::of(window.kernel);
  Dims positions;
  Dims joined{output[0]};
  Shape starts;
  for (int i = 0; i < window.rank(); ++i) {
    const int64_t stride = window.strides[i];
    if (stride > 1 && window.dilations[i] > 1) return {};
    ordinary.kernel[i] = (window.kernel[i] + stride - 1) / stride;
    ordinary.dilations[i] = window.dilations[i];
    // Whole positions that would be cut off at either end are not computed.
    const int64_t reach = ordinary.span(i) - 1;
    const int64_t dropped = std::min(divide_down(window.pads_before[i], stride), reach);
    const int64_t beyond = window.span(i) - stride * (dropped + 1) - window.pads_after[i];
    ordinary.pads_before[i] = reach - dropped;
    ordinary.pads_after[i] = std::max<int64_t>(dropped - divide_down(-beyond, stride), 0);
    starts.push_back(window.pads_before[i] - dropped * stride);
    positions.push_back(input[i + 2] + ordinary.pads_before[i] + ordinary.pads_after[i] - reach);
    joined.push_back(positions.back() * stride);
  }
  joined.push_back(output[1]);

  ir::Value y = PhaseSplitter(r, node, op, ordinary, positions).interleaved();
  y = transpose(r, reshape(r, y, joined), inverse(channels_last(window.rank() + 2)));
  for (int i = 0; i < window.rank(); ++i) y = slice(r, y, i + 2, starts[i], output[i + 2]);
  return y;
}

}  // namespace

Rules conv_transpose_rules() { return {rule<lower_conv_transpose>("transposed convolution by phases")}; }

}  // namespace axil::cpu
