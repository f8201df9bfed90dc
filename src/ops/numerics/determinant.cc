#include "ops/numerics/determinant.h"

#include <algorithm>
#include <cmath>

#include "graph/inference.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

/// Gaussian elimination with partial pivoting, which overwrites the matrix.
double eliminate(double* matrix, int64_t n) {
  double determinant = 1;
  for (int64_t k = 0; k < n; ++k) {
    checkpoint();
    double* top = matrix + k * n;
    for (double* row = top + n; row < matrix + n * n; row += n) {
      if (std::abs(row[k]) <= std::abs(top[k])) continue;
      std::swap_ranges(top, top + n, row);
      determinant = -determinant;
    }
    determinant *= top[k];
    if (top[k] == 0) continue;
    for (double* row = top + n; row < matrix + n * n; row += n) {
      const double factor = row[k] / top[k];
      for (int64_t j = k; j < n; ++j) row[j] -= factor * top[j];
    }
  }
  return determinant;
}

}  // namespace

Types Determinant::infer(Inference& in) {
  const Dims shape = in.shape(0);
  check(shape.size() >= 2, "it needs matrices, but the input has shape {}", shape);
  in.require(Condition::equal(shape.back(), shape[shape.size() - 2]), "square matrices");
  return {{in.float_dtype(0), Dims(shape.begin(), shape.end() - 2)}};
}

void Determinant::run(const Call& call) {
  const int64_t n = call.in().dim(-1);
  Elements<double> matrices = read<double>(call.in());
  Elements<double> y(call.out().size());
  for (int64_t i = 0; i < std::ssize(y); ++i) y[i] = eliminate(matrices.data() + i * n * n, n);
  call.out().assign(y);
}

}  // namespace axil::ops
