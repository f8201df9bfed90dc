#include "base/parallel.h"

#include <gmock/gmock.h>

#include <cfenv>
#include <stdexcept>
#include <thread>

#include "base/lockstep.h"

namespace axil {
namespace {

void expect_each_once(int count, int threads) {
  std::vector<int> calls(count);
  parallel_for(count, threads, [&](int64_t i) { ++calls[i]; });
  EXPECT_THAT(calls, testing::Each(1));
}

TEST(ParallelFor, ServesSeveralCallersAtOnce) {
  std::vector<std::jthread> callers;
  for (int threads = 1; threads <= 4; ++threads) {
    callers.emplace_back([threads] {
      for (int count = 0; count < 200; ++count) expect_each_once(count, threads);
    });
  }
}

TEST(ParallelFor, RoundsEverywhereAsItsCallerDoes) {
  expect_each_once(8, 3);
  std::vector<int> modes(32);
  std::fesetround(FE_UPWARD);
  parallel_for(std::ssize(modes), 3, [&](int64_t i) {
    modes[i] = std::fegetround();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  });
  std::fesetround(FE_TONEAREST);
  EXPECT_THAT(modes, testing::Each(FE_UPWARD));
}

TEST(ParallelFor, Nests) {
  parallel_for(8, 3, [](int64_t /*i*/) { expect_each_once(8, 3); });
}

TEST(ParallelFor, RethrowsAndGoesOnWorking) {
  const auto fail_late = [](int64_t i) {
    if (i == 63) throw std::runtime_error("late");
  };
  EXPECT_THROW(parallel_for(64, 3, fail_late), std::runtime_error);
  expect_each_once(64, 3);
}

TEST(ParallelRounds, BeginsEachRoundAfterAllPartsOfTheLast) {
  const auto expect_in_order = [](int parts) {
    constexpr int kRounds = 200;
    std::vector calls(kRounds, std::vector<int>(parts));
    parallel_rounds(kRounds, parts, [&](int64_t round, int part) {
      if (round > 0) {
        EXPECT_THAT(calls[round - 1], testing::Each(1));
      }
      ++calls[round][part];
    });
    EXPECT_THAT(calls.back(), testing::Each(1));
  };
  for (int parts = 1; parts <= 4; ++parts) expect_in_order(parts);
  // Inside a task, no other thread comes.
  parallel_for(2, 2, [&](int64_t /*i*/) { expect_in_order(3); });
}

TEST(ParallelRounds, EndsOnEveryThreadWhenOneThrows) {
  const auto fail_once = [](int64_t round, int part) {
    if (round == 500 && part == 1) throw std::runtime_error("late");
    EXPECT_LE(round, 500);
  };
  EXPECT_THROW(parallel_rounds(1000, 3, fail_once), std::runtime_error);
}

}  // namespace
}  // namespace axil
