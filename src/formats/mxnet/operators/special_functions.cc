// The gamma function and the inverse of erf, which the core lacks.
#include <cmath>
#include <numbers>

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

using std::numbers::pi;

/// sin(pi * x), which is exactly 0 at the integers.
Expr sine_of_half_turns(const Expr& x) {
  const Expr nearest = x.apply(UnaryKind::Round);
  return ((x - nearest) * pi).apply(UnaryKind::Sin) * (1 - 2 * (nearest % 2));
}

/// With Euler's reflection formula below 1/2.
Expr log_gamma_of_any(const Expr& x) {
  const Expr reflects = x < 0.5;
  const Expr direct = log_gamma(where(reflects, 1 - x, x));
  const Expr reflection = (pi / sine_of_half_turns(x)).apply(UnaryKind::Abs).apply(UnaryKind::Log);
  return where(reflects, reflection - direct, direct);
}

Expr gamma_function(const Expr& x) {
  const Expr sine = sine_of_half_turns(x);
  return log_gamma_of_any(x).apply(UnaryKind::Exp) * where(x < 0, sine / sine.apply(UnaryKind::Abs), 1);
}

/// erf(x) - y, for x from 0 up. Where erf is near 1, Laplace's continued fraction for erfc keeps the digits.
Expr erf_excess(const Expr& x, const Expr& y) {
  constexpr int kDepth = 12;
  Expr denominator = x;
  for (int level = kDepth; level > 0; --level) denominator = x + (level / 2.0) / denominator;
  const Expr complement = (-x * x).apply(UnaryKind::Exp) / (denominator * std::sqrt(pi));
  return where(x < 1.8, x.apply(UnaryKind::Erf) - y, (1 - y) - complement);
}

/// Winitzki's approximation, and then Newton's method.
Expr inverse_erf(const Expr& signed_y) {
  constexpr double kCurvature = 0.147;
  constexpr int kSteps = 3;
  const Expr y = signed_y.apply(UnaryKind::Abs);
  const Expr logarithm = ((1 - y) * (1 + y)).apply(UnaryKind::Log);
  const Expr middle = 2 / (pi * kCurvature) + logarithm / 2;
  const Expr square = (middle * middle - logarithm / kCurvature).apply(UnaryKind::Sqrt) - middle;
  const Expr guess = maximum(square, 0).apply(UnaryKind::Sqrt);
  Expr x = guess;
  for (int step = 0; step < kSteps; ++step)
    x = x - erf_excess(x, y) * (x * x).apply(UnaryKind::Exp) * (std::sqrt(pi) / 2);
  return where(y < 1, x, guess) * signed_y.apply(UnaryKind::Sign);
}

}  // namespace

/// Stirling's series, at an argument that is raised until the series is exact.
Expr log_gamma(const Expr& x) {
  constexpr int kShift = 7;
  Expr rising = x;
  for (int step = 1; step < kShift; ++step) rising = rising * (x + step);
  const Expr z = x + kShift;
  const Expr w = 1 / (z * z);
  const Expr series = (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w / 1680))) / z;
  const Expr stirling = (z - 0.5) * z.apply(UnaryKind::Log) - z + std::log(2 * pi) / 2 + series;
  return stirling - rising.apply(UnaryKind::Log);
}

void add_special_functions(Translations& t) {
  const auto in_float64 = [&](const char* name, Expr (*function)(const Expr&)) {
    t.add(name, [=](MxnetOp& op) { return function(op.in().cast(DType::Float64)).cast(op.in().dtype()); });
  };
  in_float64("gamma", gamma_function);
  in_float64("gammaln", log_gamma_of_any);
  t.add("erfinv", [](MxnetOp& op) { return inverse_erf(op.in().widened()).cast(op.in().dtype()); });
}

}  // namespace axil::mxnet
