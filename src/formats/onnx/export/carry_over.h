#pragma once

#include "formats/onnx/export/draft.h"
#include "ops/control/deferred.h"

namespace axil::onnx {

/// Writes a node that could not be translated ahead of time as its ONNX file had it, brought up to the opset
/// that is being written. `inputs` end with the values that its subgraphs capture.
void carry_over(Block& block, const ops::Deferred& node, const Names& inputs, const Names& outputs,
                const ir::Types& types);

}  // namespace axil::onnx
