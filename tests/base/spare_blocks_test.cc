#include "base/spare_blocks.h"

#include <gtest/gtest.h>

#include "base/budget.h"
#include "base/error.h"

namespace axil {
namespace {

constexpr size_t kSmall = 1 << 20;
constexpr size_t kHuge = 16 << 20;

/// Where a run of that size worked.
const std::byte* run_of(SpareBlocks& spares, size_t bytes, const void* model = nullptr) {
  return SpareBlocks::Loan(model, spares).reserve(bytes);
}

TEST(SpareBlocks, FreesWhatWasIdleFromOneSweepToTheNext) {
  SpareBlocks spares;
  run_of(spares, kHuge);
  spares.sweep();
  EXPECT_EQ(spares.bytes(), kHuge);
  spares.sweep();
  EXPECT_EQ(spares.bytes(), 0);
}

TEST(SpareBlocks, ServesRunsOfAlternatingSizesFromOneBlock) {
  SpareBlocks spares;
  const std::byte* block = run_of(spares, kHuge);
  for (int period = 0; period < 5; ++period) {
    EXPECT_EQ(run_of(spares, kSmall), block);
    EXPECT_EQ(run_of(spares, kHuge), block);
    spares.sweep();
    EXPECT_EQ(spares.bytes(), kHuge);
  }
}

TEST(SpareBlocks, DoesNotKeepAHugeBlockForSmallRunsThatNeverPause) {
  SpareBlocks spares;
  run_of(spares, kHuge);
  for (int period = 0; period < 3; ++period) {
    SpareBlocks::Loan loan(nullptr, spares);
    loan.reserve(kSmall);
    spares.sweep();
  }
  EXPECT_EQ(spares.bytes(), kSmall);
}

TEST(SpareBlocks, KeepsTheBlockOfARunThatOutlastsManySweeps) {
  SpareBlocks spares;
  SpareBlocks::Loan loan(nullptr, spares);
  loan.reserve(kHuge);
  for (int period = 0; period < 3; ++period) spares.sweep();
  loan.end();
  EXPECT_EQ(spares.bytes(), kHuge);
}

TEST(SpareBlocks, ReplacesABlockThatIsTooSmall) {
  SpareBlocks spares;
  for (size_t bytes = kSmall; bytes <= kHuge; bytes += kSmall) run_of(spares, bytes);
  EXPECT_EQ(spares.bytes(), kHuge);
}

TEST(SpareBlocks, ShrinksToOneCallerAfterABurst) {
  SpareBlocks spares;
  {
    SpareBlocks::Loan first(nullptr, spares);
    const std::byte* taken = first.reserve(kSmall);
    EXPECT_NE(run_of(spares, kSmall), taken);
  }
  EXPECT_EQ(spares.bytes(), 2 * kSmall);
  for (int period = 0; period < 2; ++period) {
    run_of(spares, kSmall);
    spares.sweep();
  }
  EXPECT_EQ(spares.bytes(), kSmall);
}

TEST(SpareBlocks, ForgetsOnlyWhatAModelHadLast) {
  SpareBlocks spares;
  const int models[2] = {};
  run_of(spares, kSmall, &models[0]);
  run_of(spares, kSmall, &models[1]);
  spares.forget(&models[0]);
  EXPECT_EQ(spares.bytes(), kSmall);
  spares.forget(&models[1]);
  EXPECT_EQ(spares.bytes(), 0);
}

TEST(SpareBlocks, GetsScratchBackWhenItsThreadLeavesTheRun) {
  const auto budget = std::make_shared<Budget>(SIZE_MAX);
  const int use = 0;
  SpareBlocks& spares = SpareBlocks::of_process();
  {
    const BudgetScope run(budget);
    const std::byte* room = borrow_for_run(&use, kHuge);
    {
      const BudgetScope folding(budget);
    }
    EXPECT_EQ(spares.bytes(), 0);
    EXPECT_EQ(borrow_for_run(&use, kHuge), room);
  }
  EXPECT_EQ(spares.bytes(), kHuge);
  spares.forget(&use);
}

TEST(SpareBlocks, LendALargeResultsMemoryAgainOnlyOnceItIsReleased) {
  const BudgetPtr budget = std::make_shared<Budget>(2 * kLargeResultBytes);
  const BudgetScope scope(budget);
  std::shared_ptr<void> first = allocate_large_result(kLargeResultBytes);
  const std::shared_ptr<void> second = allocate_large_result(kLargeResultBytes);
  const void* place = first.get();
  EXPECT_NE(second.get(), place);
  EXPECT_THROW(allocate_large_result(kLargeResultBytes), MemoryLimitError);

  const size_t spare = SpareBlocks::of_results().bytes();
  first.reset();
  EXPECT_EQ(SpareBlocks::of_results().bytes(), spare + kLargeResultBytes);
  EXPECT_EQ(allocate_large_result(kLargeResultBytes).get(), place);
}

}  // namespace
}  // namespace axil
