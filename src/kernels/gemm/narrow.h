// Products whose columns would leave much of their last vector empty, such as 24 columns in two vectors
// of 16. Each column gets two lanes, for its even and its odd terms, so those 24 fill three vectors.
#pragma once

#include <cstdint>

#include "kernels/gemm/block.h"

namespace axil::kernels {

/// The most columns that multiply_narrow() takes on this CPU.
int64_t most_narrow_columns();

/// The depth is even, and piece t of a row of A lies a_steps[t] floats from the row's start. B is
/// [taps * depth / 2, columns, 2], with the columns padded to fill whole vectors.
void multiply_narrow(const GemmBlock& block);

}  // namespace axil::kernels
