// How threads share the time loop of a recurrent layer.
#pragma once

#include <cstdint>

namespace axil::cpu {

/// The hidden units are cut at multiples of this, which is whole panels and cache lines on every CPU.
inline constexpr int64_t kUnitGranule = 64;

struct RecurrentSizes {
  int64_t steps;
  int64_t directions;
  int64_t sequences;
  int64_t gates;
  int64_t hidden;
  int64_t element_size;
};

/// Directions and sequences do not depend on each other, so threads that share only those never meet. Threads
/// that share the hidden units meet at every step, but each has only its own part of the weights to keep in
/// its cache.
struct RecurrentSplit {
  int threads = 1;
  int64_t directions_at_once = 1;
  int64_t sequence_shares = 1;
  int64_t unit_shares = 1;

  static RecurrentSplit quickest(const RecurrentSizes& sizes, int threads);

  int64_t tasks() const { return directions_at_once * sequence_shares * unit_shares; }
};

}  // namespace axil::cpu
