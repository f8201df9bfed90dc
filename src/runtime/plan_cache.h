#pragma once

#include <list>
#include <memory>

#include "runtime/plan.h"

namespace axil::runtime {

/// Plans for the sizes that a stage has met lately. As a decoder's caches grow, one plan grows with them.
class PlanCache {
 public:
  /// Checks the stage's constraints, unless it has met these sizes before.
  Plan& plan_for(const ir::Graph& graph, const Schedule& schedule, const Stage& stage, const Bindings& sizes,
                 std::span<const Datum> slots, const CacheLoan& loan);

 private:
  using Key = std::vector<std::optional<int64_t>>;

  struct Entry {
    Key key;
    Key lengths;
    std::vector<int64_t> capacities;
    std::unique_ptr<Plan> plan;
  };

  Entry wanted_;              // kept for its memory
  std::list<Entry> entries_;  // the latest first
};

}  // namespace axil::runtime
