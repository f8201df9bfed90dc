// If, Loop and Scan.
#include "formats/onnx/operators/control.h"

#include "formats/onnx/operators.h"
#include "ops/control/control.h"

namespace axil::onnx {

Values scan_first_axes(const Values& states, const Exprs& scanned, ScanStep step) {
  Builder& b = scanned[0].builder();
  const Dim length = scanned[0].dim(0);
  for (const Expr& x : scanned) b.require(Condition::equal(x.dim(0), length), "inputs of the same length");
  return values_of(for_loop(b, length, exprs_of(b, states), [&](const Expr& index, const Exprs& carried) {
    Builder& body = index.builder();
    Exprs arguments = carried;
    for (const Expr& x : scanned) arguments.push_back(x.captured_by(body).gather(index, 0));
    return exprs_of(body, step(body, arguments));
  }));
}

namespace {

Values branch(OnnxNode& node) {
  const GraphProto& then = node.graph("then_branch");
  const GraphProto& otherwise = node.graph("else_branch");
  check(then.outputs.size() == node.output_count() && otherwise.outputs.size() == node.output_count(),
        "it has {} outputs, but its branches have {} and {}", node.output_count(), then.outputs.size(),
        otherwise.outputs.size());
  return ops::branch(
      node.builder(), node.in(), [&](Builder& body) { return node.build(then, body, {}); },
      [&](Builder& body) { return node.build(otherwise, body, {}); });
}

/// A scalar, or a vector of one element if that is how the subgraph declares its input.
Expr as_declared(const Expr& scalar, const ValueInfoProto& input) {
  return input.type.shape && input.type.shape->size() == 1 ? scalar.reshape({1}) : scalar;
}

Values loop(OnnxNode& node) {
  const GraphProto& graph = node.graph("body");
  const Expr trips = node.optional(0);
  const Expr condition = node.optional(1);
  const Exprs initial = node.inputs(2);
  check(graph.inputs.size() == initial.size() + 2 && graph.outputs.size() > initial.size(),
        "it carries {} values, but its body has {} inputs and {} outputs", initial.size(),
        graph.inputs.size(), graph.outputs.size());
  const auto iterate = [&](Builder& body, Value iteration, const Values& carried) {
    const Expr running = scalar(body, 1, DType::Bool);
    Values arguments{as_declared({body, iteration}, graph.inputs[0]), as_declared(running, graph.inputs[1])};
    arguments.insert(arguments.end(), carried.begin(), carried.end());
    Values results = node.build(graph, body, arguments);
    // With a count and no condition it is a for loop, which ignores the condition of its body.
    if (trips && !condition) results[0] = running;
    return results;
  };
  return ops::loop(node.builder(), trips, condition, values_of(initial), iterate);
}

Values scan_body(OnnxNode& node, const Values& states, const Exprs& scanned) {
  const GraphProto& graph = node.graph("body");
  check(graph.outputs.size() >= states.size(), "it has {} states, but its body has {} outputs", states.size(),
        graph.outputs.size());
  return scan_first_axes(states, scanned, [&](Builder& body, const Exprs& arguments) {
    return node.build(graph, body, values_of(arguments));
  });
}

/// One entry for each scanned input or output, all zero by default.
Integers scan_list(OnnxNode& node, std::string_view name, size_t count) {
  Integers list = node.integers(name, Integers(count));
  check(list.size() == count, "{} has {} entries, but needs {}", name, list.size(), count);
  return list;
}

/// Opset 8: every input has a batch axis in front, and each item of the batch is scanned on its own.
Values scan_batch(OnnxNode& node, size_t scanned_count) {
  if (node.optional(0)) refuse("sequence_lens");
  const Exprs inputs = node.inputs(1);
  const size_t state_count = inputs.size() - scanned_count;
  const Integers backwards = scan_list(node, "directions", scanned_count);
  return scan_first_axes({}, inputs, [&](Builder& /*body*/, const Exprs& items) {
    Exprs scanned;
    for (size_t i = 0; i < scanned_count; ++i) {
      scanned.push_back(backwards[i] != 0 ? items[state_count + i].reversed(0) : items[state_count + i]);
    }
    return scan_body(node, {items.begin(), items.begin() + state_count}, scanned);
  });
}

Values scan(OnnxNode& node) {
  const auto scanned_count = static_cast<size_t>(node.count("num_scan_inputs"));
  const bool has_batch = node.opset() < 9;
  check(scanned_count + (has_batch ? 1 : 0) <= node.input_count(),
        "num_scan_inputs is {}, but it has {} inputs", scanned_count, node.input_count());
  if (has_batch) return scan_batch(node, scanned_count);

  const size_t state_count = node.input_count() - scanned_count;
  Values states;
  for (size_t i = 0; i < state_count; ++i) states.push_back(node.in(i));
  Exprs scanned = node.inputs(state_count);
  const Integers input_axes = scan_list(node, "scan_input_axes", scanned_count);
  const Integers backwards = scan_list(node, "scan_input_directions", scanned_count);
  for (size_t i = 0; i < scanned_count; ++i) {
    scanned[i] = scanned[i].move_axis(normalize_axis(input_axes[i], scanned[i].rank()), 0);
    if (backwards[i] != 0) scanned[i] = scanned[i].reversed(0);
  }

  Values outputs = scan_body(node, states, scanned);
  const Integers output_axes = scan_list(node, "scan_output_axes", outputs.size() - state_count);
  const Integers prepends = scan_list(node, "scan_output_directions", output_axes.size());
  for (size_t i = 0; i < output_axes.size(); ++i) {
    Expr y = node.wrap(outputs[state_count + i]);
    if (prepends[i] != 0) y = y.reversed(0);
    outputs[state_count + i] =
        output_axes[i] == 0 ? y : y.move_axis(0, normalize_axis(output_axes[i], y.rank()));
  }
  return outputs;
}

}  // namespace

void add_control_operators(Operators& operators) {
  operators.add({
      {"If", branch},
      {"Loop", loop},
      {"Scan", scan},
  });
}

}  // namespace axil::onnx
