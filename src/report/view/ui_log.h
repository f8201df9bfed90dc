#pragma once

#include "axil/ui_log.h"
#include "report/view/view.h"

namespace axil::report {

ir::Outline outline_of(const UiLog& log);

/// Adds the log's scalars and histograms. If the curves have more than `most_points` in all, the longest are
/// thinned, so that the page can still be opened.
void add_events(const UiLog& log, View& view, size_t most_points = 2'000'000);

}  // namespace axil::report
