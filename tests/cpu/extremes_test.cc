// NaN, infinities, huge numbers and ties, which fast kernels must treat as the plain ones do.
#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>

#include "cpu/against_plain.h"
#include "cpu/windows.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "runtime/program.h"
#include "support/instruction_sets.h"

namespace axil::cpu {
namespace {

using namespace ops;

Tensor with_one(Sketch& s, const Tensor& tensor, float marker) {
  tensor.data<float>()[s.bits() % tensor.size()] = marker;
  return tensor;
}

TEST(Gemm, GivesEqualRowsAndColumnsEqualBits) {
  for (const auto& [name, mask] : instruction_sets()) {
    hwy::SetSupportedTargetsForTest(mask);
    for (int seed = 0; seed < 30; ++seed) {
      Sketch s(seed);
      const int64_t depth = s.awkward_size(700);
      const Tensor rows = s.evenly({1, depth}, -1, 1).broadcast_to({s.awkward_size(14), depth});
      const Tensor columns = s.evenly({depth, 1}, -1, 1).broadcast_to({depth, s.awkward_size(200)});
      s.output(matmul(s.b, s.input(rows), s.b.constant(columns)));
      const auto sums =
          Program::compile(s.graph, {.threads = 3})->run(s.inputs)[0].tensor().to_vector<float>();
      ASSERT_THAT(sums, testing::Each(sums[0])) << "seed " << seed << " on " << name;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Convolve, WinogradKeepsAnOutlierToItsWindows) {
  expect_like_plain({20, "Winograd", 1e-4, true, 1}, [](Sketch& s) {
    const int form = s.between(0, 3);
    const Shape shape =
        std::array{Shape{1, 48, 17, 15}, Shape{1, 48, 14, 18}, Shape{1, 104, 8, 7}, Shape{1, 120, 131}}[form];
    const int64_t taps = form == 1 || (form == 3 && s.chance(0.5)) ? 5 : 3;
    const Window window = form == 3 ? Window::of({taps}) : padded(taps);
    Shape kernel = window.kernel;
    kernel.insert(kernel.begin(), {shape[1] + 19, shape[1]});
    // No weight is near zero, so each output that reads the outlier is of its size.
    const Value weights = s.b.constant(s.evenly(kernel, 0.01, 0.02));
    const Value x =
        s.input(with_one(s, s.evenly(shape, -1, 1), s.one_of({1e9F, -FLT_MAX, HUGE_VALF, NAN, -1e5F})));
    const Value y = s.b.add(Conv{window}, {x, weights, s.weights({kernel[0]})});
    return s.chance(0.5) ? y : unary(s.b, UnaryKind::Relu, add(s.b, y, s.input(*to_shape(s.b.shape(y)))));
  });
}

TEST(Convolve, TransposedKeepsANanToItsWindows) {
  expect_like_plain({20, "Convolve"}, [](Sketch& s) {
    Window window = Window::of({s.between(1, 5), s.between(1, 5)});
    window.strides = {s.between(1, 3), s.between(2, 4)};
    const Value x = s.input(with_one(s, s.evenly({1, 5, 4, 6}, -1, 1), NAN));
    return s.b.add(ConvTranspose{window},
                   {x, s.weights({5, 3, window.kernel[0], window.kernel[1]}), s.weights({3})});
  });
}

TEST(Convolve, NarrowLayersKeepANanToItsWindowsAndGroup) {
  expect_like_plain({40, "Convolve"}, [](Sketch& s) {
    const int64_t group = s.one_of({1, 1, 4, 20});
    const int64_t side = group == 20 ? 1 : s.one_of({1, 3, 5, 9});
    const Value x = s.input(with_one(s, s.evenly({1, 20, 6, 24}, -1, 1), s.one_of({NAN, HUGE_VALF})));
    const Value weights = s.weights({group == 20 ? 12 : 20, group, side, side}, 0.3);
    return s.b.add(Conv{padded(side, s.between(1, 2)), 20 / group}, {x, weights});
  });
}

TEST(Pool, KeepsANanToItsWindows) {
  expect_like_plain({20, "PoolChannelsLast", 0}, [](Sketch& s) {
    const Value x = s.input(with_one(s, s.evenly({1, s.awkward_size(40), 5, 13}, -1, 1), NAN));
    return s.b.add(Pool{Pool::Kind::Max, padded(s.between(2, 4), s.between(1, 2))}, {x});
  });
}

TEST(Norm, TakesFlatAndHugeRows) {
  expect_like_plain({20, "RowNorm", 4e-6, true, 1}, [](Sketch& s) {
    const int64_t length = s.awkward_size(900);
    const Tensor flat = s.evenly({4, 1}, -1e4, 1e4).broadcast_to({4, length}).clone();
    const Value x = s.input(with_one(s, flat, s.one_of({1e9F, 1e30F, -FLT_MAX})));
    return s.b.add(Norm{1, 1e-12, s.chance(0.8)}, {x});
  });
}

TEST(Reduce, GivesTheMeanOfEqualElementsExactly) {
  expect_like_plain({20, "RunReduce", 0}, [](Sketch& s) {
    const Shape shape{3, s.awkward_size(3000), s.one_of({1, 5})};
    return reduce(s.b, ReduceKind::Mean, s.input(s.evenly({3, 1, shape[2]}, -100, 100).broadcast_to(shape)),
                  {1}, true);
  });
}

TEST(Attention, LetsNothingThroughAMaskThatThePlainKernelStops) {
  expect_like_plain({80, "FlashAttention", 1e-5, true, 1}, [](Sketch& s) {
    const int64_t queries = s.awkward_size(s.one_of({3, 90}));
    const int64_t keys = 1 + s.awkward_size(280);
    const int64_t shown = s.between(1, static_cast<int>(keys) - 1);
    const Tensor k = s.evenly({keys, 8}, -1, 1);
    const Tensor v = s.evenly({keys, 4}, -1, 1);
    (s.chance(0.5) ? k : v)
        .slice(0, keys - 1, 1)
        .slice(1, 0, 1)
        .assign(std::vector{s.one_of({NAN, HUGE_VALF, 1e35F})});

    Values inputs{s.input({queries, 8}), s.input(k), s.input(v), {}, {}, {}, {}};
    const Value is_shown = binary(s.b, BinaryKind::Less, iota(s.b, keys), static_cast<double>(shown));
    const double hidden = s.one_of({-HUGE_VAL, -1e30, -1e4});
    const Value zero = scalar(s.b, 0, DType::Float32);
    switch (s.between(0, 2)) {
      case 0: inputs[Attention::Bias] = where(s.b, is_shown, zero, scalar_like(s.b, hidden, zero)); break;
      case 1: inputs[Attention::Keep] = is_shown; break;
      default:
        inputs[Attention::End] = s.input(s.evenly({queries, 1}, 1, static_cast<double>(shown), DType::Int64));
    }
    return s.b.add(Attention{0.25, s.chance(0.5), hidden}, inputs);
  });
}

TEST(Attention, DoesNotOverflowOnLargeValues) {
  expect_like_plain({2, "FlashAttention"}, [](Sketch& s) {
    return s.b.add(Attention{0.25},
                   {s.input({20, 8}), s.input({30, 8}), s.input(s.evenly({30, 4}, 2e38, 3e38))});
  });
}

}  // namespace
}  // namespace axil::cpu
