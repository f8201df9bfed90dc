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
