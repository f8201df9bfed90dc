#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/source.h"

namespace axil::nd4j::dl4j {

/// Parses JSON and keeps the order of its keys, on which the order of a graph's weights depends.
nlohmann::ordered_json parse_in_order(const Source& source);

}  // namespace axil::nd4j::dl4j
