// The numbers behind Winograd's transforms. F(m, r) evaluates polynomials at n = m + r - 1 points: at 0, at
// pairs p and -p, and at infinity. The input's transform depends on n alone.
#pragma once

#include <array>
#include <numbers>

namespace axil::kernels {

inline constexpr int kMostPoints = 8;

/// Its coefficients, the constant first.
using Polynomial = std::array<double, kMostPoints>;

/// Point `index` of n, which is not the last. For six, these give a fifth of the error of the usual 1 and 2.
constexpr double winograd_point(int n, int index) {
  if (index == 0) return 0;
  const int pair = (index - 1) / 2;
  const double size = n == 6 ? std::numbers::sqrt2 * (pair == 0 ? 0.5 : 1) : std::array{1.0, 2.0, 0.5}[pair];
  return index % 2 != 0 ? size : -size;
}

constexpr double power_of(double x, int exponent) {
  double result = 1;
  for (int i = 0; i < exponent; ++i) result *= x;
  return result;
}

/// The product of x - p over the finite points other than this one. It is a row of the input's transform.
constexpr Polynomial vanishing_at_others(int n, int index) {
  Polynomial product{1};
  for (int other = 0; other < n - 1; ++other) {
    if (other == index) continue;
    for (int i = kMostPoints - 1; i >= 0; --i)
      product[i] = (i > 0 ? product[i - 1] : 0) - winograd_point(n, other) * product[i];
  }
  return product;
}

/// What one tap of r adds to the transformed weight at a point.
constexpr double tap_in_point(int n, int r, int index, int tap) {
  if (index == n - 1) return tap == r - 1 ? 1 : 0;
  const double point = winograd_point(n, index);
  double factor = power_of(point, tap);
  for (int other = 0; other < n - 1; ++other) factor /= other == index ? 1 : point - winograd_point(n, other);
  return factor;
}

/// The way back, by Lagrange's interpolation.
constexpr double point_in_tap(int n, int r, int index, int tap) {
  if (tap == r - 1) return index == n - 1 ? 1 : 0;
  // The kernel's degree is below r, so its last tap is no leading coefficient of this interpolation.
  return index == n - 1 ? 0 : vanishing_at_others(n, index)[tap];
}

}  // namespace axil::kernels
