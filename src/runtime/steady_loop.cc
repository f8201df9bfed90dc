#include "runtime/steady_loop.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

#include "base/watch.h"

namespace axil::runtime {
namespace {

/// Room for `count` tensors like `part`, which starts with those of `stack`.
Tensor longer_stack(const Tensor& stack, const Tensor& part, int64_t count) {
  Shape shape = part.shape();
  shape.insert(shape.begin(), count);
  Tensor longer = Tensor::empty(part.dtype(), std::move(shape));
  if (stack.defined()) std::memcpy(longer.bytes(), stack.bytes(), stack.byte_size());
  return longer;
}

}  // namespace

bool is_steady(const ir::Graph& body, const Schedule& schedule, size_t carried) {
  if (schedule.stages.size() > 1 || !schedule.stages[0].caches.empty()) return false;
  const auto is_plain_bytes = [&](const ir::NamedValue& output) {
    return body[output.value].type.is_plannable() && body[output.value].type.dtype != DType::String;
  };
  if (!std::ranges::all_of(body.outputs, is_plain_bytes)) return false;
  const Type& condition = body[body.outputs[0].value].type;
  if (condition.dtype != DType::Bool || product(*condition.shape) != 1) return false;

  std::unordered_set<int> results;
  for (size_t i = 1; i <= carried; ++i) {
    const ir::Value before = body.inputs[i].value;
    const ir::Value after = body.outputs[i].value;
    if (after == before) continue;
    const bool is_new = body.producer(after) != nullptr && schedule.slot[after.id] >= 0;
    if (!is_new || body[after].type != body[before].type || !results.insert(after.id).second) return false;
  }
  return true;
}

int64_t most_trips(std::span<const Datum> inputs) {
  const auto has = [&](size_t index) { return index < inputs.size() && !inputs[index].is_absent(); };
  // The plain loop refuses a condition that is not one element.
  if (has(1) && (inputs[1].tensor().size() != 1 || !inputs[1].tensor().item<bool>())) return 0;
  return has(0) ? inputs[0].tensor().item<int64_t>() : INT64_MAX;
}

SteadyLoop::SteadyLoop(const ir::Graph& body, const Schedule& schedule, size_t carried,
                       std::span<Datum> slots, std::span<const Tensor> constants)
    : body_(body),
      schedule_(schedule),
      carried_(carried),
      slots_(slots),
      constants_(constants),
      stacks_(body.outputs.size() - 1 - carried) {}

std::vector<Datum> SteadyLoop::run(int64_t trips, FunctionRef<void()> run_plan) {
  auto* const counter = input(0).tensor().data<int64_t>();
  int64_t done = 0;
  for (bool go_on = true; go_on && done < trips; ++done) {
    checkpoint();
    *counter = done;
    run_plan();
    go_on = *output(0).bytes() != std::byte{0};
    stack_results(done, trips);
    carry_over(done == 0);
  }
  std::vector<Datum> results;
  results.reserve(carried_ + stacks_.size());
  for (size_t i = 1; i <= carried_; ++i) results.push_back(std::move(input(i)));
  for (const Tensor& stack : stacks_) results.emplace_back(stack.slice(0, 0, done));
  return results;
}

const Tensor& SteadyLoop::output(size_t index) const {
  const int id = body_.outputs[index].value.id;
  return schedule_.slot[id] >= 0 ? slots_[schedule_.slot[id]].tensor() : constants_[id];
}

void SteadyLoop::stack_results(int64_t iteration, int64_t trips) {
  for (size_t i = 0; i < stacks_.size(); ++i) {
    const Tensor& part = output(1 + carried_ + i);
    Tensor& stack = stacks_[i];
    // The condition may end the loop long before `trips`.
    if (iteration == 0 || iteration == stack.shape()[0])
      stack = longer_stack(stack, part, std::clamp<int64_t>(2 * iteration, 1, trips));
    const size_t bytes = part.byte_size();
    if (bytes > 0) std::memcpy(stack.bytes() + iteration * bytes, part.bytes(), bytes);
  }
}

/// Each result becomes the input, and what was the input takes the next result.
void SteadyLoop::carry_over(bool is_first) {
  for (size_t i = 1; i <= carried_; ++i) {
    Datum& result = slots_[schedule_.slot[body_.outputs[i].value.id]];
    if (&result == &input(i)) continue;
    std::swap(result, input(i));
    if (is_first) result = {};  // the initial value is not the loop's to overwrite
  }
}

}  // namespace axil::runtime
