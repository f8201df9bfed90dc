#pragma once

#include <algorithm>
#include <list>

#include "runtime/binding.h"
#include "runtime/plan.h"

namespace axil::runtime {

/// Plans for the sizes that a stage has met lately, the latest first.
class PlanCache {
 public:
  Plan& plan_for(const ir::Graph& graph, const Schedule& schedule, const Stage& stage,
                 const Bindings& sizes) {
    key_.clear();
    for (const std::string& symbol : stage.symbols) key_.push_back(sizes.find(symbol));
    const auto hit = std::ranges::find(entries_, key_, &Entry::first);
    if (hit != entries_.end()) {
      entries_.splice(entries_.begin(), entries_, hit);
      return hit->second;
    }
    for (const ir::Constraint* constraint : stage.constraints) enforce(graph, *constraint, sizes);
    entries_.emplace_front(std::piecewise_construct, std::tie(key_), std::tie(graph, schedule, stage, sizes));
    if (entries_.size() > kCapacity) entries_.pop_back();
    return entries_.front().second;
  }

 private:
  static constexpr size_t kCapacity = 16;
  using Key = std::vector<std::optional<int64_t>>;
  using Entry = std::pair<Key, Plan>;

  Key key_;
  std::list<Entry> entries_;
};

}  // namespace axil::runtime
