// The float32 functions of rare_math-inl.h, as loops. Callers reach them through activate() and
// binary_loop().
#pragma once

#include "kernels/elementwise/loops.h"

namespace axil::kernels {

// Null for the others.
UnaryLoop rare_function(Activation::Kind kind);
BinaryLoop rare_arithmetic(Arithmetic op);

}  // namespace axil::kernels
