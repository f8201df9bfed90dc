// Many short rounds of work, each of which needs all of the one before.
#pragma once

#include <cstdint>

#include "base/function_ref.h"

namespace axil {

/// Calls `task(round, part)` for each part of each round, with a thread for each part if the pool has them.
/// A round begins when the last has ended. That is what a parallel_for for each round does, but here threads
/// pass a third as many cache lines between rounds.
void parallel_rounds(int64_t rounds, int parts, FunctionRef<void(int64_t, int)> task);

}  // namespace axil
