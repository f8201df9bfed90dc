// Operators that hold graphs. Their *_locs parameters say which input goes where.
#include <algorithm>

#include "formats/mxnet/operators/families.h"
#include "formats/mxnet/translation.h"
#include "ops/control/control.h"

namespace axil::mxnet {
namespace {

Value& at(Values& values, int64_t position) {
  check(position >= 0 && position < std::ssize(values), "there is no input {} among {}", position,
        values.size());
  return values[position];
}

/// Runs a subgraph in `body` on those of `inputs` that a parameter picks.
Values call(MxnetOp& op, Builder& body, size_t subgraph, Values inputs, std::string_view picks) {
  Values arguments;
  for (const int64_t position : op.ints(picks)) arguments.push_back(at(inputs, position));
  return translate_subgraph(body, op.subgraph(subgraph), arguments);
}

Values captured_inputs(MxnetOp& op, Builder& body) {
  Values inputs;
  for (const Expr& input : op.all()) inputs.push_back(input.captured_by(body));
  return inputs;
}

Value truth(Builder& b, const Values& results) {
  check(results.size() == 1, "the condition has {} outputs, but must have one", results.size());
  return is_nonzero({b, results[0]}).reshape({});
}

/// MXNet's bodies give the values to stack and then the states. The core's loops have the states first.
Values states_first(const MxnetOp& op, Values results, size_t states) {
  const int64_t stacked = op.integer("num_out_data");
  check(stacked >= 0 && results.size() == stacked + states,
        "the body has {} outputs, but must have {} and {} states", results.size(), stacked, states);
  std::ranges::rotate(results, results.begin() + stacked);
  return results;
}

Values states_last(Values results, size_t states) {
  std::ranges::rotate(results, results.begin() + states);
  return results;
}

Values for_each(MxnetOp& op) {
  const Shape data = op.ints("in_data_locs");
  const Shape states = op.ints("in_state_locs");
  const Shape others = op.ints("remain_locs");
  check(!data.empty() && op.count() == data.size() + states.size() + others.size(),
        "the inputs do not match their places");
  const Dim steps = op.in(0).dim(0);
  for (size_t i = 1; i < data.size(); ++i)
    op.b.require(Condition::equal(op.in(i).dim(0), steps), "data of one length");
  Exprs initial;
  for (size_t i = 0; i < states.size(); ++i) initial.push_back(op.in(data.size() + i));

  const Exprs results = for_loop(op.b, steps, initial, [&](const Expr& step, const Exprs& carried) {
    Builder& body = step.builder();
    Values arguments(op.count());
    for (size_t i = 0; i < data.size(); ++i)
      at(arguments, data[i]) = at_least_vector(op.in(i).captured_by(body).gather(step, 0));
    for (size_t i = 0; i < states.size(); ++i) at(arguments, states[i]) = carried[i];
    for (size_t i = 0; i < others.size(); ++i)
      at(arguments, others[i]) = op.in(data.size() + states.size() + i).captured_by(body);
    const Values outputs = translate_subgraph(body, op.subgraph(0), arguments);
    return exprs_of(body, states_first(op, outputs, states.size()));
  });
  return states_last(values_of(results), states.size());
}

Values while_loop(MxnetOp& op) {
  Builder& b = op.b;
  const int64_t limit = op.positive("max_iterations");
  const Shape picks = op.ints("func_input_locs");
  Values outer = values_of(op.all());
  Shape variables;  // Their places among the node's inputs.
  Values initial;
  for (const int64_t place : op.ints("func_var_locs")) {
    check(place >= 0 && place < std::ssize(picks), "the body has no input {}", place);
    variables.push_back(picks[place]);
    initial.push_back(at(outer, picks[place]));
  }

  const Value starts = truth(b, call(op, b, 0, outer, "cond_input_locs"));
  Values results =
      ops::loop(b, size_scalar(b, limit), starts, initial, [&](Builder& body, Value, const Values& carried) {
        Values inputs = captured_inputs(op, body);
        for (size_t i = 0; i < variables.size(); ++i) inputs[variables[i]] = carried[i];
        Values outputs = states_first(op, call(op, body, 1, inputs, "func_input_locs"), variables.size());
        for (size_t i = 0; i < variables.size(); ++i) inputs[variables[i]] = outputs[i];
        outputs.insert(outputs.begin(), truth(body, call(op, body, 0, inputs, "cond_input_locs")));
        return outputs;
      });
  // MXNet leaves the rows after the last step unwritten. Here they are zeros.
  for (Value& stacked : std::span(results).subspan(variables.size())) {
    stacked = Expr(b, stacked).pad(0, 0, limit - b.dim(stacked, 0));
  }
  return states_last(results, variables.size());
}

Values conditional(MxnetOp& op) {
  return ops::branch(
      op.b, truth(op.b, call(op, op.b, 0, values_of(op.all()), "cond_input_locs")),
      [&](Builder& body) { return call(op, body, 1, captured_inputs(op, body), "then_input_locs"); },
      [&](Builder& body) { return call(op, body, 2, captured_inputs(op, body), "else_input_locs"); });
}

}  // namespace

void add_control_flow(Translations& t) {
  t.add("_foreach", for_each);
  t.add("_while_loop", while_loop);
  t.add("_cond", conditional);
}

}  // namespace axil::mxnet
