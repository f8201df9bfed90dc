// Layers that early releases of DL4J computed in another way than M2.1 does. No file states its release, so
// this goes by the settings that each release added.
#pragma once

#include "formats/nd4j/dl4j/layer.h"

namespace axil::nd4j::dl4j {

/// Refuses a layer whose results depend on a release or a backend that the file does not tell.
void refuse_if_ambiguous(const Dl4jLayer& layer);

/// Release 1.0.0-M1 turned the weights of a 1-D convolution around.
Order order_of_1d_weights(const Dl4jLayer& layer);

}  // namespace axil::nd4j::dl4j
