#include "runtime/plan_cache.h"

#include <algorithm>

#include "graph/builder.h"
#include "ops/movement/append.h"
#include "runtime/binding.h"

namespace axil::runtime {
namespace {

void find_capacities(const Stage& stage, const Bindings& sizes, std::span<const Datum> slots,
                     const CacheLoan& loan, std::vector<int64_t>& capacities) {
  capacities.clear();
  for (const auto& [node, slot] : stage.caches) {
    const ops::Append& op = *node->op.as<ops::Append>();
    capacities.push_back(loan.capacity_for(slots[slot].tensor(), op.axis, op.length.evaluate(sizes)));
  }
}

}  // namespace

Plan& PlanCache::plan_for(const ir::Graph& graph, const Schedule& schedule, const Stage& stage,
                          const Bindings& sizes, std::span<const Datum> slots, const CacheLoan& loan) {
  wanted_.key.clear();
  wanted_.lengths.clear();
  for (const std::string& symbol : stage.symbols) wanted_.key.push_back(sizes.find(symbol));
  for (const std::string& symbol : stage.lengths) wanted_.lengths.push_back(sizes.find(symbol));
  const auto hit = std::ranges::find(entries_, wanted_.key, &Entry::key);
  const bool is_known = hit != entries_.end();
  const bool has_same_lengths = is_known && hit->lengths == wanted_.lengths;
  if (!has_same_lengths) {
    for (const ir::Constraint* constraint : stage.constraints) enforce(graph, *constraint, sizes);
  }
  find_capacities(stage, sizes, slots, loan, wanted_.capacities);

  const Plan::Extent extent{sizes, wanted_.capacities};
  if (is_known) {
    const bool fits =
        (has_same_lengths && hit->capacities == wanted_.capacities) || hit->plan->stretch(extent);
    if (fits) {
      hit->lengths = wanted_.lengths;
      hit->capacities = wanted_.capacities;
      entries_.splice(entries_.begin(), entries_, hit);
      return *hit->plan;
    }
    entries_.erase(hit);
  }
  // Only a plan whose lengths have changed once is worth the room to change again.
  auto plan = std::make_unique<Plan>(graph, schedule, stage, extent, is_known);
  entries_.push_front({wanted_.key, wanted_.lengths, wanted_.capacities, std::move(plan)});
  constexpr size_t kCapacity = 16;
  if (entries_.size() > kCapacity) entries_.pop_back();
  return *entries_.front().plan;
}

}  // namespace axil::runtime
