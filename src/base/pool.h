// The process's workers, and how its callers share them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"

namespace axil {

struct Team;

/// Marks a piece of work that is made of many jobs, such as a run of a model. From its first job until the
/// scope ends, the thread counts as one of the pool's callers, and leads a team of workers. So the same cores
/// serve it from step to step, and its own core counts as busy between jobs too.
class CallerScope {
 public:
  /// Inside another scope of this thread, it adds nothing.
  explicit CallerScope(int threads);
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;
  ~CallerScope();

  /// Does what parallel_for says, with this thread's team.
  static void run(int64_t count, int threads, FunctionRef<void(int64_t)> task);
  /// How many of `threads` this thread's team has now. Outside any scope, it is taken to have them all.
  static int threads_at_hand(int threads);

 private:
  Team& team();

  int threads_;
  Team* team_ = nullptr;
};

/// How many threads each caller gets, itself included. They get equal numbers, but none more than it wants.
/// Workers get only the cores that the callers leave. One that wants more threads than `cores` is believed.
std::vector<int> share_cores(int cores, std::span<const int> wanted);

}  // namespace axil
