// Counting memory before it is allocated. A system that overcommits would grant it, and later kill the host.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace axil {

/// The bytes that some piece of work may hold at once, on all of its threads.
class Budget {
 public:
  explicit Budget(size_t limit) : limit_(limit) {}

  /// Throws an Error, and takes nothing, if that would pass the limit.
  void take(size_t bytes);
  /// The same, but it takes nothing in any case.
  void check_room(size_t bytes) const { check_room(bytes, used_.load(std::memory_order_relaxed)); }
  void give_back(size_t bytes) noexcept { used_.fetch_sub(bytes, std::memory_order_relaxed); }

  /// For all that Axil holds in this process. Its limit is the machine's memory, or the cgroup's.
  static Budget& of_process();

 private:
  void check_room(size_t bytes, size_t used) const;

  size_t limit_;
  std::atomic<size_t> used_ = 0;
};

using BudgetPtr = std::shared_ptr<Budget>;

/// While it lives, what this thread allocates also counts against `budget`, in place of any earlier one.
class BudgetScope {
 public:
  /// `budget` may be null, and must outlive the scope.
  explicit BudgetScope(const BudgetPtr& budget);
  BudgetScope(const BudgetScope&) = delete;
  BudgetScope& operator=(const BudgetScope&) = delete;
  ~BudgetScope();

  /// Null outside any scope.
  static const BudgetPtr& current();
  static constinit const BudgetPtr kNone;

 private:
  const BudgetPtr* outer_;
};

/// Bytes that count against the process's budget and the current one for as long as this lives.
class Reservation {
 public:
  explicit Reservation(size_t bytes);
  Reservation(Reservation&& other) noexcept
      : budget_(std::move(other.budget_)), bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(Reservation&&) = delete;
  ~Reservation();

 private:
  BudgetPtr budget_;
  size_t bytes_;
};

/// Counts bytes against the current budget for good. This is for memory whose release cannot be seen: that
/// of the text in strings, and of the lists that hold tensors.
void spend(size_t bytes);

namespace detail {
void* allocate_counted(size_t bytes);
void free_counted(void* memory, size_t bytes) noexcept;
}  // namespace detail

template <class T>
struct CountingAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  CountingAllocator() = default;
  template <class U>
  CountingAllocator(const CountingAllocator<U>& /*other*/) {}  // NOLINT(google-explicit-constructor)

  T* allocate(size_t count) { return static_cast<T*>(detail::allocate_counted(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) noexcept {
    detail::free_counted(static_cast<void*>(memory), count * sizeof(T));
  }
  bool operator==(const CountingAllocator&) const = default;
};

/// For a kernel's working copies, which grow with its tensors. It must be freed in the scope that made it.
template <class T>
using Elements = std::vector<T, CountingAllocator<T>>;

}  // namespace axil
