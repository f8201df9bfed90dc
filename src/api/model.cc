#include <algorithm>

#include "api/execution.h"
#include "api/inputs.h"
#include "kernels/target.h"

namespace axil {

const Tensor& Outputs::operator[](std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  if (entry == entries_.end()) fail("the model has no output {}", quote(name));
  return entry->second.tensor();
}

const Tensor& Outputs::operator[](size_t index) const {
  check(index < size(), "the model has {} outputs, so none has index {}", size(), index);
  return entries_[index].second.tensor();
}

const std::vector<Value>& Model::inputs() const { return state_->inputs; }

const std::vector<Value>& Model::outputs() const { return state_->outputs; }

const Metadata& Model::metadata() const { return state_->metadata; }

int Model::threads() const { return state_->options.threads; }

const std::optional<BatchAxes>& Model::batch_axes() const { return state_->batch_axes; }

Outputs Model::run(const Inputs& inputs, const Interrupt& interrupt) const {
  std::vector<Outputs::Entry> entries;
  api::as_a_run(*state_, interrupt, [&] {
    const std::vector<Datum> results = api::execute(*state_, api::in_order(state_->inputs, inputs), nullptr);
    entries.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      entries.emplace_back(state_->outputs[i].name, api::as_output(state_->outputs[i], results[i]));
    }
  });
  return Outputs(std::move(entries));
}

Model Model::with_outputs(const std::vector<std::string>& names) const {
  if (names.empty()) throw InputError("a model needs at least one output");
  auto part = std::make_shared<State>();
  part->inputs = state_->inputs;
  part->batch_axes = state_->batch_axes;
  if (part->batch_axes) part->batch_axes->outputs.clear();
  std::vector<size_t> positions;
  for (const std::string& name : names) {
    const auto output = std::ranges::find(state_->outputs, name, &Value::name);
    if (output == state_->outputs.end()) throw InputError(str("the model has no output {}", quote(name)));
    positions.push_back(output - state_->outputs.begin());
    part->outputs.push_back(*output);
    if (part->batch_axes) part->batch_axes->outputs.push_back(state_->batch_axes->outputs[positions.back()]);
  }
  part->metadata = state_->metadata;
  part->options = state_->options;
  part->memory_limit = state_->memory_limit;
  part->program = state_->program->with_outputs(positions);
  part->importer = state_->importer;
  part->import_options = state_->import_options;
  part->import_options.outputs = names;
  part->guessed = state_->guessed;
  part->weights = state_->weights;
  part->unshared_shapes = state_->unshared_shapes;
  return Model(std::move(part));
}

std::vector<StepTiming> Model::profile(const Inputs& inputs, const Interrupt& interrupt) const {
  runtime::Profile profile;
  api::as_a_run(*state_, interrupt,
                [&] { api::execute(*state_, api::in_order(state_->inputs, inputs), &profile); });
  return profile.take();
}

std::string simd_target() {
  kernels::apply_target_limit();
  return kernels::target_name();
}

}  // namespace axil
