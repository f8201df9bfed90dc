// The times of single tasks, from which bench/cores.py simulates machines with more cores.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/function_ref.h"

namespace axil {

/// While it lives, this thread cuts its work into tasks as usual, but runs them all itself and times each.
class TaskLog {
 public:
  /// Work on the caller alone, and then one call of parallel_for, which has no tasks at the end of a step.
  struct Stretch {
    double serial_seconds = 0;
    int threads = 1;
    std::vector<double> task_seconds;
  };
  struct Step {
    std::string name;
    std::vector<Stretch> stretches;
  };

  /// A core does not find in its cache what another has read. So before each thread's share of a job, the log
  /// reads `evicted_bytes` of its own, off the clock.
  explicit TaskLog(size_t evicted_bytes);
  TaskLog(const TaskLog&) = delete;
  TaskLog& operator=(const TaskLog&) = delete;
  ~TaskLog();

  /// Null if there is none.
  static TaskLog* current();

  void run(int64_t count, int threads, FunctionRef<void(int64_t)> task);
  /// All since the last call was one step. The time that its name takes is not counted.
  void end_step(FunctionRef<std::string()> name);

  std::vector<Step> take() { return std::move(steps_); }

 private:
  using Clock = std::chrono::steady_clock;

  double elapsed() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  void evict() const;

  TaskLog* outer_;
  std::vector<char> ballast_;
  std::vector<Stretch> stretches_;
  std::vector<Step> steps_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace axil
