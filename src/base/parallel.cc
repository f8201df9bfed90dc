#include "base/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstring>
#include <exception>
#include <thread>
#include <utility>

#include "base/budget.h"
#include "base/memory.h"
#include "base/watch.h"

namespace axil {
namespace {

constexpr int kMaxThreads = 256;

// Long enough to bridge the single-threaded steps of a run, short enough that an idle process is idle.
constexpr std::chrono::microseconds kSpinTime{1000};

/// Spins until `done()` or until kSpinTime has passed, and says which.
template <class Predicate>
bool spin_until(Predicate done) {
  constexpr int kSpinsPerLook = 256;
  std::chrono::steady_clock::time_point deadline;
  for (int spins = 1; !done(); ++spins) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    if (spins % kSpinsPerLook != 0) continue;
    const auto now = std::chrono::steady_clock::now();
    if (spins == kSpinsPerLook) deadline = now + kSpinTime;
    if (now > deadline) return false;
    std::this_thread::yield();  // in case the awaited thread needs this core
  }
  return true;
}

/// A thread's rounding and its treatment of subnormal numbers, which a host program may change at any time.
/// Workers take the caller's, or a result would depend on who computed it.
struct FloatMode {
  femode_t bits;

  static FloatMode current() {
    FloatMode mode{};
    fegetmode(&mode.bits);
    return mode;
  }
  void adopt() const {
    const FloatMode own = current();
    if (std::memcmp(&own.bits, &bits, sizeof bits) != 0) fesetmode(&bits);
  }
};

/// A job is open while its caller still hands out tasks. Workers may join only then, and the caller waits
/// only for those that did, so a worker that is asleep or descheduled delays nobody.
class Pool {
 public:
  static Pool& instance() {
    // Never destroyed, as its threads may outlive main(). A forked child has none of them, and starts anew.
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { new (&instance()) Pool; });
      return new Pool;
    }();
    return *pool;
  }

  /// False if the pool is taken.
  bool try_run(int64_t count, int threads, FunctionRef<void(int64_t)> task) {
    if (taken_.exchange(true, std::memory_order_acquire)) return false;
    hire(threads - 1);
    task_ = &task;
    threads_ = threads;
    mode_ = FloatMode::current();
    watch_ = current_watch();
    budget_ = &BudgetScope::current();
    for (int i = 0; i < threads; ++i) {
      shares_[i].next.store(count * i / threads, std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / threads;
    }
    gate_.store(kOpen, std::memory_order_release);
    for (int i = 1; i < threads; ++i) {
      ++calls_[i].count;
      if (calls_[i].asleep) calls_[i].count.notify_one();
    }

    work(0);
    gate_.fetch_sub(kOpen, std::memory_order_acq_rel);
    while (!spin_until([&] { return gate_.load(std::memory_order_acquire) == 0; })) poll_watches();

    const std::exception_ptr error = std::exchange(error_, nullptr);
    failed_.store(false, std::memory_order_relaxed);
    taken_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  static constexpr uint32_t kOpen = 1U << 31;  // the gate's other bits count the workers inside

  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };
  struct alignas(kAlignment) Call {
    std::atomic<uint32_t> count = 0;
    std::atomic<bool> asleep = false;
  };

  void hire(int workers) {
    if (workers_ >= workers) return;
    // Signals are the host program's business, and a new thread inherits this mask.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (; workers_ < workers; ++workers_) std::thread(&Pool::serve, this, workers_ + 1).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the others take its share
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  [[noreturn]] void serve(int self) {
    Call& call = calls_[self];
    for (uint32_t seen = 0;;) {
      if (!spin_until([&] { return call.count != seen; })) {
        call.asleep = true;
        call.count.wait(seen);
        call.asleep = false;
      }
      seen = call.count;
      if (!enter()) continue;
      if (self < threads_) {
        mode_.adopt();
        current_watch() = watch_;
        const BudgetScope scope(*budget_);
        work(self);
      }
      gate_.fetch_sub(1, std::memory_order_release);
    }
  }

  bool enter() {
    uint32_t gate = gate_.load(std::memory_order_relaxed);
    while ((gate & kOpen) != 0) {
      if (gate_.compare_exchange_weak(gate, gate + 1, std::memory_order_acquire)) return true;
    }
    return false;
  }

  void work(int self) {
    try {
      for (int i = 0; i < threads_; ++i) {
        Share& share = shares_[(self + i) % threads_];
        while (share.next.load(std::memory_order_relaxed) < share.end) {
          const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
          if (failed_.load(std::memory_order_relaxed)) return;
          checkpoint();
          if (index < share.end) (*task_)(index);
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  alignas(kAlignment) std::atomic<uint32_t> gate_ = 0;
  const FunctionRef<void(int64_t)>* task_ = nullptr;
  int threads_ = 0;
  FloatMode mode_{};
  Watch* watch_ = nullptr;
  const BudgetPtr* budget_ = nullptr;
  alignas(kAlignment) std::atomic<bool> taken_ = false;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  int workers_ = 0;
  std::array<Share, kMaxThreads> shares_;
  std::array<Call, kMaxThreads> calls_;
};

}  // namespace

void parallel_for(int64_t count, int threads, FunctionRef<void(int64_t)> task) {
  threads = static_cast<int>(std::min<int64_t>({threads, count, kMaxThreads}));
  if (threads > 1 && Pool::instance().try_run(count, threads, task)) return;
  for (int64_t i = 0; i < count; ++i) {
    checkpoint();
    task(i);
  }
}

int threads_worth(double cycles, int threads) {
  // A hand-over and the cache lines that follow it cost a few thousand cycles.
  constexpr double kLeastCyclesPerThread = 12000;
  return static_cast<int>(std::clamp(cycles / kLeastCyclesPerThread, 1.0, static_cast<double>(threads)));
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
