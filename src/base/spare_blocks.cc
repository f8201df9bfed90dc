#include "base/spare_blocks.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <forward_list>
#include <thread>
#include <utility>

#include "base/background_thread.h"
#include "base/brief_lock.h"
#include "base/budget.h"
#include "base/memory.h"

namespace axil {
namespace {

/// malloc may keep what is freed for itself, so the system gets the pages first.
void release_pages(void* memory, size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  if (std::align(page, page, memory, bytes) != nullptr) madvise(memory, bytes / page * page, MADV_DONTNEED);
}

thread_local std::forward_list<SpareBlocks::Loan> loans_for_run;

/// A loan that also counts against the budget of the run that made it.
class LargeResult {
 public:
  explicit LargeResult(size_t bytes) : budget_(BudgetScope::current()), bytes_(bytes) {
    if (budget_) budget_->take(bytes);
  }
  LargeResult(const LargeResult&) = delete;
  LargeResult& operator=(const LargeResult&) = delete;
  ~LargeResult() {
    if (budget_) budget_->give_back(bytes_);
  }

  std::byte* reserve() { return loan_.reserve(bytes_); }

 private:
  BudgetPtr budget_;
  size_t bytes_;
  SpareBlocks::Loan loan_{nullptr, SpareBlocks::of_results()};
};

}  // namespace

/// Never destroyed, as its thread may outlive main(). A forked child does not have that thread.
template <SpareBlocks& (*kInstance)()>
SpareBlocks* SpareBlocks::make_lasting() {
  pthread_atfork(nullptr, nullptr, [] { kInstance().has_sweeper_ = false; });
  // Less is not worth a thread, nor the page faults of the first run after a pause.
  constexpr size_t kUnsweptBytes = 32 << 20;
  return new SpareBlocks(kUnsweptBytes);
}

SpareBlocks& SpareBlocks::of_process() {
  static SpareBlocks* spares = make_lasting<of_process>();
  return *spares;
}

SpareBlocks& SpareBlocks::of_results() {
  static SpareBlocks* spares = make_lasting<of_results>();
  return *spares;
}

size_t SpareBlocks::bytes() const {
  const auto lock = brief_lock(this);
  return total_bytes();
}

size_t SpareBlocks::total_bytes() const {
  size_t total = 0;
  for (const Block& block : blocks_) total += block.bytes;
  return total;
}

template <class Predicate>
void SpareBlocks::free_if(Predicate is_unwanted) {
  while (true) {
    auto lock = brief_lock(this);
    const auto found = std::ranges::find_if(blocks_, is_unwanted);
    if (found == blocks_.end()) return;
    const Block block = std::move(*found);
    blocks_.erase(found);
    lock.unlock();
    release_pages(block.memory.get(), block.bytes);
  }
}

void SpareBlocks::sweep() {
  if (const auto lock = brief_lock(this)) ++sweeps_;
  free_if([&](const Block& block) { return is_stale(block); });
}

void SpareBlocks::forget(const void* borrower) {
  free_if([&](const Block& block) { return block.borrower == borrower; });
}

SpareBlocks::Block SpareBlocks::take(size_t bytes) {
  Block block;
  if (const auto lock = brief_lock(this); !blocks_.empty()) {
    // If none fits, the largest is replaced. So there are never more blocks than there were loans at once.
    const auto best =
        std::min(std::ranges::lower_bound(blocks_, bytes, {}, &Block::bytes), blocks_.end() - 1);
    block = std::move(*best);
    blocks_.erase(best);
  }
  if (block.bytes >= bytes) return block;
  block = {};
  const BudgetScope outlives_the_run(BudgetScope::kNone);
  return {.memory = allocate(bytes), .bytes = bytes};
}

void SpareBlocks::give_back(Block block, bool was_needed) noexcept try {
  auto lock = brief_lock(this);
  if (was_needed) block.needed_at = sweeps_;
  if (is_stale(block)) {
    lock.unlock();
    return release_pages(block.memory.get(), block.bytes);
  }
  const auto place = std::ranges::lower_bound(blocks_, block.bytes, {}, &Block::bytes);
  blocks_.insert(place, std::move(block));
  if (!has_sweeper_ && needs_sweeper()) start_sweeper();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a block that cannot be listed is freed
}

void SpareBlocks::start_sweeper() noexcept {
  const auto keep_sweeping = [this] {
    constexpr std::chrono::seconds kPeriod{5};
    while (true) {
      std::this_thread::sleep_for(kPeriod);
      sweep();
      const auto lock = brief_lock(this);
      has_sweeper_ = needs_sweeper();
      if (!has_sweeper_) return;
    }
  };
  // If that fails, the next block to come back tries again.
  has_sweeper_ = start_background_thread(keep_sweeping);
}

std::byte* SpareBlocks::Loan::reserve(size_t bytes) {
  if (bytes > block_.bytes) {
    end();
    block_ = spares_.take(bytes);
    block_.borrower = borrower_;
  }
  is_needed_ |= bytes > block_.bytes / 2;
  return static_cast<std::byte*>(block_.memory.get());
}

void SpareBlocks::Loan::end() noexcept {
  if (block_.memory) spares_.give_back(std::exchange(block_, {}), std::exchange(is_needed_, false));
}

std::shared_ptr<void> allocate_large_result(size_t bytes) {
  const auto result = std::make_shared<LargeResult>(bytes);
  return {result, result->reserve()};
}

std::byte* borrow_for_run(const void* use, size_t bytes) {
  // What follows the cache is not worth counting against a run, but an outlandish window must not get past.
  constexpr size_t kUncountedBytes = 16 << 20;
  if (bytes > kUncountedBytes) BudgetScope::current()->check_room(bytes);
  const auto found = std::ranges::find(loans_for_run, use, &SpareBlocks::Loan::borrower);
  return (found != loans_for_run.end() ? *found : loans_for_run.emplace_front(use)).reserve(bytes);
}

void end_loans_for_run() noexcept { loans_for_run.clear(); }

}  // namespace axil
