// Results for other programs. docs/cli.md describes them.
#pragma once

#include <string>
#include <vector>

#include "axil/arrays.h"
#include "axil/graph.h"

namespace axil::cli {

std::string info_json(const Graph& graph, std::optional<size_t> peak_memory, bool all);
/// Chrome's trace format, which Perfetto opens too.
std::string trace_json(const std::vector<StepTiming>& steps);

/// What became of one of many files, each on one line.
std::string outputs_json(const std::string& file, const std::vector<NamedArray>& outputs);
std::string classes_json(const std::string& file, const std::vector<NamedArray>& outputs, int64_t count,
                         const std::vector<std::string>& labels);
std::string error_json(const std::string& file, const std::string& message);

}  // namespace axil::cli
