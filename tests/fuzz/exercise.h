#pragma once

#include <cstdint>

#include "axil/graph.h"

namespace axil::fuzz {

/// Runs `work`, for which a refusal is as good as success. Any other exception is a finding.
template <class Work>
void refusable(const Work& work) {
  try {
    work();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

/// Does what users do with a graph: asks about it, compiles it, runs it on small inputs, and now and then
/// converts or draws it. `seed` makes the choices.
void exercise(const Graph& graph, uint64_t seed);

}  // namespace axil::fuzz
