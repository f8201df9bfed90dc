// Large working memory, which stays with the process only for as long as runs keep needing it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace axil {

/// Blocks that are between two loans. Any model's run may take one, and finds its pages there already.
class SpareBlocks {
 public:
  /// Room for one piece of work, which goes back to the spare blocks when that ends.
  class Loan;

  /// While it holds more than `unswept_bytes`, a thread sweeps it every few seconds. It must then outlive
  /// that thread.
  explicit SpareBlocks(size_t unswept_bytes = SIZE_MAX) : unswept_bytes_(unswept_bytes) {}
  SpareBlocks(const SpareBlocks&) = delete;
  SpareBlocks& operator=(const SpareBlocks&) = delete;

  static SpareBlocks& of_process();
  /// Apart from the others, since a caller may keep a result for ever.
  static SpareBlocks& of_results();

  /// Frees the blocks of which no loan has needed half since the sweep before. One that is lent out for less
  /// goes when it comes back.
  void sweep();
  /// Frees those that this borrower had last.
  void forget(const void* borrower);
  size_t bytes() const;

 private:
  template <SpareBlocks& (*kInstance)()>
  static SpareBlocks* make_lasting();

  struct Block {
    std::shared_ptr<void> memory;
    size_t bytes = 0;
    const void* borrower = nullptr;
    uint64_t needed_at = 0;  ///< In sweeps.
  };

  Block take(size_t bytes);
  void give_back(Block block, bool was_needed) noexcept;
  template <class Predicate>
  void free_if(Predicate is_unwanted);
  bool is_stale(const Block& block) const { return sweeps_ - block.needed_at >= 2; }
  size_t total_bytes() const;
  bool needs_sweeper() const { return total_bytes() > unswept_bytes_; }
  void start_sweeper() noexcept;

  const size_t unswept_bytes_;
  std::vector<Block> blocks_;  // the smallest first, and of equals the latest
  uint64_t sweeps_ = 0;
  bool has_sweeper_ = false;
};

class SpareBlocks::Loan {
 public:
  explicit Loan(const void* borrower, SpareBlocks& spares = of_process())
      : spares_(spares), borrower_(borrower) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { end(); }

  const void* borrower() const { return borrower_; }
  /// What the room held is lost if it has to grow. It counts against the process's budget alone.
  std::byte* reserve(size_t bytes);
  /// It may reserve again afterwards.
  void end() noexcept;

 private:
  SpareBlocks& spares_;
  const void* borrower_;
  Block block_;
  bool is_needed_ = false;
};

/// From this size on, malloc gives each block back to the system, which clears its pages again for the next
/// one.
inline constexpr size_t kLargeResultBytes = 32 << 20;
/// Like allocate(), but once the memory is released, a later result can have it.
std::shared_ptr<void> allocate_large_result(size_t bytes);

/// Room that is this thread's until it leaves the run that it works for, which is its outermost BudgetScope
/// that has a budget. There must be a current budget. The same `use` gives the same room.
std::byte* borrow_for_run(const void* use, size_t bytes);
/// For BudgetScope.
void end_loans_for_run() noexcept;

}  // namespace axil
