#include "base/parallel.h"

#include <algorithm>
#include <cmath>

#include "base/job.h"
#include "base/pool.h"
#include "base/task_log.h"
#include "base/watch.h"

namespace axil {

void parallel_for(int64_t count, int threads, FunctionRef<void(int64_t)> task) {
  if (threads > 1 && count > 1 && !JobScope::is_active()) {
    const JobScope inside;
    if (TaskLog* const log = TaskLog::current()) return log->run(count, threads, task);
    return CallerScope::run(count, threads, task);
  }
  for (int64_t i = 0; i < count; ++i) {
    checkpoint();
    task(i);
  }
}

int threads_worth(double cycles, int threads) {
  // A hand-over and the cache lines that follow it cost a few thousand cycles.
  constexpr double kLeastSharedCycles = 24000;
  if (threads <= 1 || cycles < kLeastSharedCycles || JobScope::is_active()) return 1;

  // Work that is cut for more threads than come takes longer. But long work should be open to those that come
  // later.
  constexpr double kLongCycles = 3e7;
  if (cycles < kLongCycles && TaskLog::current() == nullptr) threads = CallerScope::threads_at_hand(threads);

  // The caller passes a few cache lines to each worker and back. So n threads take
  // cycles / n + n * kCyclesPerThread, which is least at this root.
  constexpr double kCyclesPerThread = 400;
  return static_cast<int>(std::min(std::sqrt(cycles / kCyclesPerThread), static_cast<double>(threads)));
}

void parallel_ranges(int64_t count, int64_t cost, int threads, FunctionRef<void(int64_t, int64_t)> task) {
  if (count <= 0) return;
  const double cycles = static_cast<double>(count) * static_cast<double>(cost);
  threads = threads_worth(cycles, std::min(threads, kMaxThreads));
  constexpr double kCyclesBetweenCheckpoints = 1e8;
  if (threads == 1 && cycles <= kCyclesBetweenCheckpoints) return task(0, count);

  constexpr double kRangesPerThread = 4;  // so that a late thread can be helped
  constexpr double kMostRanges = 1 << 20;
  const double wanted =
      std::clamp(cycles / kCyclesBetweenCheckpoints, threads * kRangesPerThread, kMostRanges);
  const int64_t ranges = std::min(count, static_cast<int64_t>(wanted));
  parallel_for(ranges, threads, [&](int64_t i) { task(count * i / ranges, count * (i + 1) / ranges); });
}

}  // namespace axil
