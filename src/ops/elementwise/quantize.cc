#include "ops/elementwise/quantize.h"

#include <algorithm>

#include "ops/plain.h"

namespace axil::ops {
namespace {

void expect_parameters(Inference& in, DType quantised) {
  expect_numbers(in.dtype(0));
  in.float_dtype(1);
  in.expect_broadcast_to(1, in.shape(0), "the scale");
  in.expect_dtype(2, quantised, "the zero point");
  in.expect_broadcast_to(2, in.shape(0), "the zero point");
}

}  // namespace

Types Quantize::infer(Inference& in) const {
  expect_parameters(in, to);
  check(is_integer(to) || is_float(to), "cannot quantise to {}", to);
  return {{to, in.shape(0)}};
}

void Quantize::run(const Call& call) const {
  const Shape& shape = call.in().shape();
  Elements<double> x = read<double>(call.in());
  const Elements<double> scale = read<double>(call.in(1), shape);
  const Elements<double> zero = read_or(call, 2, shape, 0.0);
  const auto [lowest, largest] = finite_range<double>(to);
  for (size_t i = 0; i < x.size(); ++i) {
    // Ties are decided by the float32 quotient, as everywhere else that such models run.
    const double ratio = static_cast<float>(x[i] / scale[i]);
    x[i] = is_integer(to) ? std::nearbyint(ratio) + zero[i] : zero[i] == 0 ? ratio : ratio + zero[i];
    if (is_integer(to) || saturate) x[i] = std::clamp(x[i], lowest, largest);
  }
  call.out().assign(x);
}

Types Dequantize::infer(Inference& in) {
  expect_parameters(in, in.dtype(0));
  return {{in.dtype(1), in.shape(0)}};
}

void Dequantize::run(const Call& call) {
  const Shape& shape = call.in().shape();
  Elements<double> x = read_centered<double>(call, 0, 2, shape);
  const Elements<double> scale = read<double>(call.in(1), shape);
  for (size_t i = 0; i < x.size(); ++i) x[i] *= scale[i];
  call.out().assign(x);
}

}  // namespace axil::ops
