#include "api/quantization/samples.h"

#include <algorithm>

#include "api/inputs.h"
#include "api/session/carried.h"
#include "api/state.h"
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

/// As a session starts.
void add_empty_state(const Graph& graph, const std::vector<Carried>& state, Inputs& inputs) {
  if (state.empty()) return;
  std::vector<Datum> ordered;
  for (const Value& input : graph.inputs())
    ordered.push_back(inputs.contains(input.name) ? inputs.at(input.name) : Datum());
  const InitialShapes shapes(graph.state().graph, ordered, 1);
  for (const Carried& carried : state) {
    const Value& input = graph.inputs()[carried.input];
    if (!inputs.contains(input.name))
      inputs.emplace(input.name, Tensor::zeros(input.dtype, shapes.of(carried)));
  }
}

/// `first` is the number that the batch's first sample has in messages.
std::vector<Inputs> cut_batch(const Graph& graph, const Inputs& batch, const std::vector<Carried>& state,
                              size_t first) {
  std::vector<Inputs> samples;
  try {
    const Inputs inputs = arranged(graph.inputs(), batch);
    const int64_t count = stacked_count(graph, inputs);
    for (int64_t row = 0; row < count; ++row) {
      Inputs sample;
      for (const auto& [name, datum] : inputs) {
        const Datum part = count == 1 ? datum : datum.tensor().slice(0, row, 1);
        const bool holds_floats = part.is_tensor() && is_float(part.tensor().dtype());
        check(!holds_floats || quantizer::is_all_finite(part.tensor()), "input {} holds NaN or an infinity",
              quote(name));
        sample.emplace(name, part);
      }
      add_empty_state(graph, state, sample);
      samples.push_back(std::move(sample));
    }
  } catch (const Error& error) {
    rethrow_as(ErrorKind::Input,
               Error(str("sample {}: {}", first + samples.size(), error.what()), error.kind()));
  }
  return samples;
}

}  // namespace

std::vector<Inputs> single_samples(const Graph& graph, const std::vector<Inputs>& given) {
  const std::vector<Carried> state = describe_carried(graph.state().graph, graph.state_pairs());
  std::vector<Inputs> samples;
  for (const Inputs& batch : given)
    std::ranges::move(cut_batch(graph, batch, state, samples.size() + 1), std::back_inserter(samples));
  return samples;
}

}  // namespace axil::api
