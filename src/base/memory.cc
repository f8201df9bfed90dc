#include "base/memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "base/budget.h"
#include "base/checked.h"

namespace axil {
namespace {

/// Large buffers are walked from end to end, where huge pages save most page faults and TLB misses.
void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr size_t kHugePage = size_t{2} << 20;
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace

std::shared_ptr<void> allocate(size_t bytes) {
  Reservation reservation(bytes);
#ifdef __SANITIZE_ADDRESS__
  size_t room = std::max<size_t>(bytes, 1);  // exact, so that a step past either end is seen
  void* block = nullptr;
  if (posix_memalign(&block, kAlignment, room) != 0) block = nullptr;
#else
  // glibc's aligned blocks miss its thread cache, and it never reuses one for another of the same size.
  size_t room = bytes + kAlignment;
  void* block = std::malloc(room);
#endif
  if (block == nullptr) throw MemoryLimitError(str("out of memory: {} bytes could not be allocated", bytes));
  void* memory = block;
  std::align(kAlignment, bytes, memory, room);
  prefer_huge_pages(memory, bytes);
  return {memory, [block, reserved = std::move(reservation)](void* /*memory*/) { std::free(block); }};
}

void Buffer::grow(size_t count, size_t element_size) {
  const size_t bytes = checked_mul(static_cast<int64_t>(count), static_cast<int64_t>(element_size));
  const BudgetScope unbudgeted(BudgetScope::kNone);
  memory_.reset();
  memory_ = allocate(bytes);
  capacity_ = bytes;
}

}  // namespace axil
