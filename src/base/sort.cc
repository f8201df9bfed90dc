#include "base/sort.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/watch.h"

namespace axil {
namespace {

/// A radix sort, which unlike one by comparisons has no branches to mispredict.
template <class Key>
void radix_sort(std::span<Ranked<Key>> entries, Ranked<Key>* spare) {
  constexpr size_t kFewestEntries = 32 * sizeof(Key);
  if (entries.size() < kFewestEntries) return std::sort(entries.begin(), entries.end());

  using Bits = std::make_unsigned_t<Key>;
  const auto [lowest, highest] = std::ranges::minmax(entries, {}, &Ranked<Key>::key);
  const auto origin = static_cast<Bits>(lowest.key);
  const int width = std::bit_width(static_cast<Bits>(highest.key) - origin);
  std::span from = entries;
  std::span to(spare, entries.size());
  for (int shift = 0; shift < width; shift += 8) {
    checkpoint();
    const auto digit = [&](const Ranked<Key>& entry) {
      return (static_cast<Bits>(entry.key) - origin) >> shift & 0xFF;
    };
    std::array<size_t, 256> starts{};
    for (const Ranked<Key>& entry : from) ++starts[digit(entry)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), size_t{0});
    for (const Ranked<Key>& entry : from) to[starts[digit(entry)]++] = entry;
    std::swap(from, to);
  }
  if (from.data() != entries.data()) std::ranges::copy(from, entries.begin());
}

}  // namespace

void sort_by_key(std::span<Ranked<int32_t>> entries, Ranked<int32_t>* spare) { radix_sort(entries, spare); }

void sort_by_key(std::span<Ranked<int64_t>> entries, Ranked<int64_t>* spare) { radix_sort(entries, spare); }

}  // namespace axil
