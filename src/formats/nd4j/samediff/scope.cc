#include "formats/nd4j/samediff/scope.h"

#include <algorithm>
#include <unordered_set>

#include "formats/nd4j/samediff/assertions.h"
#include "formats/nd4j/samediff/operators.h"
#include "ops/control/control.h"
#include "ops/control/deferred.h"

namespace axil::nd4j::samediff {
namespace {

/// The body of a loop is translated a few times over, so this also bounds the work.
constexpr size_t kDeepestNesting = 10;

Value as_condition(Builder& b, Value predicate) {
  const ops::Deferred node{[](Builder& later, const Values& inputs) {
                             return Values{Expr(later, inputs[0]).cast(DType::Bool).reshape({})};
                           },
                           {{DType::Bool, Dims{}}}};
  return ops::translate(b, {predicate}, node)[0];
}

}  // namespace

Scope::Scope(Builder& b, std::shared_ptr<const Network> network, const Flow& flow)
    : b_(b), network_(std::move(network)), flow_(flow) {}

Scope::Scope(Builder& b, Scope& outer, Guard guard, bool gives_names)
    : b_(b),
      network_(outer.network_),
      flow_(outer.flow_),
      outer_(&outer),
      guards_(outer.guards_),
      gives_names_(gives_names) {
  check(guards_.size() < kDeepestNesting, "conditionals and loops are nested more than {} deep",
        kDeepestNesting);
  guards_.insert(std::upper_bound(guards_.begin(), guards_.end(), guard), guard);
}

void Scope::define(size_t variable, Value value) {
  values_[variable] = value;
  if (gives_names_) b_.name(network_->variables[variable].name, value);
}

bool Scope::has(size_t variable) const {
  return values_.contains(variable) || (outer_ != nullptr && outer_->has(variable));
}

Value Scope::value(size_t variable) {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    const auto found = scope->values_.find(variable);
    if (found != scope->values_.end()) return b_.capture(scope->b_, found->second);
  }
  const Variable& absent = network_->variables[variable];
  check(absent.fault.empty(), "variable {}: {}", quote(absent.name), absent.fault);
  check(absent.producer.has_value(), "variable {} has no value in the file", quote(absent.name));
  fail("variable {} has a value only inside a conditional or a loop", quote(absent.name));
}

Values Scope::values(const Indices& variables) {
  Values found;
  for (const size_t variable : variables) found.push_back(value(variable));
  return found;
}

Values Scope::evaluate(const Indices& targets) {
  Indices due;
  std::unordered_set<size_t> seen;
  for (Indices pending = targets; !pending.empty();) {
    const size_t variable = pending.back();
    pending.pop_back();
    if (!seen.insert(variable).second) continue;
    const Step& step = flow_.steps[variable];
    // Even a constant may wait for an assertion.
    pending.insert(pending.end(), step.checks.begin(), step.checks.end());
    if (has(variable)) continue;
    pending.insert(pending.end(), step.reads.begin(), step.reads.end());
    // The others are left to the bodies that these steps will make.
    if (std::includes(guards_.begin(), guards_.end(), step.guards.begin(), step.guards.end()))
      due.push_back(variable);
  }
  std::ranges::sort(due, {}, [&](size_t variable) { return flow_.steps[variable].position; });

  const ir::Origins origins = b_.origins();
  for (const size_t variable : due) {
    if (!has(variable)) add(variable);
  }
  Values results = after_assertions(due, values(targets));
  b_.set_origins(origins);
  return results;
}

Values Scope::after_assertions(Indices added, const Values& results) {
  // An assertion within a conditional or a loop runs when the result of that is asked for.
  std::erase_if(added, [&](size_t variable) {
    const Step& step = flow_.steps[variable];
    const bool has_body = step.kind == Step::Kind::Choice || step.kind == Step::Kind::Exit;
    return !network_->is_result_of(variable, "Assert") && !(has_body && step.follows_assertion);
  });
  if (added.empty()) return results;
  const Node& last = *network_->producer(added.back());
  b_.set_origin(last.op, last.name);
  return after(b_, values(added), results);
}

void Scope::add(size_t variable) {
  const Step& step = flow_.steps[variable];
  if (step.kind == Step::Kind::Given) return;
  const Node& node = *network_->producer(variable);
  b_.set_origin(node.op, node.name);
  ir::blaming(b_.origins(), [&] {
    switch (step.kind) {
      case Step::Kind::Operator: return add_operator(node);
      case Step::Kind::Choice: return add_choice(variable);
      case Step::Kind::Exit: return add_loop(step.loop);
      default: return define(variable, value(step.reads[0]));
    }
  });
}

void Scope::add_operator(const Node& node) {
  const Values inputs = values(flow_.steps[node.outputs[0]].reads);
  if (node.op == "Assert") {
    check(inputs.size() == 1 && node.outputs.size() == 1, "it must have a condition and one result");
    return define(node.outputs[0], assertion(b_, inputs[0], failure_message(*network_, node)));
  }
  const bool gives_tensors = !makes_tensor_array(node) && !uses_tensor_array(node);
  ops::Deferred deferred{[network = network_, &node](Builder& b, const Values& operands) {
    return translate(b, node, operands);
  }};
  for (const DType dtype : node.output_types)
    deferred.outputs.push_back({gives_tensors ? dtype : DType::Undefined});
  const Values outputs = is_supported(node)
                             ? ops::translate(b_, inputs, std::move(deferred))
                             : b_.add_multi(ops::Unsupported{escape(node.op), node.outputs.size()}, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) define(node.outputs[i], outputs[i]);
}

void Scope::add_choice(size_t variable) {
  const Indices& reads = flow_.steps[variable].reads;
  const auto side = [&](Guard::Kind kind, size_t result) {
    return [=, this, &reads](Builder& body) {
      return Scope(body, *this, {reads[0], kind}, &body != &b_).evaluate({result});
    };
  };
  const Value condition = as_condition(b_, value(reads[0]));
  define(variable, ops::branch(b_, condition, side(Guard::Kind::IfTrue, reads[1]),
                               side(Guard::Kind::IfFalse, reads[2]))[0]);
}

Values Scope::iterate(Builder& b, size_t loop, const Values& carried, const Indices& targets,
                      bool gives_names) {
  Scope scope(b, *this, {loop, Guard::Kind::InLoop}, gives_names);
  for (size_t i = 0; i < carried.size(); ++i) scope.define(flow_.loops[loop].carried[i].merge, carried[i]);
  return scope.evaluate(targets);
}

/// An array that has not been written to does not know the shape of its elements. A trial iteration tells it.
void Scope::shape_tensor_arrays(size_t loop, const Indices& next, Values& initial) {
  const std::vector<Loop::Carried>& carried = flow_.loops[loop].carried;
  if (std::ranges::none_of(carried, &Loop::Carried::is_tensor_array)) return;
  ir::Graph trial;
  Builder body(trial, b_);
  Values inputs;
  for (const Value value : initial) inputs.push_back(body.input({}, b_.type(value)));
  const Values results = iterate(body, loop, inputs, next, false);
  for (size_t i = 0; i < carried.size(); ++i) {
    const Type written = body.type(results[i]);
    if (!carried[i].is_tensor_array || !written.is_plannable() || !b_.type(initial[i]).is_plannable())
      continue;
    const Dims element = sizes_between(*written.shape, 1, static_cast<int>(written.shape->size()));
    const std::vector<std::string> symbols = product(element).symbols();
    if (std::ranges::find_first_of(symbols, trial.own_symbols) != symbols.end()) continue;
    initial[i] = with_elements({b_, initial[i]}, element, written.dtype);
  }
}

/// SameDiff tests the condition before each iteration and the core's loop after it, so the first test is made
/// outside.
void Scope::add_loop(size_t index) {
  const Loop& loop = flow_.loops[index];
  Values initial;
  Indices next;
  for (const Loop::Carried& carried : loop.carried) {
    initial.push_back(value(carried.initial));
    next.push_back(carried.next);
  }
  shape_tensor_arrays(index, next, initial);
  const auto test = [&](Builder& b, const Values& carried) {
    return as_condition(b, iterate(b, index, carried, {loop.predicate}, &b != &b_)[0]);
  };
  const Values last =
      ops::loop(b_, {}, test(b_, initial), initial, [&](Builder& body, Value, const Values& carried) {
        Values results = iterate(body, index, carried, next, true);
        results.insert(results.begin(), test(body, results));
        return results;
      });
  for (size_t i = 0; i < last.size(); ++i) {
    for (const size_t exit : loop.carried[i].exits) define(exit, last[i]);
  }
}

}  // namespace axil::nd4j::samediff
