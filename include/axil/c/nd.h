// MXNet's array operators, and files of arrays.
#pragma once

#include "axil/c/tensor.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

/// Runs an operator of operators.inc. An optional input may be null. Values are spelled as in a symbol file:
/// "(3, 3)". Unless `out` is null, the result is written to it.
axil_error* axil_nd_invoke(const char* name, axil_tensor* const* inputs, size_t input_count,
                           const char* const* keys, const char* const* values, size_t parameter_count,
                           axil_tensor* out, axil_list** results);
/// The result of an operator such as reshape or slice_axis, sharing the input's elements wherever strides
/// allow. Those of axil_nd_invoke never do.
axil_error* axil_nd_view(const char* name, const axil_tensor* input, const char* const* keys,
                         const char* const* values, size_t parameter_count, axil_tensor** view);
/// Reads .npy, .npz, MXNet's lists and ONNX's tensors.
axil_error* axil_nd_load(const char* path, axil_list** arrays);
/// Writes a file that MXNet opens. `names` may be null.
axil_error* axil_nd_save(const char* path, const char* const* names, axil_tensor* const* arrays,
                         size_t count);

AXIL_END_C
// NOLINTEND(modernize-*)
