#include "inputs/table/rows.h"

#include <algorithm>

#include "base/error.h"

namespace axil::cli {
namespace {

constexpr int64_t kRowsAtOnce = 4096;

/// Element `index` of the first axis.
Tensor entry(const Tensor& stack, int64_t index) {
  return stack.slice(0, index, 1).reshape({stack.shape().begin() + 1, stack.shape().end()});
}

/// [runs, ...] with the runs in place of a batch axis of size 1, if there is one.
Tensor along_batch_axis(const Tensor& runs, std::optional<int> axis) {
  const bool has_axis = axis && *axis + 1 < runs.rank() && runs.dim(*axis + 1) == 1;
  return has_axis ? entry(runs.swapaxes(0, *axis + 1), 0) : runs;
}

void store(const Outputs& outputs, int64_t run, int64_t runs, std::vector<Tensor>& stacks) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    Shape shape = outputs[i].shape();
    shape.insert(shape.begin(), runs);
    if (run == 0) stacks.push_back(Tensor::empty(outputs[i].dtype(), shape));
    check(shape == stacks[i].shape(), "its outputs have other shapes than those of the first row");
    entry(stacks[i], run).copy_from(outputs[i]);
  }
}

}  // namespace

Outputs run_rows(const Batcher& batcher, const Inputs& rows, const Inputs& shared) {
  const int64_t runs = run_count(rows);
  const Model& model = batcher.model();
  if (runs == 1) return model.run(inputs_of_run(rows, shared, 0));

  std::vector<Tensor> stacks;
  for (int64_t start = 0; start < runs; start += kRowsAtOnce) {
    std::vector<Inputs> requests;
    for (int64_t run = start; run < std::min(start + kRowsAtOnce, runs); ++run)
      requests.push_back(inputs_of_run(rows, shared, run));
    std::vector<std::future<Outputs>> results = batcher.run_each(requests);
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      try {
        store(results[i].get(), start + i, runs, stacks);
      } catch (const Error& error) {
        fail("row {} of the values: {}", start + i + 1, error.what());
      }
    }
  }
  std::vector<Outputs::Entry> entries;
  for (size_t i = 0; i < stacks.size(); ++i) {
    const Value& output = model.outputs()[i];
    const std::optional<int> axis =
        model.batch_axes() ? model.batch_axes()->outputs[i] : output.layout.batch_axis();
    entries.emplace_back(output.name, along_batch_axis(stacks[i], axis));
  }
  return Outputs(std::move(entries));
}

int64_t run_count(const Inputs& rows) {
  const int64_t runs = rows.begin()->second.tensor().dim(0);
  for (const auto& [name, datum] : rows)
    check(datum.tensor().dim(0) == runs, "the tables differ in their number of rows");
  return runs;
}

Inputs inputs_of_run(const Inputs& rows, const Inputs& shared, int64_t run) {
  Inputs inputs = shared;
  for (const auto& [name, datum] : rows) inputs.emplace(name, entry(datum.tensor(), run));
  return inputs;
}

std::optional<Inputs> as_one_batch(const Graph& graph, const Inputs& rows, const Inputs& shared) {
  Inputs inputs = shared;
  if (rows.empty()) return inputs;
  const int64_t runs = run_count(rows);
  for (const Value& input : graph.inputs()) {
    const auto given = rows.find(input.name);
    if (given == rows.end()) continue;
    const Tensor& stack = given->second.tensor();
    const std::optional<int> axis = input.layout.batch_axis();
    const bool is_free =
        axis && input.shape && *axis < std::ssize(*input.shape) && !(*input.shape)[*axis].is_constant();
    if (runs > 1 && (!is_free || stack.dim(*axis + 1) != 1)) return {};
    inputs.emplace(input.name, runs > 1 ? along_batch_axis(stack, axis) : entry(stack, 0));
  }
  return inputs;
}

}  // namespace axil::cli
