#include "random_graphs/hostile.h"

#include <cmath>

#include "support/dice.h"

namespace axil::random_graphs {

Inputs with_marker(Inputs inputs, double marker, uint64_t seed) {
  Dice dice(seed);
  for (auto& [name, input] : inputs) {
    const Tensor& tensor = input.tensor();
    std::vector<double> values = tensor.to_vector<double>();
    for (int left = name == "x0" ? dice.between(1, 2) : dice.between(0, 1); left > 0 && !values.empty();
         --left)
      values[dice.bits() % values.size()] = marker;
    input = Tensor::of(tensor.shape(), values, tensor.dtype());
  }
  return inputs;
}

Inputs with_flat_rows(Inputs inputs, uint64_t seed) {
  Dice dice(seed);
  Datum& input = inputs.at("x0");
  Tensor corner = input.tensor();
  for (int axis = 0; axis < corner.rank(); ++axis) {
    if (corner.dim(axis) > 0 && dice.chance(0.6)) corner = corner.slice(axis, 0, 1);
  }
  input = corner.broadcast_to(input.tensor().shape()).clone();
  return inputs;
}

Tensor excusing(const Tensor& result, const Tensor& expected, const Tensor& excuse) {
  if (result.shape() != expected.shape() || result.shape() != excuse.shape()) return result;
  std::vector<double> values = result.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  const std::vector<double> excuses = excuse.to_vector<double>();
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(excuses[i])) values[i] = wanted[i];
  }
  return Tensor::of(result.shape(), values, result.dtype());
}

Tensor reached_by_marker(std::span<const Tensor> marked, const Tensor& clean) {
  std::vector<double> values = clean.to_vector<double>();
  for (const Tensor& result : marked) {
    const std::vector<double> changed = result.to_vector<double>();
    for (size_t i = 0; i < values.size(); ++i) {
      if (changed[i] != values[i]) values[i] = NAN;
    }
  }
  return Tensor::of(clean.shape(), values);
}

}  // namespace axil::random_graphs
