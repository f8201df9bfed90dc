#include "kernels/gemm/partition.h"

#include <gmock/gmock.h>

#include "base/rounding.h"
#include "support/dice.h"

namespace axil::kernels {
namespace {

TEST(GemmPartition, CoversEachElementOnceWithWholePanels) {
  Dice dice(0);
  for (int round = 0; round < 200; ++round) {
    const GemmShape shape{dice.between(1, 3), dice.awkward_size(200), dice.awkward_size(200),
                          dice.between(1, 900)};
    const int64_t width = dice.one_of({8, 16, 64});
    const int64_t granule = dice.one_of({1, 1, 4, 8});
    const GemmPartition partition(shape, width, dice.between(6, 100), dice.between(1, 40), granule);
    std::vector<int> visits(shape.items * shape.rows * shape.columns);
    for (int64_t task = 0; task < partition.tasks(); ++task) {
      const auto [item, first_row, rows, first_column, columns] = partition.block(task);
      ASSERT_EQ(first_column % width, 0);
      ASSERT_EQ(first_row % granule, 0);
      ASSERT_GT(rows * columns, 0);
      for (int64_t i = 0; i < rows * columns; ++i)
        ++visits.at((item * shape.rows + first_row + i / columns) * shape.columns + first_column +
                    i % columns);
    }
    ASSERT_THAT(visits, testing::Each(1));
  }
}

TEST(GemmPartition, SplitsTheColumnsOfAGemvAndTheRowsOfATallProduct) {
  const GemmPartition gemv({1, 1, 4096, 1024}, 64, 256, 8);
  EXPECT_GE(gemv.tasks(), 8);
  EXPECT_LE(gemv.block(0).columns, 4096 / 8);
  const GemmPartition tall({1, 10'000, 64, 64}, 64, 1024, 8);
  EXPECT_EQ(tall.tasks() % 8, 0);
  EXPECT_EQ(tall.block(0).columns, 64);
}

TEST(GemmPartition, GivesManyThreadsEvenShares) {
  Dice dice(1);
  for (int round = 0; round < 200; ++round) {
    const GemmShape shape{1, dice.between(190, 1000), 64 * dice.between(6, 50), 512};
    const int threads = dice.one_of({8, 12, 16, 24});
    const GemmPartition partition(shape, 64, 256, threads);
    int64_t largest = 0;
    for (int64_t task = 0; task < partition.tasks(); ++task)
      largest = std::max(largest, partition.block(task).rows * partition.block(task).columns);
    const int64_t longest_share = divide_up(partition.tasks(), threads) * largest;
    EXPECT_LE(longest_share * threads, shape.rows * shape.columns * 6 / 5)
        << shape.rows << " x " << shape.columns;
  }
}

}  // namespace
}  // namespace axil::kernels
