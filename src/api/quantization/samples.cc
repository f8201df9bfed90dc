#include "api/quantization/samples.h"

#include <algorithm>

#include "api/inputs.h"
#include "axil/samples.h"
#include "base/error.h"
#include "quantize/layers.h"

namespace axil::api {
namespace {

/// How many samples lie along the first axis of every input. 1 if they cannot be taken apart.
int64_t stacked_count(const Graph& graph, const Inputs& inputs) {
  const bool is_independent = graph.independent_samples();
  std::optional<int64_t> count;
  for (const Value& input : graph.inputs()) {
    const auto given = inputs.find(input.name);
    if (given == inputs.end()) continue;
    if (!given->second.is_tensor() || !input.shape || input.shape->empty()) return 1;
    const Tensor& tensor = given->second.tensor();
    const Dim& first = input.shape->front();
    const bool is_batch = first == 1 || (is_independent && input.layout.batch_axis() == 0);
    if (!is_batch || tensor.rank() != std::ssize(*input.shape)) return 1;
    if (count.value_or(tensor.dim(0)) != tensor.dim(0)) return 1;
    count = tensor.dim(0);
  }
  return count.value_or(1);
}

void add_empty_state(const Graph& graph, const StatePairs& pairs, Inputs& inputs) {
  const Bindings sizes = sizes_of(graph.inputs(), inputs);
  for (const auto& pair : pairs) {
    const Value& input = *std::ranges::find(graph.inputs(), pair.second, &Value::name);
    if (inputs.contains(input.name) || !input.shape) continue;
    Shape shape;
    for (const Dim& size : *input.shape) {
      const Dim known = size.substitute(sizes);
      shape.push_back(known.is_constant() ? known.value() : 0);
    }
    inputs.emplace(input.name, Tensor::zeros(input.dtype, shape));
  }
}

}  // namespace

std::vector<Inputs> single_samples(const Graph& graph, const std::vector<Inputs>& given) {
  const StatePairs pairs = graph.state_pairs();
  std::vector<Inputs> samples;
  for (const Inputs& batch : given) try {
      const Inputs inputs = arranged(graph.inputs(), batch);
      const int64_t count = stacked_count(graph, inputs);
      for (int64_t row = 0; row < count; ++row) {
        Inputs sample;
        for (const auto& [name, datum] : inputs) {
          const Datum part = count == 1 ? datum : datum.tensor().slice(0, row, 1);
          check(!part.is_tensor() || !is_float(part.tensor().dtype()) || quantizer::is_all_finite(part.tensor()),
                "input {} holds NaN or an infinity", quote(name));
          sample.emplace(name, part);
        }
        add_empty_state(graph, pairs, sample);
        samples.push_back(std::move(sample));
      }
    } catch (const Error& error) {
      rethrow_as(ErrorKind::Input, Error(str("sample {}: {}", samples.size() + 1, error.what()), error.kind()));
    }
  return samples;
}

}  // namespace axil::api
