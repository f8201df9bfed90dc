#pragma once

#include "report/explanation.h"
#include "report/view/view.h"

namespace axil::report {

/// Simplifies each node's FLOPs and the shapes of its results with what is known where it runs. The model's
/// inputs stay as the file declares them.
void simplify_formulas(Drawing& drawing, const Explanation& explanation);

}  // namespace axil::report
