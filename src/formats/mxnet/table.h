// The operator table at run time, joined to the translations.
#pragma once

#include "axil/ndarray.h"
#include "formats/mxnet/op.h"

namespace axil::mxnet {

const std::vector<nd::Operator>& operator_table();

/// By any of its names. Null if there is none.
const nd::Operator* find_operator(std::string_view name);

/// Adds core operators for one use of an operator, and returns its outputs.
Values translate(MxnetOp& context);

}  // namespace axil::mxnet
