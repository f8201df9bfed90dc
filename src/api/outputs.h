#pragma once

#include "axil/arrays.h"
#include "axil/model.h"

namespace axil::api {

/// For those who take only tensors. A sequence becomes NAME/0, NAME/1, ..., and an absent optional nothing.
std::vector<NamedArray> flatten(const Outputs& outputs);

}  // namespace axil::api
