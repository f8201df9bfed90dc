#pragma once

#include "simplify/rewriter.h"

namespace axil::simplify {

/// The rules of widen_half_precision(). They apply to every run, and never to a graph that is exported.
Rules half_precision_rules();

}  // namespace axil::simplify
