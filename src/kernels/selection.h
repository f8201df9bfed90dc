// ArgMax, TopK and sorting. All work on keys: integers that are in the order wanted, whatever the elements
// were.
#pragma once

#include <cstdint>

#include "axil/dtype.h"

namespace axil::kernels {

/// Lines of float32, float64, int32 or int64 elements. NaN is larger than any number.
struct Selection {
  DType dtype;
  bool largest;
  bool last_of_equals;
  int64_t length;
  int64_t stride;  ///< From one element of a line to the next, in x and in the indices.
  int64_t k;
  const void* x;
  int64_t* indices;
};

/// The positions of the first k elements of one line, in order.
void select_in_line(const Selection& line);
/// For k = 1, in `count` lines that lie side by side.
void select_in_columns(const Selection& first_line, int64_t count);

}  // namespace axil::kernels
