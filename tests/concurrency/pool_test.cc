#include "base/pool.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <barrier>
#include <stop_token>
#include <thread>

#include "base/job.h"
#include "base/machine.h"
#include "base/parallel.h"

namespace axil {
namespace {

using testing::Each;
using testing::ElementsAre;

/// A caller that wants this many threads wants all that the pool has.
int whole_pool() { return std::clamp(available_threads(), 6, kMaxThreads); }

/// A caller whose job stays open for as long as this lives.
class BusyCaller {
 public:
  /// Returns once so many threads are in its tasks at once. The test hangs if the pool never gives them.
  void await_threads(int count) const {
    while (inside_ < count) std::this_thread::yield();
  }

 private:
  struct Stopped {};

  void call(const std::stop_token& stop) {
    const auto task = [&](int64_t /*i*/) {
      if (stop.stop_requested()) throw Stopped();
      ++inside_;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      --inside_;
    };
    EXPECT_THROW(parallel_for(int64_t{1} << 40, whole_pool(), task), Stopped);
  }

  std::atomic<int> inside_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { call(stop); }};
};

TEST(ShareCores, IsEvenAndWithinWhatEachWants) {
  EXPECT_THAT(share_cores(16, std::vector{16}), ElementsAre(16));
  EXPECT_THAT(share_cores(16, std::vector{16, 16, 16}), ElementsAre(6, 5, 5));
  EXPECT_THAT(share_cores(16, std::vector{2, 16, 16}), ElementsAre(2, 7, 7));
  EXPECT_THAT(share_cores(16, std::vector{4, 4}), ElementsAre(4, 4));
  EXPECT_THAT(share_cores(2, std::vector{8, 8}), ElementsAre(4, 4));
  EXPECT_THAT(share_cores(4, std::vector(4, 4)), Each(1));
  EXPECT_THAT(share_cores(4, std::vector(9, 4)), Each(1));
}

TEST(Pool, WorkersMoveBetweenOpenJobsAsCallersComeAndGo) {
  const BusyCaller first;
  first.await_threads(whole_pool());
  {
    const BusyCaller second;
    second.await_threads(whole_pool() / 2);
    first.await_threads(whole_pool() / 2);
    const BusyCaller third;
    third.await_threads(whole_pool() / 3);
  }
  first.await_threads(whole_pool());
}

TEST(Pool, NoWorkerRunsWhileThereIsACallerForEachCore) {
  std::barrier all(whole_pool());
  std::atomic<int> by_workers = 0;
  const auto call = [&] {
    const CallerScope caller(whole_pool());
    parallel_for(2, 2, [](int64_t /*i*/) {});
    all.arrive_and_wait();
    EXPECT_EQ(threads_worth(1e6, whole_pool()), 1);
    const std::thread::id own = std::this_thread::get_id();
    parallel_for(50, whole_pool(), [&](int64_t /*i*/) {
      by_workers += std::this_thread::get_id() != own ? 1 : 0;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    });
    all.arrive_and_wait();
  };
  std::vector<std::jthread> callers(whole_pool());
  for (std::jthread& caller : callers) caller = std::jthread(call);
  callers.clear();
  EXPECT_EQ(by_workers, 0);
}

}  // namespace
}  // namespace axil
