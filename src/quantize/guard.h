// Leaving the most harmful layers in float until the result is near enough to the original.
#pragma once

#include "quantize/judge.h"
#include "quantize/plan.h"

namespace axil::quantizer {

ModelProto with_changes(const ModelProto& model, std::span<const Change> changes);

struct Guard {
  Judge judge;
  std::vector<Trial> probes;    ///< A few of the calibration samples, on which layers are ranked.
  std::vector<Trial> held_out;  ///< These alone decide whether the bound holds.
  double min_cosine;

  /// Moves changes to the plan's float layers until the bound holds. Throws if it never does.
  Fidelity enforce(const ModelProto& model, Plan& plan, const Job& job) const;
};

}  // namespace axil::quantizer
