#include <gtest/gtest.h>

#include "cpu/against_plain.h"
#include "cpu/windows.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/packed_matmul.h"
#include "ops/movement/joining.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;

DType any_codes(Sketch& s) { return s.one_of({DType::Int8, DType::UInt8}); }

/// The whole range, or only its ends, which would saturate a sum in 16 bits.
Tensor random_bytes(Sketch& s, const Shape& shape, DType dtype) {
  const int low = is_signed(dtype) ? -128 : 0;
  if (s.chance(0.8)) return s.evenly(shape, low, low + 255, dtype);
  std::vector<int> ends(element_count(shape));
  for (int& code : ends) code = s.chance(0.2) ? low : low + 255;
  return Tensor::of(shape, ends, dtype);
}

Value zero_points(Sketch& s, const Shape& shape, DType dtype) {
  const double middle = is_signed(dtype) ? 0 : 128;
  return s.chance(0.2) ? Value{}
                       : s.b.constant(s.chance(0.6) ? s.evenly(shape, middle, middle, dtype)
                                                    : random_bytes(s, shape, dtype));
}

Value dequantized(Sketch& s, Value coded, const Shape& parameters, double scale) {
  return s.b.add(Dequantize{}, {coded, s.b.constant(s.evenly(parameters, scale / 2, scale)),
                                zero_points(s, parameters, s.b.dtype(coded))});
}

Value quantized(Sketch& s, Value x) {
  const DType dtype = any_codes(s);
  return s.b.add(Quantize{dtype}, {x, s.input(s.evenly({}, 0.01, 0.03)), zero_points(s, {}, dtype)});
}

/// A convolution or a product of dequantised tensors, as quantisers write them.
Value quantized_layer(Sketch& s, int64_t groups, int64_t depth) {
  const int64_t filters = groups * s.awkward_size(depth == 1 ? 2 : 70);
  const Window window = random_window(s, groups > 1 || s.chance(0.7) ? s.between(1, 2) : 0, 3);
  Shape x{s.between(1, 9), groups * depth};
  Shape w{filters, depth};
  for (int axis = 0; axis < window.rank(); ++axis) {
    x.push_back(window.span(axis) + s.between(0, 6));
    w.push_back(window.kernel[axis]);
  }
  Shape per_filter(w.size(), 1);
  per_filter[0] = filters;
  const Value a = dequantized(s, s.input(random_bytes(s, x, any_codes(s))), {}, 0.02);
  const Value b = dequantized(s, s.b.constant(random_bytes(s, w, any_codes(s))),
                              s.chance(0.5) ? per_filter : Shape{}, 0.01 / std::sqrt(depth));
  const Value bias = s.b.add(Dequantize{}, {s.b.constant(s.evenly({filters}, -9000, 9000, DType::Int32)),
                                            scalar_like(s.b, 1e-4, a)});
  Value y = window.rank() > 0 ? s.b.add(Conv{window, groups}, {a, b, bias})
                              : add(s.b, matmul(s.b, a, swapaxes(s.b, b, 0, 1)), bias);
  if (s.chance(0.3)) y = add(s.b, y, s.input(*to_shape(s.b.shape(y))));
  return s.chance(0.5) ? unary(s.b, s.one_of({UnaryKind::Relu, UnaryKind::Gelu}), y) : y;
}

TEST(IntegerGemm, MultipliesExactly) {
  expect_like_plain({60, "IntegerGemm", 0}, [](Sketch& s) {
    const Shape w{s.awkward_size(s.one_of({9, 1200})), s.awkward_size(150)};
    const DType of_x = any_codes(s);
    const DType of_w = any_codes(s);
    const Tensor weights = random_bytes(s, w, of_w);
    return s.b.add(
        MatMul{}, {s.input(random_bytes(s, {2, s.awkward_size(40), w[0]}, of_x)),
                   s.chance(0.8) ? s.b.constant(weights) : s.input(weights),
                   s.input(random_bytes(s, {}, of_x)), zero_points(s, {s.one_of<int64_t>({1, w[1]})}, of_w)});
  });
}

Value integer_convolution(Sketch& s, int64_t groups, int64_t filters, int64_t depth) {
  const Window window = random_window(s, s.one_of({1, 2, 2, 3}), 3);
  Shape w = window.kernel;
  w.insert(w.begin(), {groups * filters, depth});
  Shape x{s.between(1, 2), groups * w[1]};
  for (int axis = 0; axis < window.rank(); ++axis)
    x.push_back(window.span(axis) + s.between(0, 20 / window.rank()));
  const DType of_x = any_codes(s);
  const DType of_w = any_codes(s);
  return s.b.add(Conv{window, groups},
                 {s.input(random_bytes(s, x, of_x)), s.b.constant(random_bytes(s, w, of_w)),
                  s.b.constant(s.evenly({w[0]}, -1e6, 1e6, DType::Int32)), zero_points(s, {}, of_x),
                  zero_points(s, {}, of_w)});
}

TEST(IntegerGemm, ConvolvesExactly) {
  expect_like_plain({100, "IntegerGemm", 0}, [](Sketch& s) {
    const int64_t groups = s.one_of({1, 1, 3});
    return integer_convolution(s, groups, s.awkward_size(70), s.awkward_size(40) + (groups > 1 ? 1 : 0));
  });
}

TEST(Convolve, DepthwiseIntegersAreExact) {
  expect_like_plain({30, "depthwise", 0},
                    [](Sketch& s) { return integer_convolution(s, s.between(2, 40), s.between(1, 2), 1); });
}

TEST(IntegerGemm, TakesDepthwiseLayersAsBytes) {
  expect_like_plain({40, "IntegerGemm", 0}, [](Sketch& s) {
    const int64_t channels = 1 + s.awkward_size(110);
    const Window window = random_window(s, s.one_of({1, 2, 2, 3}), s.one_of({3, 5}));
    Shape x{s.between(1, 2), channels};
    for (int axis = 0; axis < window.rank(); ++axis)
      x.push_back(window.span(axis) + s.between(0, 12 / window.rank()));
    Shape w = window.kernel;
    w.insert(w.begin(), {channels, 1});
    Shape per_filter(w.size(), 1);
    per_filter[0] = channels;
    const DType codes = any_codes(s);
    const bool is_narrow = s.chance(0.4);
    const Tensor weights = is_narrow ? s.evenly(w, -64, 64, DType::Int8) : random_bytes(s, w, any_codes(s));
    return s.b.add(Conv{window, channels},
                   {s.input(random_bytes(s, x, codes)),
                    s.b.constant(weights),
                    {},
                    s.b.constant(random_bytes(s, {}, codes)),
                    is_narrow ? Value{} : zero_points(s, per_filter, weights.dtype())});
  });
}

TEST(IntegerGemm, WinogradIsExact) {
  expect_like_plain({6, "Winograd", 0}, [](Sketch& s) {
    Window window = random_window(s, 2, 3);
    window.kernel = {3, 3};
    window.strides = window.dilations = {1, 1};
    const Shape w{s.between(40, 70), s.between(32, 45), 3, 3};
    const DType codes = any_codes(s);
    const Shape x{s.between(1, 2), w[1], s.between(14, 17), s.between(26, 31)};
    return s.b.add(Conv{window, 1},
                   {s.input(random_bytes(s, x, codes)), s.b.constant(random_bytes(s, w, DType::Int8)),
                    s.b.constant(s.evenly({w[0]}, -1e6, 1e6, DType::Int32)), zero_points(s, {}, codes),
                    scalar(s.b, s.between(1, 20), DType::Int8)});
  });
}

TEST(IntegerGemm, WinogradStopsWhereItsNumbersWouldOverflow) {
  const auto expect_exact = [](int weight, int64_t channels, std::string_view step) {
    expect_like_plain({1, step, 0}, [&](Sketch& s) {
      const Tensor x = random_bytes(s, {1, channels, 16, 16}, DType::UInt8);
      x.slice(2, 0, 8).copy_from(Tensor::scalar(255, DType::UInt8).broadcast_to({1, channels, 8, 16}));
      const Tensor weights = s.evenly({32, channels, 3, 3}, weight, weight, DType::UInt8);
      return s.b.add(Conv{padded(3), 1}, {s.input(x), s.b.constant(weights)});
    });
  };
  expect_exact(227, 64, "Winograd");
  expect_exact(227, 65, "IntegerGemm");
  expect_exact(228, 32, "IntegerGemm");
}

TEST(IntegerGemm, StandsForDequantisedOperands) {
  // Gelu's precision is absolute, and a draw may put every element in its tail, where the largest is about 0.
  expect_like_plain({.cases = 50, .step = "IntegerGemm", .floor = 0.01}, [](Sketch& s) {
    return quantized_layer(s, s.one_of({1, 1, 2}), 1 + s.awkward_size(40));
  });
}

TEST(IntegerGemm, QuantisesItsResult) {
  expect_like_plain({50, "int8>", 1},
                    [](Sketch& s) { return quantized(s, quantized_layer(s, 1, s.awkward_size(40))); });
}

TEST(IntegerGemm, QuantisesItsEqualisedResult) {
  expect_like_plain({10, "int8>", 1}, [](Sketch& s) {
    const Shape w{s.awkward_size(40), s.awkward_size(150)};
    const Value x =
        dequantized(s, s.input(random_bytes(s, {s.awkward_size(40), w[0]}, any_codes(s))), {}, 0.02);
    const Value y = matmul(s.b, x, dequantized(s, s.b.constant(random_bytes(s, w, any_codes(s))), {}, 0.002));
    return quantized(s, mul(s.b, unary(s.b, UnaryKind::Gelu, y), s.weights({w[1]})));
  });
}

/// With a scale that is a power of two, so that only what is meant to round does.
Value round_trip(Sketch& s, Value x, double scale) {
  const DType dtype = any_codes(s);
  const Value step = scalar(s.b, scale, DType::Float32);
  const Value zero =
      s.chance(0.3) ? scalar(s.b, is_signed(dtype) ? -128 : 0, dtype) : zero_points(s, {}, dtype);
  return s.b.add(Dequantize{}, {s.b.add(Quantize{dtype}, {x, step, zero}), step, zero});
}

TEST(IntegerGemm, AddsAQuantisedResidual) {
  expect_like_plain({30, "int8, residual", 0}, [](Sketch& s) {
    const int64_t channels = s.awkward_size(150);
    const Value x = round_trip(s, s.input({s.awkward_size(60), channels}), 0x1p-6);
    const Value codes = s.b.constant(random_bytes(s, {channels, channels}, DType::Int8));
    const Value weights = s.b.add(Dequantize{}, {codes, scalar_like(s.b, 0x1p-9, x)});
    Value y = matmul(s.b, x, weights);
    if (s.chance(0.6)) y = unary(s.b, s.one_of({UnaryKind::Relu, UnaryKind::Abs}), y);
    y = round_trip(s, y, s.one_of({0x1p-5, 0x1p-7}));
    const Value other = s.chance(0.5) ? x : round_trip(s, s.input(*to_shape(s.b.shape(y))), 0x1p-7);
    return round_trip(s, s.chance(0.5) ? add(s.b, y, other) : add(s.b, other, y), 0x1p-6);
  });
}

TEST(IntegerGemm, QuantisesWithAnyScale) {
  for (const float scale : {0.0F, -0.5F, 1e-42F, HUGE_VALF, NAN}) {
    expect_like_plain({1, "int8>", 0}, [&](Sketch& s) {
      const Value x = round_trip(s, s.input({7, 8}), 0x1p-6);
      const Value codes = s.b.constant(random_bytes(s, {8, 70}, DType::Int8));
      const Value y = matmul(s.b, x, s.b.add(Dequantize{}, {codes, scalar_like(s.b, 0x1p-7, x)}));
      return s.b.add(Quantize{DType::Int8}, {unary(s.b, UnaryKind::Relu, y), scalar_like(s.b, scale, x),
                                             scalar(s.b, 3, DType::Int8)});
    });
  }
}

TEST(PoolBytes, TakesAMaxPoolBetweenQuantisedTensors) {
  expect_like_plain({30, "PoolBytes", 0}, [](Sketch& s) {
    Window window = random_window(s, s.between(1, 3), 3);
    window.rounding =
        s.one_of({Window::Rounding::Floor, Window::Rounding::Ceil, Window::Rounding::CeilOutside});
    Shape x{s.between(1, 2), s.awkward_size(80)};
    for (int axis = 0; axis < window.rank(); ++axis) x.push_back(window.span(axis) + s.between(0, 6));
    const Value relu = unary(s.b, UnaryKind::Relu, s.input(x));
    const Value y =
        s.b.add(Pool{Pool::Kind::Max, window}, {round_trip(s, s.chance(0.5) ? relu : s.input(x), 0x1p-6)});
    return round_trip(s, y, s.one_of({0x1p-6, 0x1p-5}));
  });
}

TEST(QuantizedNorm, IsTheNormTimesItsFactors) {
  expect_like_plain({12, "QuantizedNorm", 1}, [](Sketch& s) {
    const int64_t length = 1 + s.awkward_size(300);
    const Value y = s.b.add(Norm{.axis = 2, .epsilon = 1e-5}, {s.input({2, s.awkward_size(60), length}),
                                                               s.weights({length}), s.weights({length})});
    return quantized(s, s.chance(0.5) ? y : mul(s.b, y, s.weights({length})));
  });
}

TEST(IntegerGemm, ComputesOnlyTheTokenThatIsUsed) {
  expect_like_plain({3, "int8[2,1,30]"}, [](Sketch& s) {
    const Value x = round_trip(s, s.input({2, 9, 30}), 0x1p-6);
    const Value weights = dequantized(s, s.b.constant(random_bytes(s, {30, 40}, any_codes(s))), {40}, 0.01);
    return slice(s.b, matmul(s.b, x, weights), 1, s.between(0, 8), 1);
  });
}

TEST(Convolve, DepthwiseCodes) {
  expect_like_plain({30, "depthwise"},
                    [](Sketch& s) { return quantized_layer(s, 1 + s.awkward_size(40), 1); });
}

TEST(Pointwise, DecodesAndEncodesExactly) {
  expect_like_plain({60, "Pointwise", 0}, [](Sketch& s) {
    const Shape shape{s.between(1, 5), s.awkward_size(1500)};
    const Value a = dequantized(s, s.input(random_bytes(s, shape, any_codes(s))),
                                s.one_of({Shape{}, Shape{shape[1]}}), 0.02);
    const Value b = dequantized(
        s, swapaxes(s.b, s.input(random_bytes(s, {shape[1], shape[0]}, any_codes(s))), 0, 1), {}, 0.02);
    const Value special = s.input(Tensor::of({1, 5}, std::vector<float>{NAN, HUGE_VALF, -HUGE_VALF, 1e30, 0})
                                      .slice(1, 0, shape[0])
                                      .swapaxes(0, 1));
    return quantized(s, concat(s.b, {add(s.b, a, b), special}, 1));
  });
}

TEST(QuantizedAdd, IsTheSumOfTheDequantisedTensors) {
  expect_like_plain({12, "QuantizedAdd", 0}, [](Sketch& s) {
    const Shape shape{s.between(1, 3), s.awkward_size(s.one_of({40, 30'000}))};
    const auto term = [&] { return dequantized(s, s.input(random_bytes(s, shape, any_codes(s))), {}, 0.02); };
    const Value first = term();
    return quantized(s, add(s.b, first, term()));
  });
}

TEST(Pointwise, RoundsHalvesToEven) {
  expect_like_plain({4, "Quantize", 0}, [](Sketch& s) {
    const Value halves =
        mul(s.b, cast(s.b, s.input(random_bytes(s, {300}, DType::Int8)), DType::Float32), 0.5);
    return s.b.add(Quantize{DType::UInt8},
                   {halves, scalar_like(s.b, 1, halves), scalar(s.b, s.between(60, 63), DType::UInt8)});
  });
}

TEST(IntegerGemm, NeverSaturatesWithTheByteInstruction) {
  for (const int reach : {64, 65}) {
    expect_like_plain({6, "IntegerGemm", 0}, [&](Sketch& s) {
      const int64_t depth = s.awkward_size(100);
      const Tensor weights = s.evenly({depth, s.awkward_size(70)}, -reach, reach, DType::Int8);
      const Tensor extreme = Tensor::scalar(s.one_of({-reach, reach}), DType::Int8);
      weights.slice(1, 0, 1).copy_from(extreme.broadcast_to({depth, 1}));
      const Tensor x = s.evenly({s.awkward_size(20), depth}, 0, UINT8_MAX, DType::UInt8);
      std::fill_n(x.data<uint8_t>(), depth, UINT8_MAX);
      return s.b.add(MatMul{}, {s.input(x), s.b.constant(weights), scalar(s.b, 7, DType::UInt8)});
    });
  }
}

TEST(BlockQuantizedGemm, TakesAnyBitsAndZeroPoints) {
  expect_like_plain({50, "BlockQuantizedGemm"}, [](Sketch& s) {
    const PackedMatMul op{s.one_of({2, 4, 4, 8}), s.one_of({16, 32, 256})};
    const int64_t depth = s.awkward_size(600);
    const int64_t columns = s.awkward_size(200);
    const int64_t blocks = (depth + op.block - 1) / op.block;
    const Value zeros =
        s.chance(0.3)   ? Value{}
        : s.chance(0.3) ? s.weights({columns, blocks}, 3)
                        : s.b.constant(random_bytes(s, {columns, (blocks * op.bits + 7) / 8}, DType::UInt8));
    const Value y =
        s.b.add(op, {s.input({s.awkward_size(20), depth}),
                     s.b.constant(random_bytes(s, {columns, blocks, op.block * op.bits / 8}, DType::UInt8)),
                     s.weights({columns, blocks}, 0.1), zeros});
    return s.chance(0.5) ? y : unary(s.b, UnaryKind::Silu, add(s.b, y, s.weights({columns})));
  });
}

Value int8_block_product(Sketch& s, const PackedMatMul& op, Value x, int64_t columns, bool has_zeros) {
  const int64_t blocks = (s.b.dim(x, -1).value() + op.block - 1) / op.block;
  const DType trained_in = s.one_of({DType::Float32, DType::Float16, DType::BFloat16});
  const Tensor scales = s.evenly({columns, blocks}, -0.1, 0.1).cast(trained_in).cast(DType::Float32);
  const Tensor zeros = s.chance(0.3) ? s.evenly({columns, blocks}, 0, 15)
                                     : random_bytes(s, {columns, (blocks * op.bits + 7) / 8}, DType::UInt8);
  const Tensor codes = random_bytes(s, {columns, blocks, op.block * op.bits / 8}, DType::UInt8);
  return s.b.add(op,
                 {x, s.b.constant(codes), s.b.constant(scales), has_zeros ? s.b.constant(zeros) : Value{}});
}

PackedMatMul any_int8_blocks(Sketch& s) {
  const int64_t block = s.one_of({16, 32, 32, 128});
  return {s.one_of({4, 4, 8}), block, std::min<int64_t>(block, 32)};
}

TEST(Int8BlockGemm, TakesAnySizesBitsAndZeroPoints) {
  expect_like_plain({40, "Int8BlockGemm"}, [](Sketch& s) {
    const int64_t rows = s.awkward_size(s.one_of({2, 30}));
    const int64_t columns = s.awkward_size(100);
    const PackedMatMul op = any_int8_blocks(s);
    const Value x = s.input({rows, s.awkward_size(300)});
    const Value y = int8_block_product(s, op, x, columns, s.chance(0.5));
    if (s.chance(0.4)) return y;
    const Value biased = add(s.b, y, s.weights({columns}));
    return unary(s.b, s.one_of({UnaryKind::Silu, UnaryKind::Relu}),
                 add(s.b, biased, s.input({rows, columns})));
  });
}

TEST(Int8BlockGemm, DoesNotSaturateAndKeepsNanInItsRow) {
  expect_like_plain({8, "Int8BlockGemm"}, [](Sketch& s) {
    const PackedMatMul op{s.one_of({4, 8}), 32, 32};
    const Tensor x = Tensor::scalar(s.one_of({1.0F, -1.0F})).broadcast_to({4, 64}).clone();
    x.data<float>()[70] = s.one_of({NAN, HUGE_VALF});
    std::fill_n(x.data<float>() + 128, 64, 0.0F);
    const Tensor codes = Tensor::zeros(DType::UInt8, {2, 2, 4 * op.bits});
    std::fill_n(codes.data<uint8_t>(), codes.size() / 2, UINT8_MAX);
    return s.b.add(op, {s.input(x), s.b.constant(codes), s.b.constant(s.evenly({2, 2}, 1, 2))});
  });
}

TEST(SiblingProducts, ShareTheirDataInFloatsAndInInt8) {
  for (const bool is_gated : {false, true}) {
    expect_like_plain({10, is_gated ? "GatedProduct" : "SiblingProducts", 4e-6}, [&](Sketch& s) {
      const Value x = s.input({s.awkward_size(20), s.awkward_size(100)});
      const PackedMatMul op = any_int8_blocks(s);
      const bool is_int8 = s.chance(0.5);
      const auto product = [&](int64_t columns) {
        const Value y = is_int8 ? int8_block_product(s, op, x, columns, false)
                                : matmul(s.b, x, s.weights({s.b.dim(x, 1).value(), columns}));
        return s.chance(0.5) ? y : add(s.b, y, s.weights({columns}));
      };
      const int64_t columns = s.awkward_size(150);
      const Value first = unary(s.b, UnaryKind::Silu, product(columns));
      if (is_gated) return mul(s.b, first, product(columns));
      for (int64_t more = s.between(1, 4); more > 0; --more) s.output(product(s.awkward_size(150)));
      return first;
    });
  }
}

TEST(BlockQuantizedGemm, StandsForWeightsThatAreDequantisedUnderAFloatProduct) {
  expect_like_plain({40, "BlockQuantizedGemm", 4e-6}, [](Sketch& s) {
    const int64_t depth = s.awkward_size(400);
    const int64_t columns = s.awkward_size(150);
    const bool is_transposed = s.chance(0.5);
    const Shape stored = is_transposed ? Shape{columns, depth} : Shape{depth, columns};
    const Shape per_column = is_transposed ? Shape{columns, 1} : Shape{columns};
    const Value weights = dequantized(s, s.b.constant(random_bytes(s, stored, any_codes(s))),
                                      s.chance(0.5) ? per_column : Shape{}, 0.01);
    const Value x = s.input({s.awkward_size(s.one_of({2, 40})), depth});
    return matmul(s.b, x, is_transposed ? swapaxes(s.b, weights, 0, 1) : weights);
  });
}

}  // namespace
}  // namespace axil::cpu
