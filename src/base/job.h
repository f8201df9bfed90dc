// One call of parallel_for, as the threads that work on it see it.
#pragma once

#include <array>
#include <atomic>
#include <cfenv>
#include <cstdint>
#include <exception>

#include "base/budget.h"
#include "base/function_ref.h"
#include "base/memory.h"
#include "base/watch.h"

namespace axil {

inline constexpr int kMaxThreads = 256;

/// While it lives, this thread works on a job. A job inside one of its tasks runs on this thread alone.
class JobScope {
 public:
  JobScope() { active = true; }
  JobScope(const JobScope&) = delete;
  JobScope& operator=(const JobScope&) = delete;
  ~JobScope() { active = false; }

  static bool is_active() { return active; }

 private:
  static inline thread_local bool active = false;
};

/// A job is open while its caller still hands out tasks. Workers may enter only then, and the caller waits
/// only for those that did, so a worker that is asleep or descheduled delays nobody. One object serves a
/// caller's jobs in turn.
///
/// Each thread has a place, which decides the share of the tasks that it starts on. The caller's is 0.
class Job {
 public:
  /// Changes with each job. All workers watch this one word, so calling many costs no more than calling one.
  struct Notice {
    uint32_t number = 0;
    int16_t threads = 0;      ///< Places from here on are not wanted.
    int16_t open_places = 0;  ///< The same, until the job is closed.
  };
  /// Asked before each task.
  using Stays = FunctionRef<bool()>;

  void open(int64_t count, int shares, int threads, const FunctionRef<void(int64_t)>& task);
  /// Works as the caller, closes the job, waits for the workers inside, and rethrows the first exception.
  void finish(Stays stays);

  Notice notice() const { return notice_; }
  bool is_open() const { return notice().open_places > 0; }
  /// Works with the caller's float mode, watch and budget, if the job is still open.
  void help(int place, Stays stays);

 private:
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
    /// The workers inside that have this place. With one count for all, they would enter and leave in single
    /// file.
    std::atomic<int> workers = 0;
  };

  void work(int place, Stays stays);

  // Workers only read this cache line, unless a task fails.
  alignas(kAlignment) std::atomic<Notice> notice_;
  const FunctionRef<void(int64_t)>* task_ = nullptr;
  int share_count_ = 0;
  std::atomic<bool> failed_ = false;
  femode_t float_mode_{};
  Watch* watch_ = nullptr;
  const BudgetPtr* budget_ = nullptr;
  std::exception_ptr error_;

  std::array<Share, kMaxThreads> shares_;
};

}  // namespace axil
