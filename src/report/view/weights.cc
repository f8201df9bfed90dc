#include "base/parallel.h"
#include "report/view/view.h"

namespace axil::report {

void study_weights(View& view, int threads) {
  std::vector<std::pair<const ir::ConstantPtr, Statistics>*> entries;
  for (const Drawing::Tensor& tensor : view.written.tensors) {
    if (!tensor.stored) continue;
    const auto [entry, is_new] = view.statistics.try_emplace(tensor.stored);
    if (is_new) entries.push_back(&*entry);
  }
  parallel_for(std::ssize(entries), threads, [&](int64_t i) {
    auto& [stored, statistics] = *entries[i];
    const auto quantized = view.quantized.find(stored);
    statistics =
        statistics_of(quantized != view.quantized.end() ? quantized->second.values() : stored->load());
  });
}

}  // namespace axil::report
