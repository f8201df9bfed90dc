#pragma once

#include <cstddef>
#include <cstdint>

#include "axil/tensor.h"

namespace axil {

/// Converts `count` neighbouring elements, by the rules of Tensor::cast.
void convert_elements(DType from_type, const void* from, DType to_type, void* to, int64_t count);

/// Other programs, such as Pillow, store true as any byte but 0, and kernels expect 1. Copies only if it
/// must.
Tensor with_canonical_bools(const Tensor& dense);

}  // namespace axil
