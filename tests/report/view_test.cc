#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "report/view/ui_log.h"

namespace axil::report {
namespace {

TEST(Statistics, LeaveOutWhatIsNotFinite) {
  const Statistics found =
      statistics_of(Tensor::of<float>({6}, {0, 2, NAN, 4, -INFINITY, 10}, DType::Float16));
  EXPECT_EQ(found.min, 0);
  EXPECT_EQ(found.max, 10);
  EXPECT_DOUBLE_EQ(found.mean, 4);
  EXPECT_DOUBLE_EQ(found.deviation, std::sqrt(14.0));
  EXPECT_EQ(found.zeros, 1);
  EXPECT_EQ(found.not_finite, 2);
  EXPECT_EQ(std::accumulate(found.bins.begin(), found.bins.end(), int64_t{0}), 4);
}

TEST(Statistics, HoldForExtremeAndForEqualElements) {
  EXPECT_DOUBLE_EQ(statistics_of(Tensor::of<double>({2}, {-1e308, 1e308})).deviation, 1e308);
  EXPECT_DOUBLE_EQ(statistics_of(Tensor::of<double>({2}, {1e12, 1e12 + 2})).deviation, 1);
  const Statistics equal = statistics_of(Tensor::of<int8_t>({3}, {-7, -7, -7}));
  EXPECT_EQ(equal.mean, -7);
  EXPECT_EQ(equal.deviation, 0);
}

TEST(Curves, AreThinnedWithoutLosingSpikesOrEnds) {
  UiLog log;
  for (int32_t i = 100'000; i-- > 0;) {
    log.scalars.push_back({{.name = "loss", .iteration = i}, i == 777 ? 50 : i == 778 ? NAN : std::sin(i)});
  }
  for (int32_t i = 0; i < 4500; ++i) log.scalars.push_back({{.name = "rate", .iteration = i}, 1});
  View view;
  add_events(log, view, 10'000);
  EXPECT_EQ(view.curves.at(1).values.size(), 4500U);
  const View::Curve& curve = view.curves.at(0);
  EXPECT_LE(curve.values.size(), 5503U);
  EXPECT_EQ(curve.values.size() + curve.omitted, 100'000U);
  EXPECT_TRUE(std::ranges::is_sorted(curve.iterations));
  EXPECT_EQ(curve.iterations.front(), 0);
  EXPECT_EQ(curve.iterations.back(), 99'999);
  EXPECT_EQ(std::ranges::count(curve.values, 50), 1);
  EXPECT_EQ(std::ranges::count(curve.iterations, 778), 1);
}

TEST(Curves, AreOneForEachRunOfTraining) {
  UiLog log;
  for (const int32_t i : {0, 1, 1, 2, 0, 1}) log.scalars.push_back({{.name = "loss", .iteration = i}, 1});
  View view;
  add_events(log, view);
  ASSERT_EQ(view.curves.size(), 2U);
  EXPECT_EQ(view.curves[0].iterations, (std::vector<int64_t>{0, 1, 1, 2}));
  EXPECT_EQ(view.curves[1].iterations, (std::vector<int64_t>{0, 1}));
  EXPECT_EQ(view.curves[1].name, "loss, run 2");
}

}  // namespace
}  // namespace axil::report
