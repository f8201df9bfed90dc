#pragma once

#include <chrono>
#include <vector>

#include "axil/model.h"
#include "graph/graph.h"

namespace axil::runtime {

/// Collects the timings of one run.
class Profile {
 public:
  using Clock = std::chrono::steady_clock;

  /// Notes a step that began at `start` and has just ended. The time that this takes is not counted.
  void record(const ir::Graph& graph, const ir::Node& node, const Bindings& sizes, const Shape& shape,
              Clock::time_point start);

  std::vector<StepTiming> take() { return std::move(steps_); }

 private:
  Clock::time_point began_ = Clock::now();
  std::vector<StepTiming> steps_;
};

}  // namespace axil::runtime
