#include "runtime/profile.h"

#include "base/budget.h"
#include "graph/analysis.h"

namespace axil::runtime {

void Profile::record(const ir::Graph& graph, const ir::Node& node, const Bindings& sizes, const Shape& shape,
                     Clock::time_point start) {
  using Seconds = std::chrono::duration<double>;
  const Clock::time_point end = Clock::now();
  constexpr size_t kRoughSize = 2 * sizeof(StepTiming);
  spend(kRoughSize);  // a loop may add steps without end
  StepTiming step{.op = std::string(node.op->name()),
                  .detail = node.op->describe(),
                  .shape = shape,
                  .flops = ir::count_flops(graph, node).evaluate(sizes),
                  .start = Seconds(start - began_).count(),
                  .seconds = Seconds(end - start).count(),
                  .is_plain = !node.op->is_tuned()};
  for (const auto& origin : node.origins) step.origins.push_back(to_string(*origin));
  steps_.push_back(std::move(step));
  began_ += Clock::now() - end;
}

}  // namespace axil::runtime
