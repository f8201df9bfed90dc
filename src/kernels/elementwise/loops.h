// Loops over dense arrays of any common element type. Each is looked up once, for the instruction set in use.
// An output may be the same array as an input of the same width.
#pragma once

#include <cstdint>

#include "axil/dtype.h"
#include "kernels/elementwise/float32.h"

namespace axil::kernels {

using UnaryLoop = void (*)(const void* x, void* y, int64_t size);
using BinaryLoop = void (*)(const void* a, const void* b, void* y, int64_t size);
using SelectLoop = void (*)(const void* condition, const void* if_true, const void* if_false, void* y,
                            int64_t size);

// Each of these is null if there is no such loop.

/// For uint8 (and so bool), int32, int64, uint64, float32 and float64. A comparison gives bools.
BinaryLoop binary_loop(Arithmetic op, DType dtype);
/// For the functions without parameters that have a vector form in float64.
UnaryLoop float64_loop(Activation::Kind kind);
/// By the rules of Tensor::cast. Every type from 8 bits up goes to and from float32, and all but the 16-bit
/// floats to and from int32, int64 and float64.
UnaryLoop cast_loop(DType from, DType to);
/// For elements of this many bytes.
SelectLoop select_loop(size_t size);

}  // namespace axil::kernels
