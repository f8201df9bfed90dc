#include "fuzz/exercise.h"

#include "api/state.h"
#include "axil/view.h"
#include "base/budget.h"
#include "report/samples.h"
#include "support/dice.h"

namespace axil::fuzz {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMemoryLimit = 4 << 20;

/// Small sizes that the model takes, or else some that it does not.
Bindings small_sizes(const Graph& graph, Dice& dice) {
  const ir::Graph& core = graph.state().graph;
  const Bindings forced = report::forced_sizes(core.constraints, {});
  Bindings sizes;
  for (const int most : {3, 6, 9, 12, 24, 40}) {
    sizes = forced;
    for (const Value& input : graph.inputs()) {
      for (const Dim& dim : input.shape.value_or(Dims())) {
        if (dim.as_symbol() == nullptr || sizes.find(*dim.as_symbol())) continue;
        sizes.set(*dim.as_symbol(), dice.between(most == 3 ? 0 : most / 2, most));
      }
    }
    if (std::ranges::all_of(core.constraints, [&](const ir::Constraint& constraint) {
          const auto is_bound = [&](const std::string& symbol) { return sizes.find(symbol).has_value(); };
          return !std::ranges::all_of(constraint.condition.symbols(), is_bound) ||
                 constraint.condition.holds(sizes);
        })) {
      break;
    }
  }
  return sizes;
}

Inputs small_inputs(const Graph& graph, const Bindings& sizes, Dice& dice) {
  const auto budget = std::make_shared<Budget>(kMemoryLimit / 4);
  const BudgetScope scope(budget);
  Inputs inputs;
  for (Value input : graph.inputs()) {
    if (!input.shape) input.shape = Dims(dice.between(0, 4), 2);
    budget->check_room(element_count(evaluate(*input.shape, sizes)));
    inputs[input.name] = report::random_input(input, sizes, dice.between(0, 1000));
  }
  return inputs;
}

}  // namespace

void exercise(const Graph& graph, uint64_t seed) {
  Dice dice(seed);
  refusable([&] {
    graph.values();
    graph.constraints();
    graph.parameter_count();
    to_string(graph.flops());
  });
  refusable([&] {
    const Model model = graph.compile(
        {.threads = dice.between(1, 2), .optimize = dice.chance(0.7), .memory_limit = kMemoryLimit});
    // A model may rightly run for ever, but then it must be possible to stop it.
    model.run(small_inputs(graph, small_sizes(graph, dice), dice), {.timeout = 100ms});
  });
  if (dice.chance(0.25)) refusable([&] { graph.save("/dev/null"); });
  if (dice.chance(0.05)) refusable([&] { view_data(graph); });
}

}  // namespace axil::fuzz
