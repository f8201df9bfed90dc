// Lowering chooses a scheme by its cost, so these tests call the kernels themselves, with every scheme.
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>

#include "kernels/conv/winograd_plan.h"
#include "kernels/target.h"
#include "support/cases.h"
#include "support/dice.h"
#include "support/instruction_sets.h"

namespace axil::kernels {
namespace {

WindowAxis any_axis(Dice& dice, int longest_kernel, int most_results) {
  WindowAxis axis{.output = dice.between(1, most_results),
                  .kernel = dice.between(1, longest_kernel),
                  .stride = dice.one_of({1, 1, 2, 3}),
                  .dilation = dice.one_of({1, 1, 2, 3})};
  axis.pad_before = dice.between(0, static_cast<int>(axis.reach(1)) - 1);
  axis.input = std::max<int64_t>(axis.reach(axis.output) - axis.pad_before - dice.between(0, 3), 1);
  return axis;
}

struct Layer {
  Winograd scheme;
  Windows windows;
  int64_t filters;
  Tensor x;
  Tensor weights;  ///< [taps * channels, filters]

  explicit Layer(Dice& dice) : filters(dice.awkward_size(80)) {
    const bool is_square = dice.chance(0.5);
    const auto [tile, taps] = is_square ? kSquareForms[dice.bits() % kSquareForms.size()]
                                        : kLineForms[dice.bits() % kLineForms.size()];
    scheme = {tile, taps, {is_square, is_square, is_square}, false, lanes() >= 8 && dice.chance(0.4)};
    scheme.axes[dice.between(0, 2)] = !is_square;
    const auto axis = [&](int i) {
      return scheme.axes[i] ? any_axis(dice, is_square ? 6 : 13, is_square ? 9 : 25) : any_axis(dice, 2, 2);
    };
    windows = {dice.between(1, 2), axis(0), axis(1), axis(2), 12 + dice.awkward_size(24)};
    x = dice.evenly({windows.batch, windows.z.input, windows.y.input, windows.x.input, windows.channels}, -1,
                    1);
    // No weight is near zero, so each output that reads an outlier is of its size.
    weights = dice.evenly({windows.taps() * windows.channels, filters}, 0.5, 1);
  }

  /// A piece of r taps must fit each transformed axis.
  bool is_possible() const {
    const WinogradPlan plan(scheme, windows, filters);
    return plan.y.whole_pieces > 0 && plan.x.whole_pieces > 0;
  }

  /// With no scheme, by the indirect GEMM.
  std::vector<float> convolve(const Winograd* by, int threads) const {
    const MatrixLayout layout{weights.dim(0), filters};
    const Tensor packed = Tensor::empty(
        DType::Float32, {by != nullptr ? transformed_size(*by, windows, filters) : layout.size()});
    std::vector<float> y(windows.pixels() * filters);
    const Convolution conv{.windows = windows,
                           .groups = 1,
                           .filters = filters,
                           .x = x.data<float>(),
                           .x_strides = ImageStrides::dense(windows),
                           .weights = packed.data<float>(),
                           .y = y.data()};
    if (by != nullptr) {
      transform_weights(*by, windows, filters, weights.data<float>(), packed.data<float>());
      convolve_winograd(*by, conv, threads);
    } else {
      layout.pack(weights.data<float>(), filters, 1, packed.bytes());
      convolve_indirect(conv, threads);
    }
    return y;
  }

  /// The tolerance is of each result, or of a usual one if that is larger.
  void expect_like_direct(double tolerance) const {
    const std::vector<float> wanted = convolve(nullptr, 1);
    const std::vector<float> got = convolve(&scheme, 1);
    const double usual = std::sqrt(static_cast<double>(weights.dim(0)));
    for (size_t i = 0; i < got.size(); ++i) {
      if (got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]))) continue;
      ASSERT_NEAR(got[i], wanted[i], tolerance * std::max<double>(std::abs(wanted[i]), usual))
          << "element " << i;
    }
    // Few threads take groups of tiles, and many go through the stages together.
    for (const int threads : {2, 12})
      EXPECT_EQ(std::memcmp(convolve(&scheme, threads).data(), got.data(), got.size() * sizeof(float)), 0);
  }
};

template <class Check>
void for_each_layer(int seeds, Check check) {
  for (const auto& [name, mask] : instruction_sets()) {
    hwy::SetSupportedTargetsForTest(mask);
    for (int seed = 0; seed < affordable_cases(seeds); ++seed) {
      Dice dice(seed);
      Layer layer(dice);
      while (!layer.is_possible()) layer = Layer(dice);
      SCOPED_TRACE(testing::Message()
                   << "seed " << seed << " on " << name << ": " << layer.scheme.describe());
      check(dice, layer);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Winograd, TakesAnyKernelStrideDilationAndAxes) {
  for_each_layer(60, [](Dice& /*dice*/, const Layer& layer) { layer.expect_like_direct(1e-5); });
}

TEST(Winograd, KeepsAnOutlierToItsWindowsInEveryScheme) {
  for_each_layer(40, [](Dice& dice, const Layer& layer) {
    layer.x.data<float>()[dice.bits() % layer.x.size()] = dice.one_of({1e9F, -1e30F, HUGE_VALF, NAN, -1e5F});
    layer.expect_like_direct(1e-4);
  });
}

TEST(Winograd, HidesAHugeMarkerBehindWeightsOfZero) {
  for_each_layer(30, [](Dice& dice, const Layer& layer) {
    for (float& weight : std::span(layer.weights.data<float>(), layer.weights.size()))
      weight = dice.chance(0.5) ? 0 : weight;
    layer.x.data<float>()[dice.bits() % layer.x.size()] = dice.one_of({3e38F, -1e30F});
    layer.expect_like_direct(1e-4);
  });
}

}  // namespace
}  // namespace axil::kernels
