#pragma once

#include "axil/batcher.h"
#include "axil/graph.h"

namespace axil::cli {

/// `rows` holds inputs as Columns::runs does. Each run gets the result that it has alone with the `shared`
/// inputs, and those are joined along their batch axis, or a new first one.
Outputs run_rows(const Batcher& batcher, const Inputs& rows, const Inputs& shared);

/// Throws if the tables disagree on it.
int64_t run_count(const Inputs& rows);
Inputs inputs_of_run(const Inputs& rows, const Inputs& shared, int64_t run);
/// All the rows in a single run. Nothing unless each input that they fill has a free batch size.
std::optional<Inputs> as_one_batch(const Graph& graph, const Inputs& rows, const Inputs& shared);

}  // namespace axil::cli
