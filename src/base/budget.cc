#include "base/budget.h"

#include <new>

#include "base/error.h"
#include "base/machine.h"
#include "base/memory_meter.h"
#include "base/spare_blocks.h"

namespace axil {

constinit const BudgetPtr BudgetScope::kNone;

namespace {

constinit thread_local const BudgetPtr* innermost_budget = &BudgetScope::kNone;
constinit thread_local int scopes_with_a_budget = 0;

void take_from_both(Budget* budget, size_t bytes) {
  if (budget != nullptr) budget->take(bytes);
  try {
    Budget::of_process().take(bytes);
  } catch (...) {
    if (budget != nullptr) budget->give_back(bytes);
    throw;
  }
}

void give_back_to_both(Budget* budget, size_t bytes) noexcept {
  if (budget != nullptr) budget->give_back(bytes);
  Budget::of_process().give_back(bytes);
}

}  // namespace

void Budget::check_room(size_t bytes, size_t used) const {
  if (bytes <= limit_ - used) return;
  throw MemoryLimitError(str("{} bytes of memory are needed{}, over the limit of {}", bytes,
                             used > 0 ? str(" beside the {} in use", used) : "", limit_));
}

void Budget::take(size_t bytes) {
  size_t used = used_.load(std::memory_order_relaxed);
  do {
    check_room(bytes, used);
  } while (!used_.compare_exchange_weak(used, used + bytes, std::memory_order_relaxed));
  if (this == BudgetScope::current().get()) MemoryMeter::record(used + bytes);
}

Budget& Budget::of_process() {
  static Budget process(available_memory());
  return process;
}

BudgetScope::BudgetScope(const BudgetPtr& budget) : outer_(std::exchange(innermost_budget, &budget)) {
  if (budget) ++scopes_with_a_budget;
}

BudgetScope::~BudgetScope() {
  const BudgetPtr& budget = *std::exchange(innermost_budget, outer_);
  if (budget && --scopes_with_a_budget == 0) end_loans_for_run();
}

const BudgetPtr& BudgetScope::current() { return *innermost_budget; }

Reservation::Reservation(size_t bytes) : budget_(*innermost_budget), bytes_(bytes) {
  take_from_both(budget_.get(), bytes);
}

Reservation::~Reservation() {
  if (bytes_ > 0) give_back_to_both(budget_.get(), bytes_);
}

void spend(size_t bytes) {
  if (*innermost_budget) (*innermost_budget)->take(bytes);
}

void* detail::allocate_counted(size_t bytes) {
  take_from_both(innermost_budget->get(), bytes);
  void* memory = ::operator new(bytes, std::nothrow);
  if (memory != nullptr) return memory;
  give_back_to_both(innermost_budget->get(), bytes);
  throw std::bad_alloc();
}

void detail::free_counted(void* memory, size_t bytes) noexcept {
  ::operator delete(memory);
  give_back_to_both(innermost_budget->get(), bytes);
}

}  // namespace axil
