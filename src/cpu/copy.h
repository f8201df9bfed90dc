#pragma once

#include "axil/tensor.h"

namespace axil::cpu {

/// copy_elements(), with this CPU's vectors for transposing.
void copy(const Tensor& from, const Tensor& to, int threads);

}  // namespace axil::cpu
