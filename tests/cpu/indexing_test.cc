#include <gtest/gtest.h>

#include "cpu/against_plain.h"
#include "ops/layers/boxes.h"
#include "ops/layers/sample.h"
#include "ops/movement/indexing.h"

namespace axil::cpu {
namespace {

using namespace ops;

Value table(Sketch& s, const Shape& shape, DType dtype) { return s.input(s.evenly(shape, 0, 9, dtype)); }

/// Some count from the end, and many repeat.
Value indices_below(Sketch& s, int64_t size, const Shape& shape) {
  const auto limit = static_cast<double>(size);
  return s.input(s.evenly(shape, -limit, limit - 1, s.one_of({DType::Int32, DType::Int64})));
}

DType any_width(Sketch& s) { return s.one_of({DType::UInt8, DType::Int16, DType::Float32, DType::Int64}); }

TEST(Lookup, StandsForEachGather) {
  expect_like_plain({120, "Lookup", 0}, [](Sketch& s) {
    const Shape shape{s.between(1, 9), s.between(1, 40), s.awkward_size(300)};
    const Value x = table(s, shape, any_width(s));
    const int axis = s.between(0, 2);
    if (s.chance(0.3))
      return s.b.add(Gather{axis}, {x, indices_below(s, shape[axis], s.shape(s.between(0, 2), 20))});
    if (s.chance(0.5)) {
      Shape taken{s.between(1, static_cast<int>(shape[0])), shape[1],
                  s.between(1, static_cast<int>(shape[2]))};
      taken[axis] = s.between(1, 50);
      return s.b.add(GatherElements{axis}, {x, indices_below(s, shape[axis], taken)});
    }
    const int batch_axes = s.between(0, 1);
    const Shape tuples{shape[0], s.between(1, 30), s.between(1, 3 - batch_axes)};
    return s.b.add(GatherND{batch_axes}, {x, indices_below(s, std::ranges::min(shape), tuples)});
  });
}

TEST(Update, AppliesRepeatedIndicesInOrder) {
  expect_like_plain({120, "Update"}, [](Sketch& s) {
    using enum ScatterMode;
    const ScatterMode mode = s.one_of({Replace, Replace, Add, Mul, Min, Max});
    const DType dtype = any_width(s);
    const Shape shape{s.between(3, 9), s.between(3, 40), s.awkward_size(300)};
    const Value x = table(s, shape, dtype);
    if (s.chance(0.5)) {
      const int axis = s.between(0, 2);
      Shape written = shape;
      written[axis] = s.between(1, 12);
      return s.b.add(ScatterElements{axis, mode},
                     {x, indices_below(s, shape[axis], written), table(s, written, dtype)});
    }
    const Shape tuples{s.between(1, 12), s.between(1, 3)};
    Shape updates(shape.begin() + tuples[1], shape.end());
    updates.insert(updates.begin(), tuples[0]);
    return s.b.add(ScatterND{mode},
                   {x, indices_below(s, std::ranges::min(shape), tuples), table(s, updates, dtype)});
  });
}

TEST(SamplePixels, TakesAnyFilterAndBorder) {
  expect_like_plain({80, "SamplePixels"}, [](Sketch& s) {
    using enum Resize::Filter;
    using enum Sample::Border;
    const int rank = s.between(1, 3);
    Shape shape = s.shape(rank, 9);
    shape.insert(shape.begin(), {2, s.awkward_size(s.one_of({4, 70}))});
    const Sample sample{s.one_of({Nearest, Linear, Cubic}), s.one_of({Zero, Edge, Reflect, Symmetric})};
    return s.b.add(sample, {s.input(shape), s.input(s.evenly({2, s.awkward_size(200), rank}, -12, 20))});
  });
}

TEST(PoolBoxPixels, TakesBoxesThatLeaveTheImage) {
  expect_like_plain({50, "PoolBoxPixels"}, [](Sketch& s) {
    using enum BoxPool::Kind;
    const BoxPool pool{s.one_of({Average, LargestTap, Max}), s.between(1, 5), s.between(1, 5),
                       s.between(0, 2), s.chance(0.5)};
    const int64_t count = s.between(1, 9);
    const Value corners =
        concat(s.b, {s.input(s.evenly({count, 2}, -3, 8)), s.input(s.evenly({count, 2}, 8, 20))}, 1);
    return s.b.add(pool, {s.input({2, s.awkward_size(70), 14, 17}), corners,
                          s.input(s.evenly({count}, 0, 1, DType::Int64))});
  });
}

}  // namespace
}  // namespace axil::cpu
