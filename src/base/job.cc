#include "base/job.h"

#include <cstring>
#include <utility>

#include "base/spin.h"

namespace axil {
namespace {

/// A host program may change a thread's rounding and its treatment of subnormal numbers at any time. Workers
/// take the caller's, or a result would depend on who computed it.
void adopt_float_mode(const femode_t& wanted) {
  femode_t own{};
  fegetmode(&own);
  if (std::memcmp(&own, &wanted, sizeof own) != 0) fesetmode(&wanted);
}

}  // namespace

void Job::open(int64_t count, int shares, int threads, const FunctionRef<void(int64_t)>& task) {
  for (int i = 0; i < shares; ++i) {
    shares_[i].next.store(count * i / shares, std::memory_order_relaxed);
    shares_[i].end = count * (i + 1) / shares;
  }
  fegetmode(&float_mode_);
  watch_ = current_watch();
  budget_ = &BudgetScope::current();
  task_ = &task;
  share_count_ = shares;
  gate_ += kOpen;
  notice_ = Notice{notice().number + 1, threads};
}

void Job::finish(Stays stays) {
  work(0, stays);
  gate_ -= kOpen;
  while (!spin_until([&] { return gate_ == 0; })) poll_watches();
  if (!failed_) return;
  failed_ = false;
  std::rethrow_exception(std::exchange(error_, nullptr));
}

void Job::help(int place, Stays stays) {
  const bool was_open = (gate_++ & kOpen) != 0;
  // This may be a later job than the one that called the worker.
  if (was_open && place < notice().threads) {
    adopt_float_mode(float_mode_);
    current_watch() = watch_;
    const BudgetScope scope(*budget_);
    work(place, stays);
  }
  --gate_;
}

void Job::work(int place, Stays stays) {
  try {
    for (int i = 0; i < share_count_; ++i) {
      Share& share = shares_[(place + i) % share_count_];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        if (failed_.load(std::memory_order_relaxed) || !stays()) return;
        checkpoint();
        const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) (*task_)(index);
      }
    }
  } catch (...) {
    if (!failed_.exchange(true)) error_ = std::current_exception();
  }
}

}  // namespace axil
