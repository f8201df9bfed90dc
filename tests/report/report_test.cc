#include <gtest/gtest.h>

#include "axil/timing.h"
#include "base/error.h"
#include "report/samples.h"

namespace axil::report {
namespace {

using namespace timing;

TEST(Latency, IsSummarizedByRank) {
  const Latency latency = summarize({10, 9, 8, 7, 6, 5, 4, 3, 2, 1});
  EXPECT_EQ(latency.runs, 10);
  EXPECT_EQ(latency.fastest, 1);
  EXPECT_EQ(latency.median, 5.5);
  EXPECT_EQ(latency.p90, 9);
  EXPECT_EQ(latency.slowest, 10);
}

TEST(Profile, TakesMediansOverRunsWithTheSameSteps) {
  const auto run = [](double conv, double pool) {
    return Profile{
        {.op = "pool", .seconds = pool}, {.op = "conv", .seconds = conv}, {.op = "pool", .seconds = 1}};
  };
  const Profile typical =
      median_profile({run(90, 2), run(5, 3), {{.op = "other", .seconds = 99}}, run(6, 1)});
  ASSERT_EQ(typical.size(), 3);
  EXPECT_EQ(typical[1].seconds, 6);
  EXPECT_EQ(typical[2].start, 8);

  const std::vector<KernelTotal> totals = totals_by_kernel(typical);
  ASSERT_EQ(totals.size(), 2);
  EXPECT_EQ(totals[0].op, "conv");
  EXPECT_EQ(totals[1].steps, 2);
  EXPECT_EQ(totals[1].seconds, 3);
}

TEST(Profile, AddsUpTheStepsOfALayer) {
  const std::vector<LayerTotal> totals =
      totals_by_layer({{.origins = {R"(MatMul "/model/layers.10/mlp/up/MatMul")"}, .seconds = 2},
                       {.origins = {R"(MatMul "/lm_head/MatMul")"}, .seconds = 4},
                       {.origins = {R"(Add "/model/layers.10/Add_1")"}, .seconds = 3},
                       {.origins = {R"(Conv "stage1_unit2_conv")"}, .seconds = 1}});
  ASSERT_EQ(totals.size(), 3);
  EXPECT_EQ(totals[0].layer, "/model/layers.10");
  EXPECT_EQ(totals[0].seconds, 5);
  EXPECT_EQ(totals[1].layer, "/lm_head");
  EXPECT_EQ(totals[2].layer, "stage1");
}

TEST(Samples, GetSizesThatTheModelAccepts) {
  const Dim n = Dim::symbol("N"), h = Dim::symbol("H");
  const std::vector<Value> inputs = {{"state", DType::Float32, Dims{2, n}},
                                     {"x", DType::Float32, Dims{n, 3, h, h}, Layout::NCHW}};
  const Bindings usual = complete_sizes(inputs, {}, [](const Bindings&) {});
  EXPECT_EQ(random_input(inputs[1], usual, 0).tensor().shape(), (Shape{1, 3, 224, 224}));

  const Bindings strict = complete_sizes(
      inputs, {{"N", 4}}, [&](const Bindings& sizes) { check(h.evaluate(sizes) % 64 == 0, "no multiple"); });
  EXPECT_EQ(random_input(inputs[1], strict, 0).tensor().shape(), (Shape{4, 3, 256, 256}));
  EXPECT_THROW(complete_sizes(inputs, {}, [](const Bindings&) { fail("never"); }), Error);
}

}  // namespace
}  // namespace axil::report
