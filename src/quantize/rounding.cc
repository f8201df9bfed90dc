#include "quantize/rounding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "base/watch.h"

namespace axil::quantizer {
namespace {

/// Rows are worked on in panels of this many. What the other panels contribute is one GEMM.
constexpr int64_t kPanel = 64;

float nearest_code(float value, const Grid& grid) {
  // Adding this leaves no bits for a fraction. Unlike nearbyint, that vectorises on any CPU.
  constexpr float kShift = 3 << 22;
  const float held =
      std::min(static_cast<float>(grid.highest), std::max(static_cast<float>(grid.lowest), value));
  return held + kShift - kShift;
}

void add_multiple(float factor, const float* x, float* y, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] += factor * x[i];
}

/// For `width` columns of one block, whose rows lie `stride` apart.
void search_scales(const float* w, int64_t stride, int64_t width, Grid grid, const float* importance,
                   float* scales) {
  constexpr float kLeastMagnitude = 1e-20F;
  constexpr float kStretches[] = {1, 0.875F, 0.91F, 0.94F, 0.97F, 1.03F, 1.06F, 1.09F, 1.125F, 1.17F, 1.25F};
  std::vector<float> units(width, kLeastMagnitude);
  for (int64_t k = 0; k < grid.block; ++k) {
    const float* row = w + k * stride;
    for (int64_t n = 0; n < width; ++n) units[n] = std::abs(row[n]) > std::abs(units[n]) ? row[n] : units[n];
  }
  const bool is_symmetric = grid.lowest == -grid.highest;
  for (float& unit : units) unit = (is_symmetric ? -std::abs(unit) : unit) / static_cast<float>(grid.lowest);

  std::vector<float> least(width, INFINITY);
  std::vector<float> errors(width);
  std::ranges::copy(units, scales);
  for (const float stretch : kStretches) {
    std::ranges::fill(errors, 0);
    for (int64_t k = 0; k < grid.block; ++k) {
      const float* row = w + k * stride;
      const float of_row = (importance != nullptr ? importance[k] : 0) / (stretch * stretch);
      const float of_size = (importance != nullptr ? 0.0F : 1.0F) / std::pow(stretch, 4.0F);
      for (int64_t n = 0; n < width; ++n) {
        const float exact = row[n] * stretch / units[n];
        const float error = exact - nearest_code(exact, grid);
        errors[n] += (of_row + of_size * exact * exact) * error * error;
      }
    }
    for (int64_t n = 0; n < width; ++n) {
      if (errors[n] >= least[n]) continue;
      least[n] = errors[n];
      scales[n] = units[n] / stretch;
    }
  }
}

/// Overwrites a symmetric matrix with the upper triangle R for which it is R' R. False if there is none.
bool factor_cholesky(const Tensor& matrix, const Multiplier& multiplier) {
  const int64_t size = matrix.dim(0);
  const auto row = [data = matrix.data<float>(), size](int64_t k) { return data + k * size; };
  for (int64_t begin = 0; begin < size; begin += kPanel) {
    checkpoint();
    const int64_t end = std::min(begin + kPanel, size);
    const int64_t rest = size - begin;
    if (begin > 0) {
      const Tensor above = matrix.slice(0, 0, begin).slice(1, begin, rest);
      const Tensor known = multiplier.transposed_product(above.slice(1, 0, end - begin), above);
      for (int64_t k = begin; k < end; ++k)
        add_multiple(-1, known.data<float>() + (k - begin) * rest, row(k) + begin, rest);
    }
    for (int64_t k = begin; k < end; ++k) {
      for (int64_t j = begin; j < k; ++j) add_multiple(-row(j)[k], row(j) + k, row(k) + k, size - k);
      if (!std::isfinite(row(k)[k]) || row(k)[k] <= 0) return false;
      const float inverse = 1 / std::sqrt(row(k)[k]);
      for (int64_t j = k; j < size; ++j) row(k)[j] *= inverse;
    }
  }
  return true;
}

Tensor damped_in_order(const Tensor& hessian, std::span<const int64_t> order, float damping) {
  const int64_t size = hessian.dim(0);
  Tensor result = Tensor::empty(DType::Float32, {size, size});
  const float* from = hessian.data<float>();
  float* to = result.data<float>();
  float mean = 0;
  for (int64_t k = 0; k < size; ++k) mean += from[k * size + k] / static_cast<float>(size);
  for (int64_t k = 0; k < size; ++k) {
    for (int64_t j = 0; j < size; ++j) to[k * size + j] = from[order[k] * size + order[j]];
    to[k * size + k] += damping * mean;
  }
  return result;
}

}  // namespace

Tensor choose_scales(const Tensor& weights, const Grid& grid, std::span<const float> importance,
                     int threads) {
  constexpr int64_t kWidth = 128;
  const int64_t columns = weights.dim(1);
  const int64_t strips = (columns + kWidth - 1) / kWidth;
  Tensor scales = Tensor::empty(DType::Float32, {weights.dim(0) / grid.block, columns});
  parallel_for(scales.dim(0) * strips, threads, [&](int64_t task) {
    const int64_t block = task / strips;
    const int64_t column = task % strips * kWidth;
    search_scales(weights.data<float>() + block * grid.block * columns + column, columns,
                  std::min(kWidth, columns - column), grid,
                  importance.empty() ? nullptr : &importance[block * grid.block],
                  scales.data<float>() + block * columns + column);
  });
  return scales;
}

Tensor round_to_nearest(const Tensor& weights, const Grid& grid, const Tensor& scales) {
  const int64_t columns = weights.dim(1);
  Tensor codes = Tensor::empty(DType::Int8, weights.shape());
  for (int64_t k = 0; k < weights.dim(0); ++k) {
    const float* w = weights.data<float>() + k * columns;
    const float* scale = scales.data<float>() + k / grid.block * columns;
    int8_t* code = codes.data<int8_t>() + k * columns;
    for (int64_t n = 0; n < columns; ++n) code[n] = static_cast<int8_t>(nearest_code(w[n] / scale[n], grid));
  }
  return codes;
}

// With H = R' R, the error e costs |R e|^2, and row k of R e involves only the rows of e from k on. So going
// from the last row to the first, each can be rounded to what cancels the errors after it.
Tensor round_with_feedback(const Tensor& weights, const Grid& grid, const Tensor& scales,
                           const Tensor& hessian, float damping, const Multiplier& multiplier) {
  if (!hessian.defined()) return round_to_nearest(weights, grid, scales);
  const int64_t depth = weights.dim(0);
  const int64_t columns = weights.dim(1);
  // The rows that matter most are rounded first, while most others can still make up for them.
  std::vector<int64_t> order(depth);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [h = hessian.data<float>(), depth](int64_t k) { return h[k * depth + k]; });
  const Tensor factor = damped_in_order(hessian, order, damping);
  if (!factor_cholesky(factor, multiplier)) return round_to_nearest(weights, grid, scales);

  Tensor codes = Tensor::empty(DType::Int8, weights.shape());
  const Tensor errors = Tensor::empty(DType::Float32, weights.shape());
  for (int64_t end = depth; end > 0; end -= kPanel) {
    const int64_t begin = std::max<int64_t>(end - kPanel, 0);
    const Tensor owed =
        end == depth ? Tensor::zeros(DType::Float32, {end - begin, columns})
                     : multiplier.transposed_product(
                           factor.slice(0, begin, end - begin).slice(1, end, depth - end).swapaxes(0, 1),
                           errors.slice(0, end, depth - end));
    constexpr int64_t kWidth = 128;
    parallel_for((columns + kWidth - 1) / kWidth, multiplier.threads(), [&, grid](int64_t strip) {
      const int64_t first = strip * kWidth;
      const int64_t width = std::min(kWidth, columns - first);
      float* error = errors.data<float>() + first;
      for (int64_t k = end - 1; k >= begin; --k) {
        const float* r = factor.data<float>() + k * depth;
        float* debt = owed.data<float>() + (k - begin) * columns + first;
        for (int64_t j = k + 1; j < end; ++j) add_multiple(r[j], error + j * columns, debt, width);
        const float* w = weights.data<float>() + order[k] * columns + first;
        const float* scale = scales.data<float>() + order[k] / grid.block * columns + first;
        int8_t* code = codes.data<int8_t>() + order[k] * columns + first;
        for (int64_t n = 0; n < width; ++n) {
          const float rounded = nearest_code((w[n] + debt[n] / r[k]) / scale[n], grid);
          code[n] = static_cast<int8_t>(rounded);
          error[k * columns + n] = w[n] - rounded * scale[n];
        }
      }
    });
  }
  return codes;
}

}  // namespace axil::quantizer
