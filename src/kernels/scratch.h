#pragma once

#include <array>
#include <cstdint>

#include "base/budget.h"
#include "base/checked.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/spare_blocks.h"
#include "base/watch.h"

namespace axil::kernels {

/// Kernels that call each other must use different ones.
enum class Scratch : uint8_t {
  Task,      ///< For the length of one task.
  Pointers,  ///< The same, for tables of addresses.
  Handover,  ///< For what one kernel hands to the next.
  Shared,    ///< Set up by the thread that hands out the tasks, for all of them.
  Panel,     ///< For 16-bit weights that have been widened.
  Pairs,     ///< For the scaled operands of a product in pairs.
};

/// Memory that this thread keeps between calls, so that a warm run allocates none. What is large it only
/// borrows, so that one huge run does not leave it behind.
template <class T>
T* scratch(Scratch use, int64_t count) {
  check(!is_in_callback(), "a model cannot be run by a callback or a signal handler that interrupts another");
  thread_local std::array<Buffer, 6> buffers;
  Buffer& kept = buffers[static_cast<size_t>(use)];
  constexpr int64_t kMostKeptBytes = 4 << 20;
  if (count > kMostKeptBytes / int64_t{sizeof(T)} && BudgetScope::current())
    return reinterpret_cast<T*>(borrow_for_run(&kept, checked_mul(count, sizeof(T))));
  return kept.reserve<T>(static_cast<size_t>(count));
}

}  // namespace axil::kernels
