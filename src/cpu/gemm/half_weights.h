#pragma once

#include "cpu/lowering.h"

namespace axil::cpu {

/// Finds the float32 weights that are exact in float16 or bfloat16, as those of models trained so are.
void note_half_weights(ir::Graph& graph);

/// The type to keep float32 weights in: one of those two if they are large and exact in it, and else float32.
DType narrowest_exact_type(const Rewriter& r, ir::Value weights);

}  // namespace axil::cpu
