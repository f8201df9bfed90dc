// The graph as Axil runs it, and where the time goes.
#pragma once

#include "axil/timing.h"
#include "report/view/written.h"

namespace axil::report {

/// Draws an optimised graph, whose origins are nodes of `written`. Each step of `profile`, which may be
/// empty, is timed in both drawings: the written nodes that were fused into it share its time by their FLOPs
/// at `sizes`.
Drawing draw_run(const ir::Graph& graph, Written& written, const timing::Profile& profile,
                 const Bindings& sizes);

}  // namespace axil::report
