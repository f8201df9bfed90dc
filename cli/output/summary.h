// What `axil info` prints.
#pragma once

#include <optional>

#include "axil/graph.h"

namespace axil::cli {

/// Together with a title of one line, it fits a screen of 40 lines and 120 columns, unless `all` is set.
void print_summary(const Graph& graph, std::optional<size_t> peak_memory, bool all);

}  // namespace axil::cli
