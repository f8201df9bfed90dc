// What the operators tell of their inputs' ranks, before anything is translated.
#pragma once

#include <map>

#include "formats/mxnet/translation.h"

namespace axil::mxnet {

using Ranks = std::map<std::string, int>;

/// A likely rank for each variable of `least`: the one that the graph fixes, or else the lowest from there up
/// that its operators allow. Inputs that meet, as in a concat, rise together. `known` has the ranks of
/// others.
Ranks likely_ranks(const Symbol& symbol, const Ranks& known, const Ranks& least);

}  // namespace axil::mxnet
