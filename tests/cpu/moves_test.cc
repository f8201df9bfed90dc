#include <gtest/gtest.h>

#include "cpu/against_plain.h"
#include "cpu/copy.h"
#include "ops/layers/conv.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "support/instruction_sets.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// A pointwise convolution of x [N, C, H, W], which keeps the images channels-last.
Value convolved(Sketch& s, Value x, int64_t filters) {
  return s.b.add(Conv{Window::of({1, 1})}, {x, s.weights({filters, s.b.dim(x, 1).value(), 1, 1}, 0.3)});
}

Value shuffled(Sketch& s, Value x, int64_t groups) {
  const Dims shape = s.b.shape(x);
  const Value split = reshape(s.b, x, {shape[0], groups, floor_div(shape[1], groups), shape[2] * shape[3]});
  return reshape(s.b, swapaxes(s.b, split, 1, 2), shape);
}

TEST(MixChannels, JoinsImagesOfAnyWidths) {
  expect_like_plain({20, "MixChannels", 0}, [](Sketch& s) {
    Shape shape{s.between(1, 2), s.between(4, 30), s.between(4, 9), 15 + s.awkward_size(70)};
    Values parts;
    for (int i = s.between(2, 5); i > 0; --i, shape.back() = s.awkward_size(40)) {
      const Value part = s.input(shape);
      parts.push_back(s.chance(0.3) ? slice(s.b, part, 3, shape.back() - 1, shape.back(), -1) : part);
    }
    return concat(s.b, parts, 3);
  });
}

TEST(MixChannels, FollowsSplitsAndShuffles) {
  expect_like_plain({20, "MixChannels"}, [](Sketch& s) {
    const int64_t half = 3 * s.between(6, 20);
    Value x = convolved(s, s.input({s.between(1, 2), 8, s.between(4, 9), s.between(4, 9)}), 2 * half);
    const bool alternates = s.chance(0.3);
    for (int units = s.between(1, 4); units > 0; --units) {
      const Value kept = slice(s.b, x, 1, 0, half, alternates ? 2 : 1);
      const Value changed = alternates ? slice(s.b, x, 1, 1, half, 2) : slice(s.b, x, 1, half, half);
      x = shuffled(s, concat(s.b, {kept, convolved(s, changed, half)}, 1), s.between(2, 3));
    }
    return convolved(s, x, 32);
  });
}

TEST(MixChannels, LeavesPixelsThatMove) {
  expect_like_plain({12, "MixChannels"}, [](Sketch& s) {
    const Value image = s.input({2, 8, 4, 4});
    const Value x = concat(s.b, {convolved(s, image, 16), convolved(s, image, 16)}, 1);
    const Values moved{swapaxes(s.b, x, 2, 3), slice(s.b, x, 2, 1, 2), reshape(s.b, x, {2, 16, 8, 4}),
                       reshape(s.b, x, {1, 64, 4, 4}), swapaxes(s.b, x, 0, 3)};
    return convolved(s, moved[s.between(0, 4)], 32);
  });
}

TEST(Select, BroadcastsMasksOfAnyType) {
  expect_like_plain({60, "Pointwise", 0}, [](Sketch& s) {
    const Shape shape{s.between(1, 3), s.between(1, 4), s.awkward_size(s.one_of({20, 5000}))};
    const auto operand = [&](DType dtype) {
      Shape own = shape;
      for (int64_t& size : own) size = s.chance(0.3) ? 1 : size;
      return s.input(s.evenly(own, -2, 2, DType::Int8).cast(dtype));
    };
    const auto any_type = [&] { return s.one_of({DType::Float32, DType::Int32, DType::Int64}); };
    const DType compared = any_type();
    const DType chosen = any_type();
    const Value mask = binary(s.b, s.one_of({BinaryKind::Equal, BinaryKind::Less, BinaryKind::LessOrEqual}),
                              operand(compared), operand(compared));
    return where(s.b, binary(s.b, s.one_of({BinaryKind::And, BinaryKind::Or}), mask, operand(DType::Bool)),
                 operand(chosen), operand(chosen));
  });
}

TEST(Copy, StandsForFixedIndicesAndTheViewsBeforeThem) {
  expect_like_plain({60, "Copy", 0}, [](Sketch& s) {
    const Value x = transpose(s.b, s.input(s.shape(3, 4)), s.order(3));
    const Shape shape = *to_shape(s.b.shape(x));
    const auto indices = [&](const Shape& of, int64_t size) {
      return s.b.constant(s.evenly(of, -size, size - 1, DType::Int64));
    };
    switch (s.between(0, 3)) {
      case 0: return s.b.add(GatherElements{1}, {x, indices(shape, shape[1])});
      case 1: return s.b.add(ScatterND{}, {x, indices({3, 1}, shape[0]), s.input({3, shape[1], shape[2]})});
      case 2:
        return s.b.add(
            Pad{{0, 1, 0}, {0, 0, 2}, s.one_of({Pad::Mode::Constant, Pad::Mode::Reflect, Pad::Mode::Wrap})},
            {x});
      default: return concat(s.b, {x, s.weights(shape), x}, s.between(0, 2));
    }
  });
}

TEST(Transpose, SplitsAndJoinsTheChannelsOfPixels) {
  for (const auto& [name, mask] : instruction_sets()) {
    hwy::SetSupportedTargetsForTest(mask);
    Dice dice(0);
    for (int trial = 0; trial < 60; ++trial) {
      const Shape shape{dice.awkward_size(3000), dice.between(2, 5)};
      const DType dtype = dice.one_of({DType::UInt8, DType::Int16, DType::Float32});
      const Tensor source = dice.evenly(dice.chance(0.5) ? shape : Shape{shape[1], shape[0]}, 0, 255, dtype)
                                .transpose(Axes{1, 0});
      const Tensor result = Tensor::empty(dtype, source.shape());
      copy(source, result, 2);
      EXPECT_EQ(result.to_vector<int>(), source.to_vector<int>()) << name;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace axil::cpu
