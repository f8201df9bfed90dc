// Loops that several threads share.
#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace axil {

/// Calls `task(i)` for each i in [0, count) on up to `threads` threads, the caller among them, and returns
/// when all are done. The first exception is rethrown, and the tasks not yet begun are dropped. There is a
/// checkpoint before each task, and the workers share the caller's watch and budget.
///
/// Each thread starts on its own run of neighbouring indices, so data tends to stay with one core from call
/// to call, and then helps the others. Callers share the workers (see pool.h). A nested call runs alone.
void parallel_for(int64_t count, int threads, FunctionRef<void(int64_t)> task);

/// Splits [0, count) into ranges for `task(begin, end)`. `cost` is the rough time of one item in CPU cycles:
/// work too small to pay for a hand-over stays on the caller.
void parallel_ranges(int64_t count, int64_t cost, int threads, FunctionRef<void(int64_t, int64_t)> task);

/// How many of `threads` are worth using for work that takes one core about `cycles`.
int threads_worth(double cycles, int threads);

}  // namespace axil
