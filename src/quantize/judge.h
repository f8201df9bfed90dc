// How near a narrowed model's outputs are to the original's.
#pragma once

#include "quantize/running.h"

namespace axil::quantizer {

/// A sample, and what the original gives for it.
struct Trial {
  Sample inputs;
  std::vector<Datum> expected;
};

struct Fidelity {
  /// For the worst output, the mean over the trials. For outputs that are not floats, which count only if the
  /// model has no others, it is the share of equal elements.
  double cosine = 1;
  std::optional<double> top1_agreement;
};

struct Judge {
  std::vector<size_t> outputs;    ///< The positions of those that count.
  std::optional<size_t> classes;  ///< The position of the one that holds class scores.

  Fidelity measure(const Runner& runner, std::span<const Trial> trials) const;
};

}  // namespace axil::quantizer
