#pragma once

#include "cpu/lowering.h"

namespace axil::cpu {

/// Whether all of a dense float32 tensor's elements are numbers of a 16-bit type.
bool is_exact_in(const Tensor& weights, DType half);
/// The 16-bit type that holds all of a float32 constant, or else float32. It reads the constant.
DType measured_exact_type(const ir::Constant& constant);

/// Finds the float32 weights that are exact in float16 or bfloat16, as those of models trained so are.
void note_half_weights(ir::Graph& graph);

/// The type to keep float32 weights in: one of those two if they are large and exact in it, and else float32.
DType narrowest_exact_type(const Rewriter& r, ir::Value weights);

}  // namespace axil::cpu
