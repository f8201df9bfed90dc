#include "ops/layers/normalize.h"

#include <algorithm>
#include <numeric>

#include "ops/plain.h"

namespace axil::ops {

void softmax(std::span<double> line, bool log) {
  if (line.empty()) return;
  const double* largest = &*std::max_element(line.begin(), line.end());
  const double top = *largest;
  // The sum is kept without the 1 of the largest element, beside which the others could round away.
  double rest = 0;
  for (const double& x : line) rest += &x == largest ? std::expm1(x - top) : std::exp(x - top);
  for (double& x : line) x = log ? x - top - std::log1p(rest) : std::exp(x - top) / (1 + rest);
}

Types Softmax::infer(Inference& in) const {
  expect_axis(axis, in.rank(0));
  return {{in.float_dtype(0), in.shape(0)}};
}

void Softmax::run(const Call& call) const {
  const int64_t length = call.in().dim(axis);
  Elements<double> values = read<double>(call.in().swapaxes(axis, -1));
  for (size_t start = 0; start < values.size(); start += length)
    softmax(std::span(values).subspan(start, length), log);
  call.out().swapaxes(axis, -1).assign(values);
}

std::string Softmax::describe() const { return str("{}axis {}", log ? "log, " : "", axis); }

Types Norm::infer(Inference& in) const {
  expect_axis(axis, in.rank(0));
  for (const auto& [index, role] : {std::pair(1, "the scale"), {2, "the bias"}}) {
    in.expect_dtype(index, in.dtype(0), role);
    in.expect_broadcast_to(index, in.shape(0), role);
  }
  return {{in.float_dtype(0), in.shape(0)}};
}

void Norm::run(const Call& call) const {
  const Shape& shape = call.in().shape();
  const int64_t length = element_count(std::span(shape).subspan(axis));
  const Elements<double> scale = read_or(call, 1, shape, 1.0);
  const Elements<double> bias = read_or(call, 2, shape, 0.0);
  Elements<double> values = read<double>(call.in());
  for (size_t start = 0; start < values.size(); start += length) {
    const std::span<double> line = std::span(values).subspan(start, length);
    const double mean = center ? std::accumulate(line.begin(), line.end(), 0.0) / length : 0;
    double squares = 0;
    for (const double x : line) squares += (x - mean) * (x - mean);
    for (double& x : line) x = (x - mean) / std::sqrt(squares / length + epsilon);
  }
  for (size_t i = 0; i < values.size(); ++i) values[i] = values[i] * scale[i] + bias[i];
  call.out().assign(values);
}

std::string Norm::describe() const {
  return str("{}from axis {}, epsilon {:g}", center ? "" : "RMS, ", axis, epsilon);
}

}  // namespace axil::ops
