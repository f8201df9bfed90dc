#pragma once

#include "axil/tensor.h"

namespace axil::c_api {

/// As Tensor::empty, but a large tensor takes the memory of a freed one of its size, if there is any. The
/// system would take that back, and the page faults of filling an input for each run cost more than the copy.
Tensor reusing_memory(DType dtype, Shape shape);

}  // namespace axil::c_api
