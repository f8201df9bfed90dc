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
  const auto places = static_cast<int16_t>(threads);
  notice_ = Notice{notice().number + 1, places, places};
}

void Job::finish(Stays stays) {
  work(0, stays);
  // A worker counts itself in and then reads the notice. So either it finds the job closed, or it is seen
  // here.
  Notice closed = notice();
  closed.open_places = 0;
  notice_ = closed;
  for (int place = 1; place < closed.threads; ++place) {
    while (!spin_until([&] { return shares_[place].workers == 0; })) poll_watches();
  }
  if (!failed_) return;
  failed_ = false;
  std::rethrow_exception(std::exchange(error_, nullptr));
}

void Job::help(int place, Stays stays) {
  ++shares_[place].workers;
  // This may be a later job than the one that called the worker.
  if (place < notice().open_places) {
    adopt_float_mode(float_mode_);
    current_watch() = watch_;
    const BudgetScope scope(*budget_);
    work(place, stays);
  }
  --shares_[place].workers;
}

void Job::work(int place, Stays stays) {
  try {
    for (int i = 0, count = share_count_; i < count; ++i) {
      Share& share = shares_[(place + i) % count];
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
