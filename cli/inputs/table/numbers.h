// Numbers as spreadsheets write them.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "inputs/table/csv.h"

namespace axil::cli {

/// Exact for every 64-bit integer too.
using Number = long double;

/// `decimal_mark` is a point or a comma, and the other may group thousands. TRUE and FALSE are 1 and 0, and a
/// missing value, such as an empty cell or NA, is NaN.
std::optional<Number> parse_number(std::string_view cell, char decimal_mark);

/// The one with which all the cells of those columns are numbers. Throws if there is none, or if that leaves
/// doubt, as 1,234 may.
char find_decimal_mark(const Sheet& sheet, std::span<const size_t> columns);

}  // namespace axil::cli
