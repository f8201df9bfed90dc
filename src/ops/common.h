// The names that every operator's header uses.
#pragma once

#include "graph/op.h"
#include "tensor/permutation.h"

namespace axil::ir {
class Builder;
}

namespace axil::ops {

using ir::Access;
using ir::Body;
using ir::Builder;
using ir::Call;
using ir::DynamicCall;
using ir::Inference;
using ir::Signature;
using ir::Types;
using ir::Value;
using ir::Values;

/// Roughly the bytes that a tensor takes in a list, beside its elements.
inline constexpr size_t kTensorOverhead = 400;

}  // namespace axil::ops
