#pragma once

#include "axil/batcher.h"

namespace axil::cli {

/// `rows` holds inputs as Columns::runs does. Each run gets the result that it has alone with the `shared`
/// inputs, and those are joined along their batch axis, or a new first one.
Outputs run_rows(const Batcher& batcher, const Inputs& rows, const Inputs& shared);

/// The input for a single run: all the rows if its batch size is free, and otherwise the first run's.
Tensor as_one_run(const Value& input, const Tensor& runs);

}  // namespace axil::cli
