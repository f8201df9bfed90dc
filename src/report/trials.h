// A search for inputs that reach every branch. As in a coverage-guided fuzzer, inputs that take a new way are
// kept and changed further.
#pragma once

#include "runtime/program.h"

namespace axil::report {

/// The side of a comparison that is taken to be right.
struct Reference {
  const ir::Graph& graph;
  const std::vector<Value>& inputs;
  runtime::Options options;
};

struct Trial {
  std::vector<Datum> inputs;
  std::vector<Datum> expected;  ///< The reference's outputs.
  std::string description;
};

struct Trials {
  std::vector<Trial>
      trials;  ///< At least one. An output is void in one only if none was found where it is not.
  std::vector<std::string> never_ran;
};

/// Makes up the inputs that are not `given`, with the `fixed` sizes. `other`, unless null, is a graph with
/// the same inputs whose branches are sought too. Throws if the reference runs on none that is tried.
Trials find_trials(const Reference& reference, const ir::Graph* other, const Inputs& given,
                   const Bindings& fixed);

}  // namespace axil::report
