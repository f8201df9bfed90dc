#include "ops/appending.h"

#include <algorithm>

#include "ops/containers.h"
#include "ops/control.h"

namespace axil::ops {
namespace {

std::optional<size_t> extended_output(const ir::Graph& graph, size_t input);

/// Empty unless `values` has `value` exactly once.
std::optional<size_t> only_place(std::span<const Value> values, Value value) {
  if (std::ranges::count(values, value) != 1) return std::nullopt;
  return std::ranges::find(values, value) - values.begin();
}

std::optional<size_t> extended_output(const If& op, std::span<const Value> inputs, Value sequence) {
  const auto in_branch = [&](size_t branch, size_t first) -> std::optional<size_t> {
    const ir::Graph& body = *op.bodies[branch];
    const std::optional<size_t> input = only_place(inputs.subspan(first, body.inputs.size()), sequence);
    return input ? extended_output(body, *input) : std::nullopt;
  };
  const std::optional<size_t> output = in_branch(0, 1);
  return output == in_branch(1, 1 + op.bodies[0]->inputs.size()) ? output : std::nullopt;
}

/// The output that is `sequence` with tensors appended, if the node has no other use for it.
std::optional<size_t> extended_output(const ir::Node& node, Value sequence) {
  if (const auto* branch = node.op.as<If>()) return extended_output(*branch, node.inputs, sequence);
  const std::optional<size_t> input = only_place(node.inputs, sequence);
  if (!input) return std::nullopt;
  if (node.op.as<SequenceInsert>() != nullptr && !node.input(2)) return 0;
  const auto* loop = node.op.as<Loop>();
  const size_t index = *input - 2;
  if (loop != nullptr && index < loop->carried && only_appends(*loop->bodies[0], index)) return index;
  return std::nullopt;
}

/// The same for an input of a graph.
std::optional<size_t> extended_output(const ir::Graph& graph, size_t input) {
  Value newest = graph.inputs[input].value;
  std::vector<bool> is_outdated(graph.values.size());
  const auto has_outdated = [&](const Values& values) {
    return std::ranges::any_of(values, [&](Value value) { return value && is_outdated[value.id]; });
  };
  for (const ir::Node& node : graph.nodes) {
    if (has_outdated(node.inputs)) return std::nullopt;
    if (std::ranges::count(node.inputs, newest) == 0) continue;
    const std::optional<size_t> output = extended_output(node, newest);
    if (!output) return std::nullopt;
    is_outdated[newest.id] = true;
    newest = node.outputs[*output];
  }
  Values outputs;
  for (const ir::NamedValue& output : graph.outputs) outputs.push_back(output.value);
  return has_outdated(outputs) ? std::nullopt : only_place(outputs, newest);
}

}  // namespace

bool only_appends(const ir::Graph& body, size_t index) {
  const Type& type = body[body.inputs[1 + index].value].type;
  return type.sequence && !type.optional && extended_output(body, 1 + index) == 1 + index;
}

}  // namespace axil::ops
