// Stable sorting of numbers, by way of integer keys.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

namespace axil {

template <class T>
using SortKey = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

/// Keys are in the order of their numbers. Both zeros have one key, and so do all NaNs, which is the largest.
template <class T>
SortKey<T> sort_key(T x) {
  using Key = SortKey<T>;
  if constexpr (std::is_integral_v<T>) {
    return x;
  } else {
    constexpr Key kLargest = std::numeric_limits<Key>::max();
    const auto bits = std::bit_cast<Key>(x);
    const Key magnitude = bits & kLargest;
    const Key with_sign = bits < 0 ? -magnitude : magnitude;
    return magnitude > std::bit_cast<Key>(std::numeric_limits<T>::infinity()) ? kLargest : with_sign;
  }
}

template <class Key>
struct Ranked {
  Key key;
  int64_t index;

  bool operator<(const Ranked& other) const {
    return key < other.key || (key == other.key && index < other.index);
  }
};

/// Sorts entries whose indices ascend. `spare` has room for as many.
void sort_by_key(std::span<Ranked<int32_t>> entries, Ranked<int32_t>* spare);
void sort_by_key(std::span<Ranked<int64_t>> entries, Ranked<int64_t>* spare);

}  // namespace axil
