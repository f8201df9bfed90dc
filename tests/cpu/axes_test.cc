#include <gtest/gtest.h>

#include "cpu/against_plain.h"
#include "ops/normalize.h"
#include "ops/resize.h"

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

TEST(Reduce, TakesAnyAxes) {
  expect_like_plain({100, "RunReduce"}, [](Sketch& s) {
    using enum Reduce::Kind;
    const auto [shape, axis] = long_shape(s);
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

}  // namespace
}  // namespace axil::cpu
