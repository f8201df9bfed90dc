#include "runtime/specialize.h"

#include <algorithm>

#include "base/brief_lock.h"
#include "graph/analysis.h"
#include "graph/builder.h"
#include "graph/folding.h"
#include "runtime/binding.h"
#include "tensor/copy.h"

namespace axil::runtime {
namespace {

bool has_type(const Datum& datum, const Type& type) {
  if (!datum.is_tensor()) return type == type_of(datum);
  const Tensor& tensor = datum.tensor();
  const auto is_same_size = [](const Dim& a, int64_t b) { return a.value() == b; };
  return type.is_tensor() && type.dtype == tensor.dtype() &&
         std::ranges::equal(*type.shape, tensor.shape(), is_same_size);
}

}  // namespace

bool Specializations::Entry::fits(const std::vector<Datum>& inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!has_type(inputs[i], types[i])) return false;
    if (pinned[i].defined() && !same_elements(pinned[i], inputs[i].tensor())) return false;
  }
  return true;
}

Specializations::Entry Specializations::compile(const std::vector<Datum>& inputs,
                                                int64_t largest_pinned) const {
  const ops::Deferred& deferred = *node_.op.as<ops::Deferred>();
  Entry entry{.pinned = std::vector<Tensor>(inputs.size())};
  ir::Graph graph;
  ir::Builder b(graph);
  b.set_origins(node_.origins);
  ir::Values values(std::max(deferred.input_count, inputs.size()));
  for (size_t i = 0; i < inputs.size(); ++i) {
    Type type = entry.types.emplace_back(type_of(inputs[i]));
    const ir::ValueInfo* declared = node_.inputs[i] ? &graph_[node_.inputs[i]] : nullptr;
    if (declared != nullptr && type.dtype == DType::Undefined) {
      type = {declared->type.dtype, std::nullopt, type.sequence || declared->type.sequence, type.optional};
    }
    const ir::Value input = b.input({}, type);
    if (declared == nullptr) continue;
    if (declared->constant) {
      values[i] = b.constant(declared->constant);
    } else if (inputs[i].is_tensor() && inputs[i].tensor().size() <= largest_pinned) {
      values[i] = b.constant(entry.pinned[i] = inputs[i].tensor().clone());
    } else {
      values[i] = input;
    }
  }
  for (const ir::Value output : deferred.translation(b, values)) {
    if (graph.outputs.size() < node_.outputs.size())
      b.output({}, output ? output : b.constant(Tensor::scalar(false)));
  }
  entry.program = Program::compile(std::move(graph), options_);
  return entry;
}

std::shared_ptr<const Specializations::Entry> Specializations::find(const std::vector<Datum>& inputs) {
  const auto lock = brief_lock(this);
  const auto hit = std::ranges::find_if(entries_, [&](const auto& entry) { return entry->fits(inputs); });
  if (hit == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, hit);
  return *hit;
}

std::shared_ptr<const Specializations::Entry> Specializations::find_or_compile(
    const std::vector<Datum>& inputs) {
  if (std::shared_ptr<const Entry> known = find(inputs)) return known;
  // Threads that miss at once each compile, and so none waits for another that a fork has left behind.
  const BudgetScope entries_outlive_a_run(BudgetScope::kNone);
  std::shared_ptr<const Entry> entry;
  // The fewer inputs are taken as constants, the more calls the result will serve.
  for (const int64_t largest_pinned : {int64_t{-1}, ir::kMaxContent, INT64_MAX}) {
    try {
      entry = std::make_shared<const Entry>(compile(inputs, largest_pinned));
      break;
    } catch (const ir::NotYetKnown& error) {
      if (largest_pinned == INT64_MAX) fail("{}", error.what());
    }
  }
  constexpr size_t kCapacity = 16;
  decltype(entries_) evicted;  // a program takes a lock as it goes
  const auto lock = brief_lock(this);
  entries_.push_front(entry);
  if (entries_.size() > kCapacity) evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
  return entry;
}

std::vector<Datum> Specializations::run(std::vector<Datum> inputs, Profile* profile) {
  const std::shared_ptr<const Entry> entry = find_or_compile(inputs);
  return entry->program->run(std::move(inputs), {}, profile);
}

}  // namespace axil::runtime
