#include "cpu/gemm/recurrent_split.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/target.h"

namespace axil::cpu {
namespace {

/// For one time step of all directions.
double cycles_per_step(const RecurrentSizes& sizes, const RecurrentSplit& split) {
  const int64_t rows = divide_up(sizes.sequences, split.sequence_shares);
  const int64_t granules = divide_up(divide_up(sizes.hidden, kUnitGranule), split.unit_shares);
  const int64_t units = std::min(granules * kUnitGranule, sizes.hidden);
  const int64_t weights = units * sizes.gates * sizes.hidden;
  // Reading the weights takes as long as multiplying them by so many more rows.
  const int64_t rows_for_reading = weights * sizes.element_size <= kernels::cache_size() * 3 / 4 ? 1 : 3;
  constexpr int64_t kMultiplyAddsPerCell = 128;
  double cycles = kernels::cycles_for(static_cast<double>(rows + rows_for_reading) *
                                      static_cast<double>(weights + units * kMultiplyAddsPerCell));
  if (split.unit_shares > 1) {
    // Each thread learns that the others have ended the step, and fetches the new state from them.
    constexpr int64_t kCyclesPerMeeting = 2000;
    constexpr int64_t kCyclesPerThread = 200;
    cycles +=
        static_cast<double>(kCyclesPerMeeting + kCyclesPerThread * split.threads + 2 * rows * sizes.hidden);
  }
  const int64_t rounds =
      sizes.directions / split.directions_at_once * divide_up(split.tasks(), split.threads);
  return static_cast<double>(rounds) * cycles;
}

}  // namespace

RecurrentSplit RecurrentSplit::quickest(const RecurrentSizes& sizes, int threads) {
  RecurrentSplit best{.directions_at_once = sizes.directions};
  if (threads == 1 || sizes.sequences == 0) return best;
  threads = threads_worth(static_cast<double>(sizes.steps) * cycles_per_step(sizes, best), threads);
  best.threads = threads;
  best.sequence_shares = std::min(divide_up(threads, sizes.directions), sizes.sequences);

  double least = cycles_per_step(sizes, best);
  const int64_t granules = divide_up(sizes.hidden, kUnitGranule);
  for (int64_t at_once = 1; at_once <= sizes.directions; ++at_once) {
    for (int64_t unit_shares = 2; unit_shares <= std::min(granules, threads / at_once); ++unit_shares) {
      RecurrentSplit split{.directions_at_once = at_once,
                           .sequence_shares = std::min(threads / at_once / unit_shares, sizes.sequences),
                           .unit_shares = unit_shares};
      split.threads = static_cast<int>(split.tasks());
      if (const double cycles = cycles_per_step(sizes, split); cycles < least) {
        best = split;
        least = cycles;
      }
    }
  }
  return best;
}

}  // namespace axil::cpu
