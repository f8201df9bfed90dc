// op(transpose(x)) becomes transpose(op'(x)), where op' names the same axes in the order that x has them.
#include <algorithm>

#include "ops/compose.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/resize.h"
#include "ops/movement/joining.h"
#include "ops/movement/views.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

bool leaves_channels_last(const Axes& order) {
  const int rank = static_cast<int>(order.size());
  return rank >= 3 && order == moving_axis(rank, rank - 1, 1);
}

bool is_eager(Sinking sinking, const Axes& order) {
  return sinking == Sinking::ChannelsLast && leaves_channels_last(order);
}

Found<Transpose> find_sinkable(const Rewriter& r, const Node& node, Value input, Sinking sinking) {
  const auto found = r.find<Transpose>(input);
  const bool unshared = found && r.uses(input) == std::ranges::count(node.inputs, input);
  return found && (unshared || is_eager(sinking, found->order)) ? found : Found<Transpose>{};
}

bool is_vector(const Dims& shape) { return std::ranges::count(shape, Dim(1)) + 1 >= std::ssize(shape); }

/// Whether undoing `order` on this operand will copy nothing at run time.
bool is_free_to_reorder(const Rewriter& r, Value operand, const Axes& order) {
  const auto found = r.find<Transpose>(operand);
  return r.is_constant(operand) || (found && found->order == order) || is_vector(r.shape(operand));
}

/// An operand, which may have fewer axes, in the order that the transpose's input has.
Value reordered(Rewriter& r, Value operand, const Axes& order) {
  Dims shape = r.shape(operand);
  if (product(shape) == 1 && shape.size() < order.size()) return reshape(r, operand, {});
  shape.insert(shape.begin(), order.size() - shape.size(), 1);
  if (is_vector(shape) && !r.find<Transpose>(operand))
    return reshape(r, operand, permuted(shape, inverse(order)));
  return transpose(r, reshape(r, operand, shape), inverse(order));
}

/// Undoing one operand's transpose may give another operand one that is as eager to sink, and they would take
/// turns for ever. So the operand that was computed later has its way.
bool gives_way(const Rewriter& r, const Found<Transpose>& sinking, Value operand) {
  const auto own = r.find<Transpose>(operand);
  const Axes undone = inverse(sinking->order);
  if (!own && is_vector(r.shape(operand))) return false;
  const bool lines_up = own && own->order.size() == undone.size();
  return leaves_channels_last(lines_up ? permuted(own->order, undone) : undone) &&
         (lines_up ? own.input() : operand).id >= sinking.input().id;
}

/// For operators all of whose inputs line up with the output.
template <Sinking kSinking>
Replacement sink_through_all_inputs(Rewriter& r, const Node& node) {
  const auto* concat = node.op.as<Concat>();
  if (concat == nullptr && !is_elementwise(node.op) && node.op.as<Quantize>() == nullptr &&
      node.op.as<Dequantize>() == nullptr) {
    return {};
  }
  constexpr size_t kMostTried = 16;  // each try looks at all the inputs
  for (const Value input : std::span(node.inputs).first(std::min(node.inputs.size(), kMostTried))) {
    const auto found = find_sinkable(r, node, input, kSinking);
    if (!found || r.rank(input) != r.rank(node.outputs[0]) || product(r.shape(input)) == 1) continue;
    const Axes& order = found->order;
    const auto is_free = [&](Value operand) { return is_free_to_reorder(r, operand, order); };
    const auto wins = [&](Value operand) {
      return operand == input || r.is_constant(operand) || !gives_way(r, found, operand);
    };
    if (is_eager(kSinking, order) ? !std::ranges::all_of(node.inputs, wins)
                                  : !std::ranges::all_of(node.inputs, is_free))
      continue;

    Values inputs;
    for (const Value operand : node.inputs) inputs.push_back(reordered(r, operand, order));
    return transpose(r, r.add(concat != nullptr ? ir::Op(Concat{order[concat->axis]}) : node.op, inputs),
                     order);
  }
  return {};
}

/// The operator that does to a transpose's input what `op` does to its output, if there is one.
std::optional<ir::Op> renumbered(const Rewriter& r, const Node& node, const Axes& order) {
  const int last = static_cast<int>(order.size()) - 1;
  if (const auto* slice = node.op.as<Slice>())
    return Slice{order[slice->axis], slice->start, slice->count, slice->step};
  if (const auto* pad = node.op.as<Pad>()) {
    return Pad{permuted(pad->before, inverse(order)), permuted(pad->after, inverse(order)), pad->mode};
  }
  if (const auto* reduce = node.op.as<Reduce>()) {
    Axes axes = permuted(order, reduce->axes);
    std::ranges::sort(axes);
    return Reduce{reduce->kind, axes};
  }
  if (const auto* resize = node.op.as<Resize>()) {
    Resize moved = *resize;
    for (Resize::Axis& axis : moved.axes) axis.axis = order[axis.axis];
    return moved;
  }
  if (const auto* softmax = node.op.as<Softmax>(); softmax != nullptr && order[softmax->axis] == last) {
    return Softmax{last, softmax->log};
  }
  // These treat each row alone, whatever the order of the rows.
  const auto* norm = node.op.as<Norm>();
  const bool by_rows = (norm != nullptr && norm->axis == last) || node.op.as<MatMul>() != nullptr;
  const auto is_shared_by_rows = [&](Value other) {
    return !other || r.rank(other) <= (norm != nullptr ? 1 : 2);
  };
  const bool plain_product = norm != nullptr || node.inputs.size() == 2;
  if (by_rows && plain_product && order[last] == last &&
      std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_shared_by_rows)) {
    return node.op;
  }
  return std::nullopt;
}

template <Sinking kSinking>
Replacement sink_through_first_input(Rewriter& r, const Node& node) {
  const auto found = find_sinkable(r, node, node.input(0), kSinking);
  const std::optional<ir::Op> op = found ? renumbered(r, node, found->order) : std::nullopt;
  // Other engines resize only the last axes well.
  if (!op || (kSinking == Sinking::Cautious && op->as<Resize>() != nullptr)) return {};
  Values inputs = node.inputs;
  inputs[0] = found.input();
  return transpose(r, r.add(*op, inputs), found->order);
}

/// Works if the reshape only splits axes, or joins ones that are neighbours before the transpose too.
template <Sinking kSinking>
Replacement sink_through_reshape(Rewriter& r, const Node& node, const Reshape& op) {
  const auto found = find_sinkable(r, node, node.inputs[0], kSinking);
  if (!found) return {};
  const Dims source = r.shape(found.input());
  Axes from = found->order;
  std::erase_if(from, [&](int axis) { return source[axis] == 1; });
  const auto are_neighbours = [&](int a, int b) {
    return a < b &&
           std::all_of(source.begin() + a + 1, source.begin() + b, [](const Dim& size) { return size == 1; });
  };

  // Each new axis is keyed by the source axis that starts its group. One of size 1 stays with the one before.
  std::vector<int> keys;
  size_t next = 0;
  Dim taken = 1;
  Dim given = 1;
  for (const Dim& size : op.shape) {
    const bool starts_group = size != 1 && taken == given;
    if (starts_group && next == from.size()) return {};
    keys.push_back(starts_group ? from[next] : keys.empty() ? -1 : keys.back());
    if (starts_group) {
      taken = source[from[next++]];
      given = 1;
    }
    given = given * size;
    while (given == 0 || floor_div(taken, given) * given != taken) {
      if (next == from.size() || !are_neighbours(from[next - 1], from[next])) return {};
      taken = taken * source[from[next++]];
    }
  }
  if (next != from.size() || taken != given) return {};

  Axes stored = axis_range(0, static_cast<int>(keys.size()));
  std::ranges::stable_sort(stored, {}, [&](int axis) { return keys[axis]; });
  return transpose(r, reshape(r, found.input(), permuted(op.shape, stored)), inverse(stored));
}

template <Sinking kSinking>
Rules rules_for() {
  return {
      {"transpose below elementwise", sink_through_all_inputs<kSinking>},
      {"transpose below axes", sink_through_first_input<kSinking>},
      rule<sink_through_reshape<kSinking>>("transpose below reshape"),
  };
}

}  // namespace

Rules transpose_rules(Sinking sinking) {
  return sinking == Sinking::Cautious ? rules_for<Sinking::Cautious>() : rules_for<Sinking::ChannelsLast>();
}

}  // namespace axil::simplify
