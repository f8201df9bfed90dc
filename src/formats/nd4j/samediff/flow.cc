#include "formats/nd4j/samediff/flow.h"

#include <algorithm>
#include <iterator>
#include <queue>
#include <tuple>

#include "base/error.h"
#include "formats/nd4j/samediff/operators.h"

namespace axil::nd4j::samediff {
namespace {

constexpr size_t kMostGuards = 64;

bool passes_on(const Node& node) {
  return node.op == "identity" || node.op == "enter" || node.op == "loop_cond" || node.op == "next_iteration";
}

bool is_branch(const Guard& guard) {
  return guard.kind == Guard::Kind::IfTrue || guard.kind == Guard::Kind::IfFalse;
}

Guard opposite(const Guard& guard) {
  return {guard.subject, guard.kind == Guard::Kind::IfTrue ? Guard::Kind::IfFalse : Guard::Kind::IfTrue};
}

class Analysis {
 public:
  explicit Analysis(const Network& network)
      : network_(network),
        count_(network.variables.size()),
        waits_(count_),
        switches_(count_),
        exits_(count_) {
    flow_.steps.resize(count_);
    flow_.is_tensor_array.resize(count_);
  }

  Flow run() && {
    index_nodes();
    mark_tensor_arrays();
    for (const Node& node : network_.nodes) {
      if (node.op == "merge") add_loop_variable(node);
    }
    for (size_t variable = 0; variable < count_; ++variable) describe(variable);
    sort();
    for (const size_t variable : flow_.order) settle_guards(variable);
    for (const size_t variable : flow_.order) settle_checks(variable);
    return std::move(flow_);
  }

 private:
  void index_nodes() {
    for (const Node& node : network_.nodes) {
      const size_t inputs = node.op == "switch" || node.op == "merge" ? 2
                            : passes_on(node) || node.op == "exit"    ? 1
                                                                      : 0;
      const size_t outputs = node.op == "switch" ? 2 : 1;
      check(inputs == 0 || (node.inputs.size() == inputs && node.outputs.size() == outputs),
            "{} {} must have {} inputs and {} results", node.op, quote(node.name), inputs, outputs);
      if (node.op == "switch") switches_[node.inputs[0]].push_back(&node);
      if (node.op == "exit") exits_[node.inputs[0]].push_back(node.outputs[0]);
      nodes_by_name_[node.name] = &node;
    }
  }

  /// A tensor array is known by where it comes from, through whatever only passes it on.
  void mark_tensor_arrays() {
    std::vector<std::vector<const Node*>> carriers(count_);
    Indices pending;
    for (const Node& node : network_.nodes) {
      if (makes_tensor_array(node)) pending.insert(pending.end(), node.outputs.begin(), node.outputs.end());
      if (node.op == "merge") carriers[node.inputs[1]].push_back(&node);
      if (passes_on(node) || node.op == "exit" || node.op == "switch" || node.op == "merge") {
        carriers[node.inputs[0]].push_back(&node);
      }
    }
    while (!pending.empty()) {
      const size_t variable = pending.back();
      pending.pop_back();
      if (flow_.is_tensor_array[variable]) continue;
      flow_.is_tensor_array[variable] = true;
      for (const Node* node : carriers[variable])
        pending.insert(pending.end(), node->outputs.begin(), node->outputs.end());
    }
  }

  /// TensorFlow gives some switches of a conditional its predicate, and others a copy of that.
  size_t original(size_t variable) const {
    for (size_t hops = 0; hops < kMostGuards && network_.is_result_of(variable, "identity"); ++hops) {
      variable = network_.producer(variable)->inputs[0];
    }
    return variable;
  }

  void add_loop_variable(const Node& merge) {
    const size_t back = network_.is_result_of(merge.inputs[0], "next_iteration") ? 0 : 1;
    if (!network_.is_result_of(merge.inputs[back], "next_iteration")) return;
    const size_t variable = merge.outputs[0];
    const std::vector<const Node*>& candidates = switches_[variable];
    check(!candidates.empty(), "merge {} closes a loop that has no condition", quote(merge.name));
    const auto leaves = std::ranges::find_if(candidates, [&](const Node* node) {
      return !exits_[node->outputs[0]].empty() || network_.is_result_of(node->inputs[1], "loop_cond");
    });
    const Node& gate = *(leaves == candidates.end() ? candidates[0] : *leaves);
    const size_t initial = merge.inputs[1 - back];
    const std::string frame = network_.producer(initial) != nullptr ? network_.producer(initial)->frame : "";
    const size_t predicate = original(gate.inputs[1]);

    const auto [entry, is_new] = loops_.try_emplace({frame, predicate}, flow_.loops.size());
    if (is_new) flow_.loops.push_back({frame, predicate});
    const size_t loop = entry->second;
    const Indices& exits = exits_[gate.outputs[0]];
    flow_.loops[loop].carried.push_back(
        {variable, initial, merge.inputs[back], exits, flow_.is_tensor_array[variable]});
    flow_.steps[variable].guards = {{loop, Guard::Kind::InLoop}};
    for (const size_t output : gate.outputs) flow_.steps[output] = {Step::Kind::Alias, {variable}};
    for (const size_t exit : exits) flow_.steps[exit] = {Step::Kind::Exit, {}, loop};
  }

  void add_waits(size_t variable, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      const auto node = nodes_by_name_.find(name);
      if (const auto found = network_.variables_by_name.find(name);
          found != network_.variables_by_name.end()) {
        waits_[variable].push_back(found->second);
      } else if (node != nodes_by_name_.end() && !node->second->outputs.empty()) {
        waits_[variable].push_back(node->second->outputs[0]);
      }
    }
  }

  void describe(size_t variable) {
    Step& step = flow_.steps[variable];
    const Node* node = network_.producer(variable);
    add_waits(variable, network_.variables[variable].control_deps);
    // The other results of an operator wait for its first.
    if (node != nullptr && (variable == node->outputs[0] || node->op == "switch"))
      add_waits(variable, node->control_deps);
    if (step.kind == Step::Kind::Exit) return describe_exit(variable);
    if (node == nullptr || step.kind != Step::Kind::Given || !step.guards.empty()) return;

    if (node->op == "merge") return describe_merge(variable, *node);
    if (node->op == "switch") {
      const auto side = variable == node->outputs[1] ? Guard::Kind::IfTrue : Guard::Kind::IfFalse;
      step = {.kind = Step::Kind::Alias,
              .reads = {node->inputs[0]},
              .guards = {{original(node->inputs[1]), side}}};
      waits_[variable].push_back(node->inputs[1]);
    } else if (variable != node->outputs[0]) {
      // One step computes all results of a node, and this one only asks for it.
      step = {Step::Kind::Operator, {node->outputs[0]}};
    } else {
      step = {passes_on(*node) ? Step::Kind::Alias : Step::Kind::Operator, node->inputs};
      // The other inputs of an Assert are only for its message.
      if (node->op == "Assert" && !step.reads.empty()) step.reads.resize(1);
      if (uses_tensor_array(*node)) follow_tensor_array(variable);
    }
  }

  void describe_exit(size_t variable) {
    Step& step = flow_.steps[variable];
    const auto [first, is_new] = first_exits_.try_emplace(step.loop, variable);
    step.reads = {is_new ? flow_.loops[step.loop].predicate : first->second};
    if (!is_new) return;
    for (const Loop::Carried& carried : flow_.loops[step.loop].carried) {
      step.reads.insert(step.reads.end(), {carried.initial, carried.next});
    }
  }

  void describe_merge(size_t variable, const Node& node) {
    Step& step = flow_.steps[variable];
    // SameDiff gives each loop a counter that merges with itself, and that nothing can use.
    if (std::ranges::count(node.inputs, variable) > 0) {
      step.guards = {{variable, Guard::Kind::Never}};
      return;
    }
    step = {Step::Kind::Choice, node.inputs};
    if (const Node* gate = switch_beside(node)) waits_[variable].push_back(gate->inputs[1]);
  }

  /// In an import from TensorFlow, the conditional that ends in "cond/Merge" begins with "cond/Switch".
  const Node* switch_beside(const Node& merge) const {
    const size_t end = merge.name.rfind("/Merge");
    const auto gate = end == std::string::npos ? nodes_by_name_.end()
                                               : nodes_by_name_.find(merge.name.substr(0, end) + "/Switch");
    return gate != nodes_by_name_.end() && gate->second->op == "switch" ? gate->second : nullptr;
  }

  /// ND4J changes an array in place, and orders the changes by a last input or by a control dependency. Here
  /// that edge carries the array, and so takes the place of the first input.
  void follow_tensor_array(size_t variable) {
    Indices& reads = flow_.steps[variable].reads;
    const auto is_array = [&](size_t other) { return static_cast<bool>(flow_.is_tensor_array[other]); };
    std::optional<size_t> state;
    for (const Indices* edges : {&reads, &waits_[variable]}) {
      for (const size_t other : *edges) state = is_array(other) ? other : state;
    }
    check(state.has_value(), "node {} is given no tensor array", quote(network_.producer(variable)->name));
    std::erase_if(reads, is_array);
    reads.insert(reads.begin(), *state);
  }

  /// Keeps to the file's order where that is free.
  void sort() {
    std::vector<Indices> followers(count_);
    Indices missing(count_);
    std::priority_queue<size_t, Indices, std::greater<>> ready;
    for (size_t variable = 0; variable < count_; ++variable) {
      for (const Indices* edges : {&flow_.steps[variable].reads, &waits_[variable]}) {
        for (const size_t earlier : *edges) followers[earlier].push_back(variable);
        missing[variable] += edges->size();
      }
      if (missing[variable] == 0) ready.push(variable);
    }
    while (!ready.empty()) {
      const size_t variable = ready.top();
      ready.pop();
      flow_.steps[variable].position = flow_.order.size();
      flow_.order.push_back(variable);
      for (const size_t follower : followers[variable]) {
        if (--missing[follower] == 0) ready.push(follower);
      }
    }
    for (size_t variable = 0; variable < count_; ++variable) {
      check(missing[variable] == 0, "variable {} depends on a cycle that is not a loop",
            quote(network_.variables[variable].name));
    }
  }

  /// The guard that tells a merge's first input from its second: preferably one that the two sides differ
  /// on, and of those the innermost.
  std::optional<Guard> deciding_guard(const Node& merge) const {
    std::optional<std::tuple<bool, size_t, Guard>> best;
    for (const size_t side : {0, 1}) {
      const Guards& others = flow_.steps[merge.inputs[1 - side]].guards;
      for (const Guard& guard : flow_.steps[merge.inputs[side]].guards) {
        if (!is_branch(guard) || std::ranges::binary_search(others, guard)) continue;
        best = std::max(best, std::optional(std::tuple(std::ranges::binary_search(others, opposite(guard)),
                                                       flow_.steps[guard.subject].position,
                                                       side == 0 ? guard : opposite(guard))));
      }
    }
    if (best) return std::get<Guard>(*best);
    // Early files dropped the control dependencies that tie constants to a branch.
    const Node* gate = switch_beside(merge);
    return gate == nullptr ? std::nullopt
                           : std::optional(Guard{original(gate->inputs[1]), Guard::Kind::IfFalse});
  }

  void settle_guards(size_t variable) {
    Step& step = flow_.steps[variable];
    Guards& guards = step.guards;
    for (const Indices* edges : {&step.reads, &waits_[variable]}) {
      for (const size_t earlier : *edges) {
        guards.insert(guards.end(), flow_.steps[earlier].guards.begin(), flow_.steps[earlier].guards.end());
      }
    }
    std::sort(guards.begin(), guards.end());
    guards.erase(std::unique(guards.begin(), guards.end()), guards.end());
    check(guards.size() <= kMostGuards, "variable {} depends on more than {} conditions",
          quote(network_.variables[variable].name), kMostGuards);

    if (step.kind == Step::Kind::Exit) std::erase(guards, Guard{step.loop, Guard::Kind::InLoop});
    if (step.kind != Step::Kind::Choice) return;
    const std::optional<Guard> first = deciding_guard(*network_.producer(variable));
    if (!first) {
      step.kind = Step::Kind::Operator;  // There is no translation for it, so it is reported as unsupported.
      return;
    }
    if (first->kind == Guard::Kind::IfFalse) std::swap(step.reads[0], step.reads[1]);
    step.reads.insert(step.reads.begin(), first->subject);
    std::erase(guards, *first);
    std::erase(guards, opposite(*first));
  }

  void settle_checks(size_t variable) {
    const auto follows_assertion = [&](size_t other) { return flow_.steps[other].follows_assertion; };
    Step& step = flow_.steps[variable];
    std::ranges::copy_if(waits_[variable], std::back_inserter(step.checks), follows_assertion);
    step.follows_assertion = network_.is_result_of(variable, "Assert") || !step.checks.empty() ||
                             std::ranges::any_of(step.reads, follows_assertion);
  }

  const Network& network_;
  size_t count_;
  Flow flow_;
  // By variable.
  std::vector<Indices> waits_;
  std::vector<std::vector<const Node*>> switches_;
  std::vector<Indices> exits_;

  std::map<std::string, const Node*> nodes_by_name_;
  std::map<std::pair<std::string, size_t>, size_t> loops_;  // by frame and predicate
  std::map<size_t, size_t> first_exits_;                    // by loop
};

}  // namespace

std::vector<bool> Flow::needed_for(const Indices& targets) const {
  std::vector<bool> needed(steps.size());
  for (const size_t target : targets) needed[target] = true;
  for (auto variable = order.rbegin(); variable != order.rend(); ++variable) {
    if (!needed[*variable]) continue;
    for (const size_t read : steps[*variable].reads) needed[read] = true;
    for (const size_t check : steps[*variable].checks) needed[check] = true;
  }
  return needed;
}

Flow analyse_flow(const Network& network) { return Analysis(network).run(); }

}  // namespace axil::nd4j::samediff
