// How a mask goes through a network. A mask is bools that are false at padding: [N, T] for a series, and a
// vector for the rows that a preprocessor makes of one.
#pragma once

#include "formats/nd4j/dl4j/layer.h"

namespace axil::nd4j::dl4j {

/// The mask in a shape that broadcasts against x. `time` is the axis of the steps, if x is a series.
Expr spread_over(const Expr& x, const Expr& mask, int time = 2);
/// With zeros at the padding. The mask may be left out.
Expr without_padding(const Expr& x, const Expr& mask, int time = 2);
/// The last step of each sequence that is not padding. The mask may be left out.
Expr last_live_step(const Expr& x, const Expr& mask, int time);

/// A layer's result, with zeros at the padding if DL4J puts them there.
Expr masked_result(const Dl4jLayer& layer, const Expr& result);
/// The mask that goes on with a layer's result, if any does.
Expr mask_after(const Dl4jLayer& layer, const Expr& result);

}  // namespace axil::nd4j::dl4j
