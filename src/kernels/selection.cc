// The loops over keys are plain ones, which the compiler vectorises for each instruction set.
#include "kernels/selection.h"

#include <algorithm>
#include <limits>
#include <span>

#include "base/rounding.h"
#include "base/sort.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/selection.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// Keys that are looked at together, to see whether any of them matters.
constexpr int64_t kChunk = 32;

/// The wanted elements get the smallest keys.
template <class T>
HWY_INLINE SortKey<T> flip_for(const Selection& job) {
  return job.largest ? -1 : 0;
}

template <class Key>
HWY_INLINE Key least_of(const Key* keys, int64_t count) {
  Key least = std::numeric_limits<Key>::max();
  for (int64_t i = 0; i < count; ++i) least = std::min(least, keys[i]);
  return least;
}

/// There must be one, and whole chunks of keys.
template <class Key>
HWY_INLINE int64_t position_of(const Key* keys, Key wanted) {
  for (int64_t start = 0;; start += kChunk) {
    Key found = kChunk;
    for (Key i = 0; i < kChunk; ++i) found = std::min<Key>(found, keys[start + i] == wanted ? i : kChunk);
    if (found < kChunk) return start + found;
  }
}

/// For very few: each in a pass of its own. Fails if it comes to the key that marks those that are taken.
template <class Key>
HWY_INLINE bool select_by_passes(Key* keys, int64_t padded, std::span<Ranked<Key>> best) {
  constexpr Key kTaken = std::numeric_limits<Key>::max();
  size_t count = 0;
  for (; count < best.size(); ++count) {
    const Key least = least_of(keys, padded);
    if (least == kTaken) break;
    best[count] = {least, position_of(keys, least)};
    keys[best[count].index] = kTaken;
  }
  for (const Ranked<Key>& taken : best.first(count)) keys[taken.index] = taken.key;
  return count == best.size();
}

/// Keeps the candidates that beat the k-th best so far, which after a while are very few.
template <class Key>
HWY_INLINE void select_by_threshold(const Key* keys, int64_t length, int64_t k, Ranked<Key>* candidates,
                                    int64_t room) {
  int64_t count = std::min(length, room);
  for (int64_t i = 0; i < count; ++i) candidates[i] = {keys[i], i};
  for (int64_t next = count; next < length;) {
    std::nth_element(candidates, candidates + k - 1, candidates + count);
    const Key threshold = candidates[k - 1].key;
    for (count = k; next < length && count + kChunk <= room; next += kChunk) {
      if (least_of(keys + next, kChunk) >= threshold) continue;
      for (int64_t i = next; i < next + kChunk; ++i) {
        candidates[count] = {keys[i], i};
        count += keys[i] < threshold ? 1 : 0;
      }
    }
  }
  if (length <= room && 4 * k > length) return sort_by_key(std::span(candidates, count), candidates + room);
  std::nth_element(candidates, candidates + k - 1, candidates + count);
  std::sort(candidates, candidates + k);
}

template <class T>
void select_as(const Selection& job) {
  using Key = SortKey<T>;
  const int64_t length = job.length;
  const int64_t padded = round_up(length, kChunk);
  const Key flip = flip_for<T>(job);
  const auto* x = static_cast<const T*>(job.x);
  Key* keys = scratch<Key>(Scratch::Task, padded);
  if (job.stride == 1) {
    for (int64_t i = 0; i < length; ++i) keys[i] = sort_key(x[i]) ^ flip;
  } else {
    for (int64_t i = 0; i < length; ++i) keys[i] = sort_key(x[i * job.stride]) ^ flip;
  }
  std::fill(keys + length, keys + padded, std::numeric_limits<Key>::max());
  if (job.last_of_equals) std::reverse(keys, keys + length);

  const int64_t room = 4 * job.k > length ? padded : round_up(2 * job.k, kChunk) + kChunk;
  auto* best = scratch<Ranked<Key>>(Scratch::Pointers, 2 * room);
  constexpr int64_t kMostPasses = 10;
  constexpr int64_t kMostKeysInPasses = 8192;
  const bool takes_passes = job.k == 1 || (job.k <= kMostPasses && job.k * length <= kMostKeysInPasses);
  if (!takes_passes || !select_by_passes(keys, padded, std::span(best, job.k)))
    select_by_threshold(keys, length, job.k, best, room);
  for (int64_t i = 0; i < job.k; ++i)
    job.indices[i * job.stride] = job.last_of_equals ? length - 1 - best[i].index : best[i].index;
}

template <class T>
HWY_FLATTEN void select_columns_as(const Selection& job, int64_t count) {
  using Key = SortKey<T>;
  const Key flip = flip_for<T>(job);
  const int64_t first = job.last_of_equals ? job.length - 1 : 0;
  const int64_t step = job.last_of_equals ? -1 : 1;
  Key* best = scratch<Key>(Scratch::Task, 2 * count);
  Key* found = best + count;
  std::fill_n(best, count, std::numeric_limits<Key>::max());
  std::fill_n(found, count, static_cast<Key>(first));
  for (int64_t row = first, left = job.length; left > 0; row += step, --left) {
    const T* x = static_cast<const T*>(job.x) + row * job.stride;
    AXIL_INDEPENDENT for (int64_t i = 0; i < count; ++i) {
      const Key key = sort_key(x[i]) ^ flip;
      const Key is_better = key < best[i] ? -1 : 0;
      found[i] ^= (found[i] ^ static_cast<Key>(row)) & is_better;
      best[i] = std::min(best[i], key);
    }
  }
  std::copy_n(found, count, job.indices);
}

void select_line(const Selection& job) {
  switch (job.dtype) {
    case DType::Float32: return select_as<float>(job);
    case DType::Float64: return select_as<double>(job);
    case DType::Int32: return select_as<int32_t>(job);
    default: return select_as<int64_t>(job);
  }
}

void select_columns(const Selection& job, int64_t count) {
  switch (job.dtype) {
    case DType::Float32: return select_columns_as<float>(job, count);
    case DType::Float64: return select_columns_as<double>(job, count);
    case DType::Int32: return select_columns_as<int32_t>(job, count);
    default: return select_columns_as<int64_t>(job, count);
  }
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(select_line);
HWY_EXPORT(select_columns);

void select_in_line(const Selection& line) { HWY_DYNAMIC_DISPATCH(select_line)(line); }

void select_in_columns(const Selection& first_line, int64_t count) {
  HWY_DYNAMIC_DISPATCH(select_columns)(first_line, count);
}

}  // namespace axil::kernels
#endif
