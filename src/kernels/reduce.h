#pragma once

#include <cstdint>

namespace axil::kernels {

enum class Reduction : uint8_t { Sum, Min, Max };

/// y = scale * the reduction of x [outer, length, inner] over its middle axis, which is not empty.
void reduce(Reduction kind, const float* x, int64_t outer, int64_t length, int64_t inner, float scale,
            float* y, int threads);

struct Extremes {
  float least;
  float greatest;
};

/// Of at least one number, in one pass. Both are NaN if any number is.
Extremes extremes_of(const float* x, int64_t size, int threads);

/// Running sums, kept in double, down each of `columns` columns. The rows are `step` floats apart.
void running_sums(const float* x, int64_t rows, int64_t step, int64_t columns, float* y);

/// y = the sum of weights[i] * rows[i], each of `size` floats. Rows of weight zero are not read.
void blend(const float* const* rows, const float* weights, int64_t count, int64_t size, float* y);

/// y = the largest of weights[i] * rows[i], of at least one row. NaN is passed over.
void largest_weighted(const float* const* rows, const float* weights, int64_t count, int64_t size, float* y);

}  // namespace axil::kernels
