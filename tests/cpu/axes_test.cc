#include <gtest/gtest.h>

#include "cpu/against_plain.h"
#include "ops/layers/normalize.h"
#include "ops/layers/resize.h"
#include "ops/numerics/fourier.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// With one long axis, which is returned too.
std::pair<Shape, int> long_shape(Sketch& s) {
  Shape shape = s.shape(s.between(1, 4), 5);
  const int axis = s.between(0, static_cast<int>(shape.size()) - 1);
  shape[axis] = s.awkward_size(s.one_of({70, 70, 5000}));
  return {shape, axis};
}

TEST(Softmax, TakesAnyAxis) {
  expect_like_plain({50, "RowSoftmax"}, [](Sketch& s) {
    const auto [shape, axis] = long_shape(s);
    return s.b.add(Softmax{axis, s.chance(0.5)}, {s.input(shape, s.one_of({1, 200}))});
  });
}

TEST(Norm, TakesAnyAxisAndALargeMean) {
  expect_like_plain({50, "RowNorm", 3e-5}, [](Sketch& s) {
    auto [shape, axis] = long_shape(s);
    shape[axis] += 3;
    const Shape row(shape.begin() + (s.chance(0.7) ? axis : std::ssize(shape) - 1), shape.end());
    const double mean = s.one_of({0, 50});
    return s.b.add(Norm{axis, 1e-5, s.chance(0.7)},
                   {s.input(s.evenly(shape, mean - 1, mean + 1)), s.chance(0.7) ? s.weights(row) : Value{},
                    s.chance(0.7) ? s.weights(row) : Value{}});
  });
}

TEST(Norm, ScalesEachChannel) {
  expect_like_plain({20, "RowNorm", 3e-5}, [](Sketch& s) {
    const Shape shape{s.between(1, 3), s.between(2, 9), s.between(1, 9), 3 + s.awkward_size(90)};
    const auto perhaps = [&] { return s.chance(0.8) ? s.weights({shape[1], 1, 1}) : Value{}; };
    return s.b.add(Norm{2, 1e-5}, {s.input(shape), perhaps(), perhaps()});
  });
}

TEST(Reduce, TakesAnyAxes) {
  expect_like_plain({100, "RunReduce"}, [](Sketch& s) {
    using enum Reduce::Kind;
    auto [shape, axis] = long_shape(s);
    shape.back() += 4;
    std::vector<int64_t> axes;
    for (int i = 0; i < std::ssize(shape); ++i) {
      if (s.chance(0.5) || (axes.empty() && i + 1 == std::ssize(shape))) axes.push_back(i);
    }
    const Tensor x = s.evenly(shape, 0, 1);
    if (s.chance(0.2)) x.data<float>()[s.between(0, static_cast<int>(x.size()) - 1)] = NAN;
    return reduce(s.b, s.one_of({Sum, Mean, Min, Max}), s.input(x), axes, s.chance(0.5));
  });
}

TEST(Resize, TakesAnyFilterAndMapping) {
  expect_like_plain({60, "Resample"}, [](Sketch& s) {
    using enum Resize::Filter;
    using enum Resize::Mapping;
    const int first = s.between(1, 2);
    const Resize resize{.axes = {{first, s.between(1, 30)}, {first + 1, s.between(1, 30)}},
                        .filter = s.one_of({Nearest, Linear, Cubic}),
                        .mapping = s.one_of({HalfPixel, AlignCorners, Asymmetric}),
                        .antialias = s.chance(0.2)};
    return s.b.add(resize, {s.input({2, s.between(1, 12), s.between(1, 12), s.awkward_size(40)})});
  });
}

DType any_machine_type(Sketch& s) {
  return s.one_of({DType::Float32, DType::Float64, DType::Int32, DType::Int64});
}

TEST(Reduce, TakesOtherTypesAndProducts) {
  expect_like_plain({80, "TypedReduce", 1e-13}, [](Sketch& s) {
    using enum Reduce::Kind;
    auto [shape, axis] = long_shape(s);
    shape[axis] += 4;
    const DType dtype = s.one_of({DType::Float64, DType::Int32, DType::Int64, DType::UInt8});
    const Value x = s.input(s.evenly(shape, is_float(dtype) ? 0.9 : 0, is_float(dtype) ? 1.1 : 100, dtype));
    return s.b.add(Reduce{s.one_of({Sum, Mean, Prod, Min, Max}), {axis}}, {x});
  });
}

TEST(Reduce, UnrollsShortRows) {
  expect_like_plain({30, "Pointwise"}, [](Sketch& s) {
    using enum Reduce::Kind;
    const Tensor x = s.evenly({s.awkward_size(3000), s.between(2, 4)}, -9, 9, any_machine_type(s));
    return s.b.add(Reduce{s.one_of({Sum, Min, Max}), {1}}, {s.input(x)});
  });
}

TEST(SelectTop, OrdersTiesAndNaNAsASortDoes) {
  expect_like_plain({150, "SelectTop", 0}, [](Sketch& s) {
    const auto [shape, axis] = long_shape(s);
    const Tensor x = s.evenly(shape, -50, s.one_of({-45, 5000}), DType::Int32).cast(any_machine_type(s));
    if (x.dtype() == DType::Float32 && s.chance(0.5)) {
      for (float& value : std::span(x.data<float>(), x.size()))
        value = s.chance(0.02) ? s.one_of({NAN, -0.0F, -HUGE_VALF}) : value;
    }
    const int64_t k = std::min(shape[axis], s.one_of<int64_t>({1, 1, 5, 60, shape[axis]}));
    const Values top = s.b.add_multi(TopK{axis, k, s.chance(0.5), s.chance(0.3)}, {s.input(x)});
    s.output(top[0]);
    return top[1];
  });
}

TEST(Scan, TakesAnyAxisAndDirection) {
  expect_like_plain({60, "Scan"}, [](Sketch& s) {
    const auto [shape, axis] = long_shape(s);
    const DType dtype = any_machine_type(s);
    const Tensor x = s.evenly(shape, is_float(dtype) ? 0.95 : -3, is_float(dtype) ? 1.05 : 3, dtype);
    return s.b.add(Accumulate{axis, s.chance(0.3), s.chance(0.5), s.chance(0.5)}, {s.input(x)});
  });
}

TEST(Resize, TakesOtherTypesAndCrops) {
  expect_like_plain({60, "Resample"}, [](Sketch& s) {
    using enum Resize::Filter;
    const Resize resize{.axes = {{1, s.between(1, 30), 0, -0.2, 0.9}, {2, s.between(1, 60), 0, 0.1, 1.3}},
                        .filter = s.one_of({Nearest, Linear, Cubic}),
                        .mapping = s.one_of({Resize::Mapping::HalfPixel, Resize::Mapping::Crop}),
                        .outside_value = 7};
    const DType dtype = s.one_of({DType::Float32, DType::Float64, DType::Int32});
    return s.b.add(resize, {s.input(s.evenly({2, s.between(1, 40), s.awkward_size(200)}, 0, 255, dtype))});
  });
}

TEST(Resize, RepeatsElements) {
  expect_like_plain({30, "Resample", 0}, [](Sketch& s) {
    const Shape shape{s.between(1, 9), s.awkward_size(90)};
    const Resize resize{.axes = {{1, shape[1] * s.between(2, 9)}},
                        .mapping = Resize::Mapping::Asymmetric,
                        .rounding = Resize::Rounding::Floor};
    return s.b.add(
        resize, {s.input(s.evenly(shape, 0, 255, s.one_of({DType::UInt8, DType::Float32, DType::Int64})))});
  });
}

TEST(Fft, TakesAnyLength) {
  expect_like_plain({50, "Fft"}, [](Sketch& s) {
    const Shape shape{s.between(1, 9), s.one_of<int64_t>({s.between(1, 40), 97, 400, 512, 1009}), 2};
    return s.b.add(Fourier{s.chance(0.5)},
                   {s.input(s.evenly(shape, -1, 1, s.one_of({DType::Float32, DType::Float64})))});
  });
}

TEST(Norm, TakesFloat64) {
  expect_like_plain({20, "TypedReduce", 1e-13}, [](Sketch& s) {
    const Value x = s.input(s.evenly({3, s.between(2, 70), 5}, -3, 3, DType::Float64));
    return s.chance(0.5) ? s.b.add(Softmax{1, s.chance(0.5)}, {x})
                         : s.b.add(Norm{1, 1e-5, s.chance(0.5)}, {x});
  });
}

TEST(MinAndMax, StandsForBothReductionsOfAWholeTensor) {
  expect_like_plain({30, "MinAndMax", 0}, [](Sketch& s) {
    const Tensor numbers = s.evenly({2, 4 + s.awkward_size(s.one_of({40, 30000}))}, -9, 9);
    if (s.chance(0.3)) numbers.data<float>()[s.between(0, static_cast<int>(numbers.size()) - 1)] = NAN;
    const Value x = s.input(numbers);
    s.output(reduce(s.b, ReduceKind::Min, x, {0, 1}, true));
    return reduce(s.b, ReduceKind::Max, x, {0, 1}, true);
  });
}

}  // namespace
}  // namespace axil::cpu
