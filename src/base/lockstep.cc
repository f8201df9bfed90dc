#include "base/lockstep.h"

#include <atomic>
#include <vector>

#include "base/memory.h"
#include "base/parallel.h"
#include "base/spin.h"
#include "base/task_log.h"
#include "base/watch.h"

namespace axil {
namespace {

/// Each thread owns a part. Those that are here also run the parts whose owners have not come, so nobody
/// waits for a thread that may never start.
class Lockstep {
 public:
  Lockstep(int64_t rounds, int parts, FunctionRef<void(int64_t, int)> task)
      : rounds_(rounds), parts_(parts), task_(task) {}

  void run_as_owner_of(int own) try {
    const auto count = static_cast<int>(parts_.size());
    parts_[own].has_owner = true;
    for (int64_t round = 0; round < rounds_ && !failed_; ++round) {
      checkpoint();
      run_unless_begun(round, own);
      for (int part = 0; part < count; ++part) {
        if (!parts_[part].has_owner) run_unless_begun(round, part);
      }
      for (const Part& part : parts_) {
        while (!spin_until([&] { return part.rounds_ended > round || failed_; })) checkpoint();
      }
    }
  } catch (...) {
    failed_ = true;
    throw;
  }

 private:
  struct Part {
    // Only its owner touches this one, once there is one.
    alignas(kAlignment) std::atomic<int64_t> rounds_begun = 0;
    alignas(kAlignment) std::atomic<int64_t> rounds_ended = 0;
    alignas(kAlignment) std::atomic<bool> has_owner = false;
  };

  void run_unless_begun(int64_t round, int part) {
    int64_t expected = round;
    if (!parts_[part].rounds_begun.compare_exchange_strong(expected, round + 1)) return;
    task_(round, part);
    parts_[part].rounds_ended.store(round + 1, std::memory_order_release);
  }

  int64_t rounds_;
  std::vector<Part> parts_;
  FunctionRef<void(int64_t, int)> task_;
  std::atomic<bool> failed_ = false;
};

}  // namespace

void parallel_rounds(int64_t rounds, int parts, FunctionRef<void(int64_t, int)> task) {
  if (TaskLog::current() != nullptr) {
    // The log has to see each round.
    for (int64_t round = 0; round < rounds; ++round)
      parallel_for(parts, parts, [&](int64_t part) { task(round, static_cast<int>(part)); });
    return;
  }
  Lockstep lockstep(rounds, parts, task);
  parallel_for(parts, parts, [&](int64_t part) { lockstep.run_as_owner_of(static_cast<int>(part)); });
}

}  // namespace axil
