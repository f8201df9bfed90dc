// Loops whose tensors have the same shapes in every iteration, as those of a Scan or a recurrent cell have.
// One plan then serves all iterations, and they write into the same memory.
#pragma once

#include "base/function_ref.h"
#include "runtime/stages.h"

namespace axil::runtime {

/// Whether this body of an ops::Loop is one stage, which gives each carried value back as it came or as a new
/// tensor of that type.
bool is_steady(const ir::Graph& body, const Schedule& schedule, size_t carried);

/// How often an ops::Loop with these inputs runs, unless its body ends it sooner.
int64_t most_trips(std::span<const Datum> inputs);

/// The state of a steady loop, which lies in the slots of its body.
class SteadyLoop {
 public:
  /// The slots must hold the inputs of the first iteration.
  SteadyLoop(const ir::Graph& body, const Schedule& schedule, size_t carried, std::span<Datum> slots,
             std::span<const Tensor> constants);

  /// Calls `run_plan` at least once, and at most `trips` times. Gives the results of the ops::Loop.
  std::vector<Datum> run(int64_t trips, FunctionRef<void()> run_plan);

 private:
  Datum& input(size_t index) { return slots_[schedule_.slot[body_.inputs[index].value.id]]; }
  const Tensor& output(size_t index) const;
  void stack_results(int64_t iteration, int64_t trips);
  void carry_over(bool is_first);

  const ir::Graph& body_;
  const Schedule& schedule_;
  size_t carried_;
  std::span<Datum> slots_;
  std::span<const Tensor> constants_;
  std::vector<Tensor> stacks_;  // with room for more iterations
};

}  // namespace axil::runtime
