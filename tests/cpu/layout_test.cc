// What stands between convolutions, and must not take the channels out of the last axis.
#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>

#include "cpu/against_plain.h"
#include "ops/composites.h"
#include "ops/expr.h"
#include "ops/layers/conv.h"
#include "ops/layers/normalize.h"
#include "ops/layers/resize.h"

namespace axil::cpu {
namespace {

using namespace ops;
using expr::Expr;

/// [N, C, ...], from an input that is channels-last.
Expr channels_first(Sketch& s, const Tensor& image) {
  return Expr(s.b, s.input(image)).move_axis(image.rank() - 1, 1);
}

Expr mixed(Sketch& s, const Expr& x, int64_t filters) {
  const Value bias = s.chance(0.7) ? s.weights({filters}) : Value{};
  return {s.b,
          s.b.add(Conv{Window::of({1, 1})}, {x, s.weights({filters, x.dim(1).value(), 1, 1}, 0.2), bias})};
}

Expr enlarged(Sketch& s, const Expr& x, int64_t height, int64_t width) {
  using enum Resize::Filter;
  using enum Resize::Mapping;
  return x.apply(Resize{.axes = {{2, height}, {3, width}},
                        .filter = s.one_of({Nearest, Linear, Cubic}),
                        .mapping = s.one_of({HalfPixel, AlignCorners})});
}

TEST(GroupNorm, TakesEachSpellingAndALargeMean) {
  expect_like_plain({40, "GroupNorm", 3e-5}, [](Sketch& s) -> Value {
    const int64_t images = s.between(1, 3);
    const int64_t width = s.one_of({1, 1, 2, 5});
    const int64_t groups = 7 + s.awkward_size(30);
    const int64_t channels = groups * width;
    const double mean = s.one_of({0, 50});
    const Shape shape{images, s.between(2, 3), s.awkward_size(s.one_of({9, 300})) + 1, channels};
    const Expr x = channels_first(s, s.evenly(shape, mean - 1, mean + 1));
    const Dim pixels = shape[1] * shape[2];
    const bool is_flat = s.chance(0.5);
    const auto perhaps = [&] {
      const Shape sizes = is_flat ? Shape{groups, 1} : Shape{groups, s.one_of<int64_t>({1, width}), 1};
      return s.chance(0.4) ? Expr(s.b, s.weights(sizes)) : Expr();
    };
    const Dims grouped = is_flat ? Dims{images, groups, width * pixels} : Dims{images, groups, width, pixels};
    Expr y = x.reshape(grouped).apply(Norm{2, 1e-5}, {perhaps(), perhaps()}).reshape(x.shape());
    const auto style = [&] { return Expr(s.b, s.input({s.one_of<int64_t>({1, images}), channels, 1, 1})); };
    if (s.chance(0.6)) y = y * style();
    if (s.chance(0.6)) y = style() + y;
    return s.chance(0.5) ? y.apply(UnaryKind::Silu) : y;
  });
}

TEST(GroupNorm, KeepsAnOutlierToItsChannelAndAFlatOneZero) {
  expect_like_plain({15, "GroupNorm", 4e-6, true, 1}, [](Sketch& s) -> Value {
    const Tensor flat =
        s.evenly({2, 1, 11}, -1e4, 1e4).broadcast_to({2, 1 + s.awkward_size(900), 11}).clone();
    flat.data<float>()[s.bits() % flat.size()] = s.one_of({1e9F, 1e30F, -FLT_MAX, HUGE_VALF, NAN});
    return channels_first(s, flat).apply(Norm{2, 1e-12});
  });
}

TEST(Norm, IsRecognisedOverTheChannelsOfAnImage) {
  expect_like_plain({2, "RowNorm", 1e-5}, [](Sketch& s) -> Value {
    const Expr x = mixed(s, {s.b, s.input({2, 6, 4, 5})}, 24);
    const Expr centered = x - x.mean({1});
    const Expr y = centered / ((centered * centered).mean({1}) + 1e-6).apply(UnaryKind::Sqrt);
    return y * Expr(s.b, s.weights({24, 1, 1}));
  });
}

TEST(Convolve, MixesThePartsOfAPyramidWhileTheyAreSmall) {
  expect_like_plain({15, "float32[2,3,4,17]", 4e-6}, [](Sketch& s) -> Value {
    expr::Exprs parts{enlarged(s, {s.b, s.input({2, 40, 3, 4})}, 9, 8)};
    if (s.chance(0.6)) parts.emplace_back(s.b, s.input({2, 5, 9, 8}));
    if (s.chance(0.6)) parts.push_back(enlarged(s, {s.b, s.input({2, 33, 1, 2})}, 9, 8));
    if (s.chance(0.4)) parts.insert(parts.begin(), Expr(s.b, s.input({2, 7, 9, 8})));
    return mixed(s, expr::concat(parts, 1), 17).apply(UnaryKind::Relu);
  });
}

TEST(Resize, AddsTheNextLevelOfAPyramid) {
  expect_like_plain({12, ", residual"}, [](Sketch& s) -> Value {
    const int64_t channels = 4 + s.awkward_size(40);
    const Expr coarse = channels_first(s, s.evenly({2, 3, 4, channels}, -1, 1));
    const Expr fine = channels_first(s, s.evenly({2, 7, 8, channels}, -1, 1));
    return fine.apply(UnaryKind::Abs) + enlarged(s, coarse, 7, 8);
  });
}

TEST(Resize, EnlargesAResultAfterItIsTransposed) {
  expect_like_plain({4, "float32[2,5,3,20]"}, [](Sketch& s) -> Value {
    return enlarged(s, mixed(s, {s.b, s.input({2, 6, 3, 4})}, 5), 11, 20);
  });
}

TEST(Convolve, ShufflesWholePixels) {
  expect_like_plain({10, "float32[2,4,3,5,21]"}, [](Sketch& s) -> Value {
    const Expr x = mixed(s, {s.b, s.input({2, 6, 4, 5})}, 63);
    return expr::depth_to_space(s.chance(0.5) ? x.apply(UnaryKind::Relu) : x, 3, s.chance(0.6));
  });
}

}  // namespace
}  // namespace axil::cpu
