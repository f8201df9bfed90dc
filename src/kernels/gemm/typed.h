// Products that are not large ones in float32.
#pragma once

#include <cstdint>

#include "axil/dtype.h"

namespace axil::kernels {

/// C = A B in float64, int32 or int64, on one thread. Integers wrap. Strides are in elements.
struct TypedGemmBlock {
  DType dtype;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const void* a;
  int64_t a_stride;
  const void* b;  ///< Panels of typed_panel_width() columns, one after the other.
  void* c;
  int64_t c_stride;
};

int64_t typed_panel_width(DType dtype);
void multiply_typed(const TypedGemmBlock& block);

/// A dense stack of float32 products that are too small to be worth packing.
void multiply_small(const float* a, const float* b, float* c, int64_t items, int64_t rows, int64_t columns,
                    int64_t depth);

}  // namespace axil::kernels
