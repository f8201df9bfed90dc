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
  const int64_t runs = rows.begin()->second.tensor().dim(0);
  const auto request = [&](int64_t run) {
    Inputs inputs = shared;
    for (const auto& [name, datum] : rows) {
      check(datum.tensor().dim(0) == runs, "the tables differ in their number of rows");
      inputs.emplace(name, entry(datum.tensor(), run));
    }
    return inputs;
  };
  const Model& model = batcher.model();
  if (runs == 1) return model.run(request(0));

  std::vector<Tensor> stacks;
  for (int64_t start = 0; start < runs; start += kRowsAtOnce) {
    std::vector<Inputs> requests;
    for (int64_t run = start; run < std::min(start + kRowsAtOnce, runs); ++run)
      requests.push_back(request(run));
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

Tensor as_one_run(const Value& input, const Tensor& runs) {
  const std::optional<int> axis = input.layout.batch_axis();
  const bool is_free =
      axis && input.shape && *axis < std::ssize(*input.shape) && !(*input.shape)[*axis].is_constant();
  return is_free && runs.dim(*axis + 1) == 1 ? along_batch_axis(runs, axis) : entry(runs, 0);
}

}  // namespace axil::cli
