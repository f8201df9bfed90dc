// The protocol's names for element types, such as FP32.
#pragma once

#include <optional>
#include <string_view>

#include "axil/dtype.h"

namespace axil::cli::serve {

/// Nothing for a type that the protocol lacks, such as int4.
std::optional<std::string_view> datatype_of(DType dtype);
/// Throws an Error that lists the names.
DType parse_datatype(std::string_view name);

}  // namespace axil::cli::serve
