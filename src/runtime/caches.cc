#include "runtime/caches.h"

#include <algorithm>
#include <utility>

#include "base/rounding.h"
#include "base/watch.h"
#include "tensor/copy.h"

namespace axil::runtime {
namespace {

bool holds(const Cache& cache, const Tensor& tensor) { return cache.storage.owner() == tensor.owner(); }

bool has_room(const Cache& cache, int axis, int64_t length) {
  for (int other = 0; other < cache.content.rank(); ++other) {
    if (other != axis && cache.storage.dim(other) != cache.content.dim(other)) return false;
  }
  return length <= cache.storage.dim(axis);
}

/// Growing by a share keeps the cost of moves constant for each entry, and a small share wastes little.
int64_t capacity_with_slack(int64_t length) {
  constexpr int64_t kGranule = 128;
  return round_up(length + length / 8 + kGranule / 2, kGranule);
}

int64_t capacity_of(const Cache& cache, int axis, int64_t length) {
  return has_room(cache, axis, length) ? cache.storage.dim(axis) : capacity_with_slack(length);
}

Tensor with_length(const Tensor& like, int axis, int64_t length) {
  Shape shape = like.shape();
  shape[axis] = length;
  return Tensor::empty(like.dtype(), std::move(shape));
}

}  // namespace

CacheLoan::CacheLoan(std::span<Cache> caches) {
  lent_.reserve(caches.size());
  for (Cache& cache : caches) {
    if (cache.storage.defined()) lent_.push_back(&cache);
  }
}

CacheLoan::~CacheLoan() {
  // Not even a cancelled run may leave this half done.
  Watch* const watch = std::exchange(current_watch(), nullptr);
  for (size_t i = saved_.size(); i-- > 0;) copy_elements(saved_[i].elements, saved_[i].place);
  current_watch() = watch;
}

Cache* CacheLoan::find(const Tensor& tensor) const {
  const auto found = std::ranges::find_if(lent_, [&](const Cache* cache) { return holds(*cache, tensor); });
  return found != lent_.end() && (*found)->content.geometry() == tensor.geometry() ? *found : nullptr;
}

void CacheLoan::withhold(const Datum& input) {
  if (lent_.empty() || !input.is_tensor()) return;
  std::erase_if(lent_, [&](const Cache* cache) { return holds(*cache, input.tensor()); });
}

int64_t CacheLoan::capacity_for(const Tensor& past, int axis, int64_t length) const {
  const Cache* cache = find(past);
  return cache != nullptr ? capacity_of(*cache, axis, length) : length;
}

Tensor CacheLoan::extend(Datum& past, int axis, int64_t length, int threads) {
  Cache* cache = find(past.tensor());
  if (cache == nullptr) return with_length(past.tensor(), axis, length);
  if (!has_room(*cache, axis, length)) {
    const Tensor storage = with_length(cache->content, axis, capacity_with_slack(length));
    const Tensor content = storage.slice(axis, 0, cache->content.dim(axis));
    copy_elements(cache->content, content, threads);
    // The old storage goes at once, so that only one cache at a time exists twice.
    *cache = {content, storage};
    past = content;
  }
  return cache->storage.slice(axis, 0, length);
}

void CacheLoan::preserve(const Tensor& part) { saved_.push_back({part, part.clone()}); }

}  // namespace axil::runtime
