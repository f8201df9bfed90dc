// Each rewrite must leave the expected nodes, and give what the plain kernels give for the original.
#include <gmock/gmock.h>

#include <numbers>

#include "graph/analysis.h"
#include "ops/layers/conv.h"
#include "ops/layers/normalize.h"
#include "ops/movement/joining.h"
#include "runtime/program.h"
#include "simplify/simplify.h"
#include "support/sketch.h"

namespace axil::simplify {
namespace {

using namespace ops;
using ir::Value;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;

class Simplify : public testing::Test, public Sketch {
 protected:
  /// The names of the nodes that compute `y` afterwards.
  std::vector<std::string_view> simplified(Value y) {
    output(y);
    const std::vector<double> before = result();
    run(graph);
    ir::verify(graph);
    EXPECT_THAT(result(), testing::Pointwise(testing::DoubleNear(1e-5), before));
    std::vector<std::string_view> names;
    for (const ir::Node& node : graph.nodes) names.push_back(node.op->name());
    return names;
  }

  Value spelled_gelu(Value x, double divisor) {
    return mul(b, mul(b, x, add(b, unary(b, UnaryKind::Erf, div(b, x, divisor)), 1.0)), 0.5);
  }

  Value spelled_norm(Value x, int axis) {
    const Value centered = sub(b, x, reduce(b, ReduceKind::Mean, x, {axis}, true));
    const Value variance =
        reduce(b, ReduceKind::Mean, binary(b, BinaryKind::Pow, centered, 2.0), {axis}, true);
    return div(b, centered, unary(b, UnaryKind::Sqrt, add(b, variance, 1e-5)));
  }

  Value convolution(Value x) { return b.add(Conv{Window::of({3, 3})}, {x, weights({4, 2, 3, 3})}); }

 private:
  std::vector<double> result() const {
    return runtime::Program::compile(graph, {.optimize = false})->run(inputs)[0].tensor().to_vector<double>();
  }
};

TEST_F(Simplify, FoldsABatchNormIntoItsConvolution) {
  const Value y = batch_norm(b, convolution(input({1, 2, 5, 5})), 1, weights({4}), weights({4}), weights({4}),
                             b.constant(evenly({4}, 0.5, 2)), 1e-5);
  EXPECT_THAT(simplified(y), ElementsAre("Conv"));
}

TEST_F(Simplify, KeepsAScaleThatVariesOverPixels) {
  EXPECT_THAT(simplified(mul(b, convolution(input({1, 2, 6, 6})), weights({4}))),
              ElementsAre("Conv", "Binary"));
}

TEST_F(Simplify, FoldsOnlyZerosIntoPadding) {
  const Pad pad{{0, 0, 1, 2}, {0, 0, 0, 1}};
  const Value x = input({1, 2, 5, 5});
  const Value y = add(b, convolution(b.add(pad, {x})), convolution(b.add(pad, {x, scalar_like(b, 1, x)})));
  EXPECT_THAT(simplified(y), Contains("Pad").Times(1));
}

TEST_F(Simplify, CancelsTransposesAcrossElementwiseSteps) {
  const Value turned = transpose(b, input({2, 3, 4}), {2, 0, 1});
  const Value y = transpose(b, unary(b, UnaryKind::Tanh, add(b, turned, weights({3}))), {1, 2, 0});
  EXPECT_THAT(simplified(y), ElementsAre("Binary", "Unary"));
}

TEST_F(Simplify, RecognisesGelu) {
  EXPECT_THAT(simplified(spelled_gelu(input({9}, 3), std::numbers::sqrt2)), ElementsAre("Unary"));
}

TEST_F(Simplify, LeavesWhatIsNearlyGelu) {
  EXPECT_THAT(simplified(spelled_gelu(input({9}, 3), 1.41)), Contains("Binary"));
}

TEST_F(Simplify, RecognisesSilu) {
  const Value x = input({9}, 3);
  EXPECT_THAT(simplified(mul(b, unary(b, UnaryKind::Sigmoid, x), x)), ElementsAre("Unary"));
}

TEST_F(Simplify, RecognisesALayerNorm) {
  EXPECT_THAT(simplified(add(b, mul(b, spelled_norm(input({3, 8}), 1), weights({8})), weights({8}))),
              ElementsAre("Norm"));
}

TEST_F(Simplify, RecognisesAttention) {
  const Value scores = matmul(b, input({2, 5, 4}), swapaxes(b, input({2, 6, 4}), 1, 2));
  const Value chances = b.add(Softmax{2}, {add(b, div(b, scores, 2.0), input({2, 1, 6}))});
  EXPECT_THAT(simplified(matmul(b, chances, input({2, 6, 3}))), ElementsAre("Attention"));
}

TEST_F(Simplify, LeavesASoftmaxOverTheQueries) {
  const Value chances = b.add(Softmax{0}, {matmul(b, input({5, 4}), input({4, 5}))});
  EXPECT_THAT(simplified(matmul(b, chances, input({5, 3}))), Not(Contains("Attention")));
}

TEST_F(Simplify, LooksUpOneHotRowsEvenOutOfRange) {
  const Value hot =
      binary(b, BinaryKind::Equal, input(evenly({40, 1}, -2, 7, DType::Int32)), iota(b, 5, DType::Int32));
  EXPECT_THAT(simplified(matmul(b, cast(b, hot, DType::Float32), weights({5, 3}))), Contains("Gather"));
}

TEST_F(Simplify, SharesRepeatedNodesAndFoldsConstants) {
  const Value x = input({4});
  const Value y = add(b, unary(b, UnaryKind::Exp, x), unary(b, UnaryKind::Exp, x));
  EXPECT_THAT(simplified(mul(b, y, unary(b, UnaryKind::Tanh, weights({4})))),
              ElementsAre("Unary", "Binary", "Binary"));
}

TEST_F(Simplify, LeavesNoProducerToAValueThatIsGone) {
  const Value x = input({1, 2, 5, 5});
  const Value unscaled = convolution(x);
  EXPECT_THAT(simplified(mul(b, unscaled, 2.0)), ElementsAre("Conv"));
  EXPECT_EQ(graph.producer(unscaled), nullptr);
}

}  // namespace
}  // namespace axil::simplify
