// What the layers tell of a network's inputs, whose shapes the file does not keep.
#pragma once

#include "formats/nd4j/dl4j/network.h"

namespace axil::nd4j::dl4j {

struct InputGuess {
  Layout layout;
  Dims shape;
};

/// The first layer that is particular about its own input tells the axes. Sizes are mostly left unnamed, for
/// the layers' requirements to fix.
InputGuess guess_input(const Network& network, size_t index);

}  // namespace axil::nd4j::dl4j
