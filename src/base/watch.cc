#include "base/watch.h"

#include <atomic>
#include <cmath>
#include <ctime>
#include <exception>
#include <thread>
#include <utility>

#include "axil/interrupt.h"
#include "base/budget.h"
#include "base/error.h"

namespace axil {
namespace {

constexpr double kSecondsBetweenQuestions = 0.05;

thread_local Watch* innermost = nullptr;
thread_local bool inside_callback = false;

/// It is no Error, so that nothing on the way takes it for a fault of the model and carries on.
struct Stop : std::exception {
  explicit Stop(const Watch* by) : watch(by) {}
  const Watch* watch;
};

/// Right to a few milliseconds, and several times cheaper than the steady clock.
double coarse_seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

class Watch {
 public:
  explicit Watch(const Interrupt& interrupt)
      : interrupt_(interrupt),
        outer_(std::exchange(innermost, this)),
        deadline_(interrupt.timeout ? coarse_seconds() + interrupt.timeout->count() : INFINITY) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { innermost = outer_; }

  /// This one or one around it, if it wants the work to stop.
  const Watch* alarmed() noexcept {
    const double now = coarse_seconds();
    for (Watch* watch = this; watch != nullptr; watch = watch->outer_) {
      watch->ask_if_due(now);
      if (now >= watch->deadline_ || watch->cancelled_.load(std::memory_order_relaxed)) return watch;
    }
    return nullptr;
  }

  /// What the callback threw, such as a Ctrl-C, must not be lost even if the work has ended in another way.
  void pass_on_exception() const {
    if (thrown_) std::rethrow_exception(thrown_);
  }

  [[noreturn]] void report() const {
    if (cancelled_) throw Cancelled("the work was cancelled");
    throw Cancelled(str("the work was stopped at its time limit of {:g} s", interrupt_.timeout->count()));
  }

 private:
  void ask_if_due(double now) noexcept {
    if (std::this_thread::get_id() != owner_ || now < next_question_ || !interrupt_.cancelled) return;

    const BudgetScope not_of_this_work(BudgetScope::kNone);
    Watch* const watching = std::exchange(innermost, nullptr);
    const bool was_inside = std::exchange(inside_callback, true);
    try {
      cancelled_ = interrupt_.cancelled();
    } catch (...) {
      thrown_ = std::current_exception();
      cancelled_ = true;
    }
    inside_callback = was_inside;
    innermost = watching;
    next_question_ = cancelled_ ? INFINITY : now + kSecondsBetweenQuestions;
  }

  const Interrupt& interrupt_;
  Watch* outer_;
  double deadline_;
  std::atomic<bool> cancelled_ = false;
  std::thread::id owner_ = std::this_thread::get_id();  // the one thread that touches what follows
  double next_question_ = 0;
  std::exception_ptr thrown_;
};

void checkpoint() {
  if (innermost == nullptr) return;
  if (const Watch* watch = innermost->alarmed()) throw Stop(watch);
}

void watched(const Interrupt& interrupt, FunctionRef<void()> work) try {
  if (!interrupt.timeout && !interrupt.cancelled) return work();
  if (interrupt.timeout && !(interrupt.timeout->count() >= 0))
    throw InputError(str("a timeout cannot be {} seconds", interrupt.timeout->count()));
  Watch watch(interrupt);
  try {
    checkpoint();
    work();
  } catch (const Stop& stop) {
    watch.pass_on_exception();
    if (stop.watch != &watch) throw;
    watch.report();
  } catch (const Error&) {
    watch.pass_on_exception();
    throw;
  }
  watch.pass_on_exception();
} catch (const std::bad_alloc&) {
  // Only here does it become an Error. Further in, it would be taken for a fault of one node, and worked
  // around.
  throw MemoryLimitError("out of memory");
}

bool is_in_callback() { return inside_callback; }

Watch*& current_watch() { return innermost; }

void poll_watches() noexcept {
  if (innermost != nullptr) innermost->alarmed();
}

}  // namespace axil
