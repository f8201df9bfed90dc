// Inputs with what real data sometimes holds, and rewrites and fast kernels are apt to get wrong.
#pragma once

#include "axil/model.h"

namespace axil::random_graphs {

/// The inputs with `marker` in the place of an element or two. One seed always chooses the same places.
Inputs with_marker(Inputs inputs, double marker, uint64_t seed);
/// The inputs with one number all along some axes of the first.
Inputs with_flat_rows(Inputs inputs, uint64_t seed);

/// `result`, with the elements of `expected` wherever `excuse` is NaN. As it is if the shapes differ.
Tensor excusing(const Tensor& result, const Tensor& expected, const Tensor& excuse);
/// The clean result, with NaN wherever one of the results for marked inputs differs from it.
Tensor reached_by_marker(std::span<const Tensor> marked, const Tensor& clean);

}  // namespace axil::random_graphs
