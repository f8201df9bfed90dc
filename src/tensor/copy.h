#pragma once

#include "axil/tensor.h"

namespace axil {

/// Writes the columns of a matrix as rows, or returns false if it has no quick way. Strides are in elements.
using Transposer = bool (*)(size_t element_size, const void* from, int64_t from_stride, int64_t rows,
                            int64_t columns, void* to, int64_t to_stride);

/// Copies between two views of one shape and type that do not overlap. Allocates nothing.
void copy_elements(const Tensor& from, const Tensor& to, int threads = 1, Transposer transposer = nullptr);

/// Of two dense tensors with the same type and shape. Numbers are compared bit for bit.
bool same_elements(const Tensor& a, const Tensor& b);

/// Counts against the budget what a copy of these strings would take, before it is made.
void spend_on_text(const Tensor& strings);

}  // namespace axil
