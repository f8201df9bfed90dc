// How far two results lie apart.
#pragma once

#include <string>
#include <vector>

#include "axil/verify.h"

namespace axil::report {

/// Types and shapes must be equal, and so must all elements but finite floats and (quantised) bytes, which
/// may differ by `tolerance` times the largest one. Where all are below 0.01, that stands for the largest, as
/// they may be mere rounding.
Comparison compare(std::string name, const Datum& got, const Datum& expected, double tolerance);

/// Null if all agree.
const Comparison* first_mismatch(const std::vector<Comparison>& comparisons);

/// Whether it holds floats of which none is finite. Two of those are equal whatever was computed.
bool is_void(const Datum& datum);

}  // namespace axil::report
