// What the operators on indices share.
#pragma once

#include <cstring>

#include "cpu/element_types.h"
#include "ops/movement/indexing.h"

namespace axil::cpu {

/// ops::checked_index(), with the usual case inline.
inline int64_t position_for(int64_t index, int64_t size) {
  return static_cast<uint64_t>(index) < static_cast<uint64_t>(size) ? index : ops::checked_index(index, size);
}

/// Calls `visit` with a function that copies `bytes` bytes. For a single element it is one instruction.
template <class Visitor>
void with_copier(int64_t bytes, Visitor visit) {
  if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
    return visit([bytes](std::byte* to, const std::byte* from) { std::memcpy(to, from, bytes); });
  with_bits(bytes, [&]<class Bits>(Bits /*zero*/) {
    visit([](std::byte* to, const std::byte* from) { std::memcpy(to, from, sizeof(Bits)); });
  });
}

/// Copies the slices of `bytes` bytes at some positions, which are in range, to lie one after the other.
inline void copy_slices(const std::byte* from, const int64_t* positions, int64_t count, int64_t bytes,
                        std::byte* to) {
  with_copier(bytes, [=](auto copy) {
    for (int64_t i = 0; i < count; ++i) copy(to + i * bytes, from + positions[i] * bytes);
  });
}

}  // namespace axil::cpu
