#include "quantize/judge.h"

#include <algorithm>
#include <cmath>

namespace axil::quantizer {
namespace {

Tensor dense_floats(const Tensor& tensor) { return tensor.cast(DType::Float32).dense(); }

/// 0 unless each NaN and infinity is where it was.
double cosine_between(const Tensor& got, const Tensor& expected) {
  double product = 0;
  double got_power = 0;
  double expected_power = 0;
  const float* next = got.data<float>();
  for (const double y : floats_of(expected)) {
    const double x = *next++;
    if (!std::isfinite(x) || !std::isfinite(y)) {
      if (x == y || (std::isnan(x) && std::isnan(y))) continue;
      return 0;
    }
    product += x * y;
    got_power += x * x;
    expected_power += y * y;
  }
  if (got_power == 0 || expected_power == 0) return got_power == expected_power ? 1 : 0;
  return std::min(1.0, product / std::sqrt(got_power * expected_power));
}

template <class T>
double share_equal(const Tensor& got, const Tensor& expected) {
  const std::vector<T> x = got.to_vector<T>();
  const std::vector<T> y = expected.to_vector<T>();
  double equal = 0;
  for (size_t i = 0; i < x.size(); ++i) equal += x[i] == y[i] ? 1 : 0;
  return equal / static_cast<double>(x.size());
}

double likeness(const Tensor& got, const Tensor& expected) {
  if (got.shape() != expected.shape()) return 0;
  if (expected.size() == 0) return 1;
  if (is_float(expected.dtype())) return cosine_between(dense_floats(got), dense_floats(expected));
  return expected.dtype() == DType::String ? share_equal<std::string>(got, expected)
                                           : share_equal<int64_t>(got, expected);
}

/// A sequence is as good as its worst tensor.
double likeness(const Datum& got, const Datum& expected) {
  if (got.is_absent() || expected.is_absent()) return got.is_absent() == expected.is_absent() ? 1 : 0;
  if (expected.is_tensor()) return likeness(got.tensor(), expected.tensor());
  if (got.sequence().size() != expected.sequence().size()) return 0;
  double worst = 1;
  for (size_t i = 0; i < got.sequence().size(); ++i)
    worst = std::min(worst, likeness(got.sequence()[i], expected.sequence()[i]));
  return worst;
}

std::vector<int64_t> best_classes(const Tensor& scores) {
  const Tensor floats = dense_floats(scores);
  std::vector<int64_t> best;
  for (int64_t start = 0; start < floats.size(); start += floats.dim(-1)) {
    const std::span<float> row = floats_of(floats).subspan(start, floats.dim(-1));
    best.push_back(std::ranges::max_element(row) - row.begin());
  }
  return best;
}

}  // namespace

Fidelity Judge::measure(const Runner& runner, std::span<const Trial> trials) const {
  std::vector<double> totals(outputs.size());
  double rows = 0;
  double agreeing = 0;
  for (const Trial& trial : trials) {
    const std::vector<Datum> results = runner.run(trial.inputs);
    for (size_t i = 0; i < outputs.size(); ++i)
      totals[i] += likeness(results[outputs[i]], trial.expected[outputs[i]]);
    if (!classes) continue;
    const std::vector<int64_t> got = best_classes(results[*classes].tensor());
    const std::vector<int64_t> expected = best_classes(trial.expected[*classes].tensor());
    rows += static_cast<double>(expected.size());
    for (size_t i = 0; i < std::min(got.size(), expected.size()); ++i)
      agreeing += got[i] == expected[i] ? 1 : 0;
  }
  Fidelity fidelity;
  for (const double total : totals)
    fidelity.cosine = std::min(fidelity.cosine, total / static_cast<double>(trials.size()));
  if (rows > 0) fidelity.top1_agreement = agreeing / rows;
  return fidelity;
}

}  // namespace axil::quantizer
