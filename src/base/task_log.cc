#include "base/task_log.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "base/watch.h"

namespace axil {
namespace {

thread_local TaskLog* innermost_log = nullptr;

}  // namespace

TaskLog::TaskLog(size_t evicted_bytes) : outer_(innermost_log), ballast_(evicted_bytes, 1) {
  innermost_log = this;
}

TaskLog::~TaskLog() { innermost_log = outer_; }

TaskLog* TaskLog::current() { return innermost_log; }

void TaskLog::run(int64_t count, int threads, FunctionRef<void(int64_t)> task) {
  Stretch stretch{elapsed(), static_cast<int>(std::min<int64_t>(threads, count))};
  stretch.task_seconds.reserve(count);
  for (int share = 0; share < stretch.threads; ++share) {
    evict();
    for (int64_t i = count * share / stretch.threads; i < count * (share + 1) / stretch.threads; ++i) {
      checkpoint();
      start_ = Clock::now();
      task(i);
      stretch.task_seconds.push_back(elapsed());
    }
  }
  stretches_.push_back(std::move(stretch));
  start_ = Clock::now();
}

void TaskLog::end_step(FunctionRef<std::string()> name) {
  stretches_.push_back({elapsed()});
  steps_.push_back({name(), std::exchange(stretches_, {})});
  start_ = Clock::now();
}

void TaskLog::evict() const {
  const volatile char* const bytes = ballast_.data();
  for (size_t i = 0; i < ballast_.size(); i += kAlignment) static_cast<void>(bytes[i]);
}

}  // namespace axil
