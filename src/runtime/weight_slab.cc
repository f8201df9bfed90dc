#include "runtime/weight_slab.h"

#include <algorithm>

#include "base/checked.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "base/rounding.h"
#include "runtime/weight_store.h"

namespace axil::runtime {
namespace {

/// The room that a constant takes in the slab. None if it is in memory already, or so large that it has huge
/// pages of its own and should not exist twice.
int64_t room_in_slab(const ir::Constant& constant, const WeightStore* store) {
  constexpr int64_t kMostBytes = 16 << 20;
  if (constant.effort() == 0 || constant.dtype() == DType::String) return 0;
  if (store != nullptr && store->find(constant) != nullptr) return 0;
  const int64_t bytes = checked_mul(constant.size(), static_cast<int64_t>(size_of(constant.dtype())));
  return bytes > kMostBytes ? 0 : round_up(bytes, kAlignment);
}

}  // namespace

std::vector<Tensor> load_together(std::span<const ir::ConstantPtr> constants, const WeightStore* store,
                                  int threads) {
  std::vector<int64_t> offsets{0};
  double elements = 0;
  for (const ir::ConstantPtr& constant : constants) {
    offsets.push_back(offsets.back() + room_in_slab(*constant, store));
    elements += static_cast<double>(constant->size());
  }
  // Less than this stays in the cache.
  constexpr int64_t kLeastBytes = 16 << 20;
  const std::shared_ptr<void> slab = offsets.back() >= kLeastBytes ? allocate(offsets.back()) : nullptr;

  std::vector<Tensor> loaded(constants.size());
  parallel_for(std::ssize(constants), threads_worth(elements, threads), [&](int64_t i) {
    const Tensor alone = store != nullptr ? store->load(*constants[i]) : constants[i]->load();
    loaded[i] = alone;
    if (!slab || offsets[i] == offsets[i + 1]) return;
    std::byte* place = static_cast<std::byte*>(slab.get()) + offsets[i];
    std::copy_n(alone.bytes(), alone.byte_size(), place);
    loaded[i] = Tensor(alone.dtype(), Geometry::dense(alone.shape()), place, slab);
  });
  return loaded;
}

}  // namespace axil::runtime
