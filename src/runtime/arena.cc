#include "runtime/arena.h"

#include <algorithm>

#include "base/checked.h"
#include "base/memory.h"

namespace axil::runtime {
namespace {

int64_t padded(int64_t bytes) {
  constexpr auto kLine = static_cast<int64_t>(kAlignment);
  return checked_add(bytes, kLine - 1) / kLine * kLine;
}

}  // namespace

int64_t ArenaLayout::take(int64_t bytes) {
  bytes = padded(bytes);
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    const int64_t room = gap->end - gap->begin;
    if (room >= bytes && (best == gaps_.end() || room < best->end - best->begin)) best = gap;
  }
  if (best == gaps_.end()) {
    if (gaps_.empty() || gaps_.back().end != size_) gaps_.push_back({size_, size_});
    best = gaps_.end() - 1;
    size_ = best->end = checked_add(best->begin, bytes);
  }
  const int64_t offset = best->begin;
  best->begin += bytes;
  if (best->begin == best->end) gaps_.erase(best);
  return offset;
}

void ArenaLayout::give_back(int64_t offset, int64_t bytes) {
  if (bytes == 0) return;
  auto gap = std::ranges::lower_bound(gaps_, offset, {}, &Gap::begin);
  gap = gaps_.insert(gap, {offset, offset + padded(bytes)});
  if (const auto next = gap + 1; next != gaps_.end() && next->begin == gap->end) {
    gap->end = next->end;
    gaps_.erase(next);
  }
  if (gap != gaps_.begin() && gap[-1].end == gap->begin) {
    gap[-1].end = gap->end;
    gaps_.erase(gap);
  }
}

}  // namespace axil::runtime
