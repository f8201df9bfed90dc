#include <gtest/gtest.h>

#include "cpu/against_plain.h"
#include "cpu/windows.h"
#include "kernels/target.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/layers/resize.h"
#include "ops/numerics/reduce.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Some of what a kernel can do as it stores its sums.
Value with_epilogue(Sketch& s, Value y) {
  if (s.chance(0.4)) y = add(s.b, y, s.input(*to_shape(s.b.shape(y))));
  if (s.chance(0.3)) return y;
  return unary(s.b, s.one_of({UnaryKind::Relu, UnaryKind::Clip, UnaryKind::Silu, UnaryKind::Gelu}), y, -1, 2);
}

Value image_for(Sketch& s, const Window& window, int64_t channels, int room) {
  Shape shape{s.between(1, 2), channels};
  for (int axis = 0; axis < window.rank(); ++axis) shape.push_back(window.span(axis) + s.between(0, room));
  return s.input(shape);
}

Value convolve(Sketch& s, Value x, const Window& window, int64_t filters, int64_t groups = 1) {
  Shape kernel = window.kernel;
  kernel.insert(kernel.begin(), {filters, s.b.dim(x, 1).value() / groups});
  const double reach = 3 / std::sqrt(element_count(kernel) / filters);
  return s.b.add(Conv{window, groups},
                 {x, s.weights(kernel, reach), s.chance(0.7) ? s.weights({filters}) : Value{}});
}

TEST(Gemm, TakesAnySizes) {
  expect_like_plain({60, "Gemm"}, [](Sketch& s) {
    const int64_t depth = s.awkward_size(s.one_of({20, 100, 1200}));
    const int64_t columns = s.awkward_size(300);
    const Value x = s.input({s.awkward_size(s.one_of({3, 70})), depth});
    const Value y = s.b.add(MatMul{}, {x, s.weights({depth, columns}, 3 / std::sqrt(depth))});
    return with_epilogue(s, s.chance(0.5) ? add(s.b, y, s.weights({columns})) : y);
  });
}

TEST(Gemm, TakesLargeWeightsOfAnyScales) {
  // Where the CPU gains by it, these are multiplied in pairs.
  expect_like_plain({6, "Gemm", 2e-5, true, 1}, [](Sketch& s) {
    const int64_t depth = 300 + s.awkward_size(500);
    const int64_t columns = 500 + s.awkward_size(100);
    const Value units = s.b.constant(s.evenly({depth}, -14, 14));
    const Value sizes = unary(s.b, UnaryKind::Exp, mul(s.b, units, s.chance(0.5) ? 1.0 : 0.0));
    const Value x = mul(s.b, s.input(s.evenly({8 + s.awkward_size(30), depth}, -1, 1)), sizes);
    const Value weights =
        div(s.b, s.weights({depth, columns}, 3 / std::sqrt(depth)), unsqueeze(s.b, sizes, {1}));
    return with_epilogue(s, s.b.add(MatMul{}, {x, weights}));
  });
}

TEST(Gemm, BroadcastsBatchesOfTransposedInputs) {
  expect_like_plain({30, "Gemm"}, [](Sketch& s) {
    const int64_t depth = s.awkward_size(70);
    const Value a = s.input({s.one_of({1, 2}), s.one_of({1, 3}), s.awkward_size(40), depth});
    const Value b = s.input({s.one_of({1, 3}), s.awkward_size(90), depth});
    return s.b.add(MatMul{}, {a, swapaxes(s.b, b, 1, 2)});
  });
}

TEST(Convolve, TakesAnyWindowAndGroups) {
  expect_like_plain({120, "Convolve"}, [](Sketch& s) {
    const int rank = s.one_of({1, 2, 2, 3});
    const Window window = random_window(s, rank, rank == 3 ? 3 : 5);
    const int64_t groups = s.one_of({1, 1, 2, 3});
    const Value x = image_for(s, window, groups * s.awkward_size(s.one_of({4, 40})), 40 / (rank * rank));
    return with_epilogue(
        s, convolve(s, x, window, groups * s.awkward_size(70 / static_cast<int>(groups)), groups));
  });
}

TEST(Convolve, Depthwise) {
  expect_like_plain({80, "depthwise"}, [](Sketch& s) {
    const Window window =
        s.chance(0.6) ? padded(s.one_of({3, 5, 7}), s.between(1, 2)) : random_window(s, s.between(1, 3), 4);
    const int64_t channels = 1 + s.awkward_size(70);
    const Value x = image_for(s, window, channels, 36 / window.rank());
    return with_epilogue(s, convolve(s, x, window, channels * s.one_of({1, 1, 2}), channels));
  });
}

TEST(Convolve, DepthwiseSlidesOverAnyPadding) {
  expect_like_plain({80, "depthwise"}, [](Sketch& s) {
    const int side = s.one_of({3, 3, 5, 7});
    Window window = padded(side, s.between(1, 2));
    window.pads_before = {s.between(0, side), s.between(0, side)};
    window.pads_after = {s.between(0, side), s.between(0, side)};
    if (s.chance(0.3)) window.strides[0] = s.between(1, 3);
    if (s.chance(0.3)) window.dilations = {s.between(1, 4), s.between(1, 4)};
    const int64_t channels = 1 + s.awkward_size(40);
    return with_epilogue(s, convolve(s, image_for(s, window, channels, 16), window, channels, channels));
  });
}

TEST(Convolve, DepthwiseOnLongLines) {
  expect_like_plain({30, "depthwise"}, [](Sketch& s) {
    Window window = s.chance(0.5) ? padded(s.one_of({3, 5, 7})) : Window::of({1, s.between(2, 33)});
    window.pads_before[1] = s.between(0, 20);
    window.strides[1] = s.one_of({1, 1, 2});
    window.dilations[1] = s.one_of({1, 1, 2, 40});
    const int64_t channels = 1 + s.awkward_size(70);
    const Value x = s.input({1, channels, window.kernel[0], window.span(1) + s.between(100, 600)});
    return with_epilogue(s, convolve(s, x, window, channels, channels));
  });
}

TEST(GatedConvolve, ScalesEachImageByItsOwnGates) {
  expect_like_plain({20, "GatedConvolve"}, [](Sketch& s) {
    const int64_t channels = 4 + s.awkward_size(s.one_of({40, 600}));
    const int side = s.one_of({4, 20});
    const Value image = s.input({s.between(1, 3), channels, s.between(2, side), s.between(2, side)});
    const Value x = convolve(s, image, padded(3), channels, channels);
    const Value gates = unary(s.b, UnaryKind::Sigmoid, s.b.add(Reduce{ReduceKind::Mean, {2, 3}}, {x}));
    const Value scaled = s.chance(0.5) ? mul(s.b, x, gates) : mul(s.b, gates, x);
    return with_epilogue(s, convolve(s, scaled, padded(1), s.chance(0.3) ? 40 : 31 + s.awkward_size(200)));
  });
}

TEST(GatedConvolve, TakesGatesOfAnySize) {
  expect_like_plain({12, "Convolve"}, [](Sketch& s) {
    // Weights that were scaled by the largest gates would overflow.
    const double reach = s.one_of({1.0, 1.0, 1e38, 1e-20});
    const int64_t filters = s.one_of({12, 24, 40});
    const Value image = s.input(s.evenly({2, 64, 16, 40}, 0, reach > 1 ? 1e-20 : 1));
    const Value x = s.b.add(Pool{Pool::Kind::Max, padded(3)}, {image});
    const Value scaled = mul(s.b, x, s.input(s.evenly({2, 64, 1, 1}, 0, reach)));
    return s.b.add(Conv{padded(1)}, {scaled, s.weights({filters, 64, 1, 1}, 20)});
  });
}

TEST(Convolve, FewChannelsInAnyLayout) {
  expect_like_plain({40, "im2col"}, [](Sketch& s) {
    const Window window = random_window(s, 2, 7);
    const Shape shape{s.between(1, 2), s.between(1, 4), window.span(0) + s.between(0, 9),
                      window.span(1) + s.between(0, s.one_of({20, 700}))};
    const Axes order = s.order(4);
    return with_epilogue(s, convolve(s, transpose(s.b, s.input(permuted(shape, order)), inverse(order)),
                                     window, s.between(32, 40)));
  });
}

TEST(Convolve, FewFilters) {
  expect_like_plain({40, "Convolve"}, [](Sketch& s) {
    const Window window = random_window(s, s.between(1, 2), 9);
    return with_epilogue(s,
                         convolve(s, image_for(s, window, s.awkward_size(70), 25), window, s.between(1, 9)));
  });
}

TEST(Convolve, NarrowFilters) {
  // Which counts of filters are narrow depends on the instruction set.
  expect_like_plain({40, "Convolve"}, [](Sketch& s) {
    Window window = s.chance(0.6) ? padded(1) : random_window(s, 2, 3);
    window.dilations[1] = 1;
    const Value x = s.input(
        {s.between(1, 2), 2 * (3 + s.awkward_size(40)), window.span(0) + s.between(0, 5), s.between(40, 90)});
    return with_epilogue(
        s, convolve(s, x, window, s.chance(0.5) ? s.one_of({8, 12, 24, 40}) : s.between(3, 40)));
  });
}

TEST(Convolve, WinogradInTwoAxes) {
  expect_like_plain({12, "Winograd", 1e-5}, [](Sketch& s) {
    Window window = padded(s.one_of({3, 3, 5}));
    window.pads_before = {s.between(0, 2), 1};
    const Value x = s.input({s.between(1, 2), 47 + s.awkward_size(20), s.between(13, 22), s.between(13, 22)});
    return with_epilogue(s, convolve(s, x, window, 63 + s.awkward_size(10)));
  });
}

TEST(Convolve, WinogradOnSmallImages) {
  // Not every instruction set transforms weights on the fly.
  expect_like_plain({8, "Winograd", 1e-5}, [](Sketch& s) {
    const Value x =
        s.input({s.between(1, 2), 100 + s.awkward_size(40), s.one_of({8, 12, 15}), s.between(7, 8)});
    return with_epilogue(s, convolve(s, x, padded(3), 100 + s.awkward_size(40)));
  });
}

TEST(Convolve, WinogradTakesLargerTilesForMorePixelsThanExpected) {
  expect_like_plain({2, "Winograd", 1e-5}, [](Sketch& s) {
    const int64_t channels = 60 + s.awkward_size(10);
    s.inputs.emplace_back(s.evenly({30, channels, 8, 7}, -1, 1));
    const Value x = s.b.input("x", {DType::Float32, Dims{Dim::symbol("N"), channels, 8, 7}});
    return convolve(s, x, padded(3), 60 + s.awkward_size(20));
  });
}

TEST(Convolve, WinogradInOneAxis) {
  expect_like_plain({12, "Winograd 1x", 1e-5}, [](Sketch& s) {
    const int64_t taps = s.one_of({3, 5});
    const int form = s.between(0, 2);
    Window window = Window::of(std::array{Shape{taps}, Shape{taps, 1}, Shape{1, taps}}[form]);
    window.pads_before[form / 2] = s.between(0, 2);
    Shape shape = std::array{Shape{s.between(130, 150)}, Shape{s.between(130, 150), 1},
                             Shape{5, s.between(26, 33)}}[form];
    shape.insert(shape.begin(), {s.between(1, 2), 119 + s.awkward_size(20)});
    return with_epilogue(s, convolve(s, s.input(shape), window, 120 + s.awkward_size(20)));
  });
}

TEST(Convolve, ReadsJoinedAndSplitChannelsWhereTheyLie) {
  expect_like_plain({16, "ConvolveParts"}, [](Sketch& s) {
    const int64_t piece = s.one_of({16, 29, 200});
    const Shape shape{s.between(1, 2), 3, s.between(1, 20), s.between(1, 20)};
    s.inputs.emplace_back(s.evenly(shape, -1, 1));
    // Small parts of fixed sizes would be copied as a list of runs.
    const Value image = s.b.input("x", {DType::Float32, Dims{Dim::symbol("N"), 3, shape[2], shape[3]}});
    const auto branch = [&](int64_t pieces) { return convolve(s, image, padded(1), pieces * piece); };
    const Value x = branch(3);
    ir::Values parts{slice(s.b, x, 1, s.between(0, 5), s.between(1, 2) * piece)};
    for (int more = s.between(0, 2); more > 0; --more) parts.push_back(branch(s.between(1, 2)));
    const Value y = convolve(s, concat(s.b, parts, 1), padded(1), 48);
    // The addend keeps all of x needed, and may be overwritten.
    return add(s.b, unary(s.b, UnaryKind::Relu, y), convolve(s, x, padded(1), 48));
  });
}

TEST(Convolve, WinogradTakesLongAndDilatedKernels) {
  expect_like_plain({8, "Winograd 1x", 1e-5}, [](Sketch& s) {
    Window window = Window::of({s.one_of({4, 7, 11})});
    window.dilations = {s.one_of({1, 3, 5})};
    window.pads_before = window.pads_after = {window.span(0) / 2};
    const Value x = s.input({1, 47 + s.awkward_size(20), s.between(250, 300)});
    return with_epilogue(s, convolve(s, x, window, 63 + s.awkward_size(10)));
  });
}

TEST(Convolve, IsBlindToWhatAMaskedKernelHides) {
  expect_like_plain({6, "Convolve", 2e-5, true, 1}, [](Sketch& s) {
    constexpr int64_t kChannels = 48;
    constexpr int64_t kLength = 200;
    const int64_t taps = s.one_of({5, 7});
    const int64_t present = s.between(100, 120);
    const Tensor x = s.evenly({1, kChannels, kLength}, -1, 1);
    for (int64_t i = 0; i < x.size(); ++i) x.data<float>()[i] *= i % kLength < present ? 1 : 1e9F;
    const Tensor mask = Tensor::empty(DType::Float32, {taps});
    for (int64_t tap = 0; tap < taps; ++tap) mask.data<float>()[tap] = tap <= taps / 2 ? 1 : 0;
    Window window = Window::of({taps});
    window.pads_before = window.pads_after = {taps / 2};
    const Value weights = mul(s.b, s.weights({64, kChannels, taps}, 0.1), s.b.constant(mask));
    return slice(s.b, s.b.add(Conv{window}, {s.input(x), weights}), 2, 0, present);
  });
}

TEST(Convolve, SkipsTapsInThePadding) {
  expect_like_plain({24, "tap by tap"}, [](Sketch& s) {
    const int rank = s.between(2, 3);
    Window window = Window::of(Shape(rank, 3));
    Shape shape{s.between(1, 2), 200 + s.awkward_size(40)};
    for (int axis = 0; axis < rank; ++axis) {
      window.dilations[axis] = s.between(5, 9);
      window.strides[axis] = s.one_of({1, 1, 2});
      window.pads_before[axis] = window.pads_after[axis] = window.dilations[axis];
      shape.push_back(s.between(1, rank == 2 ? 7 : 4));
    }
    return with_epilogue(s, convolve(s, s.input(shape), window, 31 + s.awkward_size(100)));
  });
}

/// Heads of 1, 3, 2 and 2 filters on one image, each followed by `depthwise` layers.
ir::Values narrow_heads(Sketch& s, int depthwise) {
  const Value x = s.input({s.between(1, 2), s.awkward_size(40), s.between(1, 12), s.between(1, 12)});
  const Window window = padded(s.one_of({1, 3}), s.between(1, 2));
  ir::Values heads;
  for (const int64_t filters : {1, 3, 2, 2}) {
    heads.push_back(convolve(s, x, window, filters));
    for (int i = 0; i < depthwise; ++i) heads.back() = convolve(s, heads.back(), padded(3), filters, filters);
  }
  return heads;
}

TEST(Convolve, JoinsNarrowSiblings) {
  expect_like_plain({20, "Convolve"}, [](Sketch& s) {
    ir::Values heads = narrow_heads(s, s.between(0, 2));
    if (s.chance(0.3)) heads[1] = convolve(s, heads[1], padded(5), 3, 3);
    heads[2] = unary(s.b, UnaryKind::Sigmoid, heads[2]);
    std::ranges::reverse(heads);
    return concat(s.b, heads, 1);
  });
  if (kernels::lanes() < 4) return;
  Sketch s;
  for (const Value head : narrow_heads(s, 1)) s.output(head);
  const ir::Graph lowered = runtime::optimized(s.graph, {});
  EXPECT_EQ(
      std::ranges::count(lowered.nodes, "Convolve", [](const ir::Node& node) { return node.op->name(); }), 2);
}

TEST(Bands, RunBlocksOfLargeImages) {
  const auto draw = [](Sketch& s) {
    const int64_t channels = s.awkward_size(9);
    const int64_t wide = 31 + s.awkward_size(20);
    const int64_t stride = s.between(1, 2);
    const Value x = s.input({s.between(1, 2), channels, s.between(64, 80), s.between(64, 80)});
    Value y = unary(s.b, UnaryKind::Silu, convolve(s, x, padded(1), wide));
    Window window = padded(s.one_of({3, 5}), stride);
    if (stride == 2) window.pads_after[0] = window.pads_before[0] = s.between(0, 7);
    y = s.chance(0.7)
            ? unary(s.b, UnaryKind::Relu, convolve(s, y, window, wide, wide))
            : s.b.add(Pool{s.one_of({Pool::Kind::Average, Pool::Kind::AverageWithPadding}), window}, {y});
    y = convolve(s, y, padded(s.one_of({1, 1, 3})), channels);
    return stride == 1 ? add(s.b, x, y) : y;
  };
  expect_like_plain({16, "Bands", 4e-6}, draw);
  // So many threads would overlap too much, and go link by link.
  expect_like_plain({.cases = 4, .step = "Bands", .tolerance = 4e-6, .threads = 24}, draw);
}

TEST(Bands, TakeAnEmptyImageBetweenTheirLinks) {
  expect_like_plain({6, "Bands"}, [](Sketch& s) {
    s.inputs.emplace_back(Tensor::zeros(DType::Float32, {1, 32, 8, 0}));
    const Value x = s.b.input("x", {DType::Float32, Dims{1, 32, Dim::symbol("H"), Dim::symbol("W")}});
    Window halving = padded(s.one_of({1, 3}), 2);
    halving.padding = Window::Padding::SameUpper;
    Window framed = padded(1);
    framed.pads_before = framed.pads_after = {1, 1};
    return convolve(s, convolve(s, x, halving, 32), framed, 32);
  });
}

TEST(Convolve, Transposed) {
  expect_like_plain({40, "Convolve"}, [](Sketch& s) {
    Window window = random_window(s, s.between(1, 2), 5);
    std::ranges::fill(window.dilations, 1);
    const int64_t groups = s.between(1, 2);
    Shape kernel = window.kernel;
    kernel.insert(kernel.begin(), {groups * s.awkward_size(20), s.awkward_size(20)});
    const Value x = image_for(s, window, kernel[0], 8);
    return s.b.add(ConvTranspose{window, groups}, {x, s.weights(kernel), s.weights({groups * kernel[1]})});
  });
}

TEST(Convolve, SharesTheWorkOfRepeatedPixels) {
  expect_like_plain({2, "kernel [2,2]"}, [](Sketch& s) {
    const Value doubled = s.b.add(Resize{{{2, 10}, {3, 14}}}, {s.input({1, 6, 5, 7})});
    return convolve(s, doubled, padded(3), 20);
  });
}

TEST(Convolve, TakesAnyResizeBeforeIt) {
  expect_like_plain({40, "Convolve", 1e-5}, [](Sketch& s) {
    using enum Resize::Mapping;
    const int rank = s.between(1, 2);
    Window window = random_window(s, rank, 4);
    if (s.chance(0.8)) window.strides = window.dilations = Shape(rank, 1);
    const Value x = image_for(s, window, s.awkward_size(30), 8);
    Resize resize{.mapping = s.one_of({Asymmetric, Asymmetric, HalfPixel, HalfPixelUnshifted, AlignCorners}),
                  .rounding = s.one_of({Resize::Rounding::Floor, Resize::Rounding::HalfDown})};
    for (int axis = 2; axis < rank + 2; ++axis)
      resize.axes.push_back({axis, s.b.dim(x, axis) * s.between(1, 3)});
    return with_epilogue(s, convolve(s, s.b.add(resize, {x}), window, s.awkward_size(30)));
  });
}

TEST(Pool, TakesAnyWindow) {
  expect_like_plain({80, "PoolChannelsLast"}, [](Sketch& s) {
    using enum Pool::Kind;
    Window window = s.chance(0.3) ? padded(s.between(2, 3), 2) : random_window(s, s.between(1, 3), 4);
    window.rounding =
        s.one_of({Window::Rounding::Floor, Window::Rounding::Ceil, Window::Rounding::CeilOutside});
    const Value x = image_for(s, window, s.awkward_size(70), 24 / window.rank());
    return s.b.add(Pool{s.one_of({Max, Average, AverageWithPadding, Sum}), window}, {x});
  });
}

TEST(Pool, TakesFewChannels) {
  expect_like_plain({120, "PoolChannelsLast"}, [](Sketch& s) {
    const Window window = s.chance(0.3) ? padded(s.between(1, 3), 2) : random_window(s, s.between(1, 2), 4);
    const Value x = image_for(s, window, s.between(1, 5), 200);
    return s.b.add(Pool{s.one_of({Pool::Kind::Max, Pool::Kind::Average}), window}, {x});
  });
}

TEST(Pool, FindsTheFirstOfEqualMaxima) {
  expect_like_plain({40, "ArgMaxPool", 0}, [](Sketch& s) {
    const Window window = random_window(s, s.between(1, 3), 3);
    const Value x = unary(s.b, UnaryKind::Round, mul(s.b, image_for(s, window, s.between(1, 9), 20), 3.0));
    const Values found = s.b.add_multi(Pool{Pool::Kind::Max, window, true}, {x});
    s.output(found[0]);
    return found[1];
  });
}

TEST(Pool, TakesFloat64) {
  expect_like_plain({30, "Pointwise", 1e-14}, [](Sketch& s) {
    using enum Pool::Kind;
    const Window window = random_window(s, s.between(1, 2), 3);
    const Value x = cast(s.b, image_for(s, window, 3, 9), DType::Float64);
    return s.b.add(Pool{s.one_of({Max, Average, AverageWithPadding, Sum}), window}, {x});
  });
}

TEST(TypedGemm, TakesFloat64AndIntegers) {
  expect_like_plain({60, "TypedGemm", 1e-14}, [](Sketch& s) {
    const DType dtype = s.one_of({DType::Float64, DType::Float64, DType::Int32, DType::Int64});
    const int64_t depth = s.awkward_size(s.one_of({20, 600}));
    const Tensor a = s.evenly({s.between(1, 2), s.awkward_size(40), depth}, -99, 99, dtype);
    const Tensor b = s.evenly({depth, s.awkward_size(100)}, -99, 99, dtype);
    return s.b.add(MatMul{}, {s.input(a), s.chance(0.5) ? s.input(b) : s.b.constant(b)});
  });
}

TEST(TypedGemm, ConvolvesFloat64) {
  expect_like_plain({30, "TypedGemm", 1e-14}, [](Sketch& s) {
    const Window window = random_window(s, s.between(1, 2), 3);
    const int64_t groups = s.between(1, 2);
    const int64_t depth = s.between(1, 9);
    Shape kernel = window.kernel;
    kernel.insert(kernel.begin(), {groups * s.between(2, 20), depth});
    const auto wide = [&](Value x) { return cast(s.b, x, DType::Float64); };
    return s.b.add(Conv{window, groups}, {wide(image_for(s, window, groups * depth, 7)),
                                          wide(s.weights(kernel)), wide(s.weights({kernel[0]}))});
  });
}

TEST(Convolve, DepthwiseInFloat64) {
  expect_like_plain({20, "Pointwise", 1e-14}, [](Sketch& s) {
    const Window window = random_window(s, 2, 3);
    const auto wide = [&](Value x) { return cast(s.b, x, DType::Float64); };
    return s.b.add(Conv{window, 5},
                   {wide(image_for(s, window, 5, 7)),
                    wide(s.weights({5, 1, window.kernel[0], window.kernel[1]})), wide(s.weights({5}))});
  });
}

TEST(SmallGemms, TakeAnyTinySizes) {
  expect_like_plain({40, "SmallGemms"}, [](Sketch& s) {
    const int64_t count = s.between(2, 300);
    const int64_t depth = s.between(2, 9);
    return s.b.add(MatMul{},
                   {s.input({count, s.between(1, 9), depth}), s.input({count, depth, s.between(1, 16)})});
  });
}

TEST(Gemm, WidensWeightsThatAreExactInSixteenBits) {
  expect_like_plain({24, "float16"}, [](Sketch& s) {
    const int64_t depth = 256 + s.awkward_size(300);
    const DType half = s.one_of({DType::Float16, DType::BFloat16});
    const Tensor weights = s.evenly({depth, 256 + s.awkward_size(70)}, -0.1, 0.1, half).cast(DType::Float32);
    const Value x = s.input({s.awkward_size(s.one_of({3, 70})), depth});
    return with_epilogue(s, s.b.add(MatMul{}, {x, s.b.constant(weights)}));
  });
}

TEST(Convolve, NarrowGroups) {
  expect_like_plain({60, "Convolve"}, [](Sketch& s) {
    const Window window = s.chance(0.5) ? padded(3) : random_window(s, s.between(1, 3), 3);
    const int64_t groups = s.between(2, 11);
    const int64_t channels = groups * s.one_of({2, 4, 8, 16});
    return with_epilogue(
        s, convolve(s, image_for(s, window, channels, 30 / window.rank()), window, channels, groups));
  });
}

}  // namespace
}  // namespace axil::cpu
