#include "quantize/guard.h"

#include <bit>
#include <limits>
#include <map>

namespace axil::quantizer {

namespace {

/// ONNX Runtime quantises a float Conv between a DequantizeLinear and a QuantizeLinear unasked, with one
/// scale for all weights. A Min that changes nothing keeps it from seeing that pattern.
ModelProto with_float_convolutions_shielded(const ModelProto& model) {
  const Index index(model);
  Editor editor(model);
  for (const NodeProto& node : model.graph.nodes) {
    if (!is_op(node, "Conv") || !index.weights(node.inputs[1])) continue;
    const std::optional<size_t> before = index.producer(node.inputs[0]);
    if (!before || !is_op(index.node(*before), "DequantizeLinear")) continue;
    const std::optional<size_t> after = index.only_user(after_clamp(index, node.outputs[0]));
    if (!after || !is_op(index.node(*after), "QuantizeLinear")) continue;
    const std::string result = index.node(*after).inputs[0];
    const std::string limit =
        editor.store("infinity", Tensor::scalar(std::numeric_limits<float>::infinity()));
    editor.define(result, "Min", {editor.detach(result), limit});
  }
  return std::move(editor).finish();
}

}  // namespace

ModelProto with_changes(const ModelProto& model, std::span<const Change> changes) {
  Editor editor(model);
  for (const Change& change : changes) change.apply(editor);
  return with_float_convolutions_shielded(std::move(editor).finish());
}

Fidelity Guard::enforce(const ModelProto& model, Plan& plan, const Job& job) const {
  const auto measure = [&](std::span<const Change> changes, std::span<const Trial> trials) {
    return judge.measure(Runner(with_changes(model, changes), job.threads), trials);
  };
  const Fidelity of_all = measure(plan.changes, held_out);
  if (of_all.cosine >= min_cosine) return of_all;

  const size_t count = plan.changes.size();
  std::multimap<double, Change> by_harm;
  for (const Change& change : plan.changes) {
    by_harm.emplace(1 - measure({&change, 1}, probes).cosine, change);
    job.progress("layers measured", by_harm.size(), count);
  }
  plan.changes.clear();
  for (const auto& entry : by_harm) plan.changes.push_back(entry.second);

  // Bisects for the most changes, from the least harmful on, that keep the bound.
  size_t passing = 0;
  size_t failing = count;
  Fidelity kept;
  std::pair closest(of_all.cosine, count);
  for (size_t step = 1; failing - passing > 1; ++step) {
    const size_t tried = (passing + failing) / 2;
    const Fidelity found = measure(std::span(plan.changes).first(tried), held_out);
    closest = std::max(closest, {found.cosine, tried});
    if (found.cosine >= min_cosine) {
      passing = tried;
      kept = found;
    } else {
      failing = tried;
    }
    job.progress("choices of layers tried", step, std::bit_width(count));
  }
  check(
      passing > 0,
      "nothing was written, since no result has a cosine of {}; the closest has {:.8g}, with {} of {} layers "
      "narrowed",
      min_cosine, closest.first, closest.second, count);

  for (auto entry = by_harm.rbegin(); plan.changes.size() > passing; ++entry) {
    plan.float_layers.push_back(
        {entry->second.layer, str("alone it costs {:.1e} of the cosine", entry->first)});
    plan.changes.pop_back();
  }
  return kept;
}

}  // namespace axil::quantizer
