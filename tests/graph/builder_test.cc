#include "graph/builder.h"

#include <gmock/gmock.h>

#include "graph/analysis.h"
#include "ops/layers/conv.h"
#include "support/sketch.h"

namespace axil::ir {
namespace {

using namespace ops;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Building : public testing::Test, public Sketch {
 protected:
  Value stem(const Dim& channels) {
    const Value x = b.input("x", {DType::Float32, Dims{Dim::symbol("N"), channels, Dim::symbol("H")}});
    Window window = Window::of({3});
    window.strides = {2};
    b.set_origin("Conv", "stem");
    return b.add(Conv{window}, {x, weights({8, 3, 3})});
  }
};

TEST_F(Building, GivesShapesAsFormulasAndRecordsWhatItCannotProve) {
  EXPECT_EQ(b.shape(stem(3)), (Dims{Dim::symbol("N"), 8, floor_div(Dim::symbol("H") - 3, 2) + 1}));
  ASSERT_EQ(graph.constraints.size(), 1);
  EXPECT_EQ(to_string(graph.constraints[0].condition), "H >= 3");
}

TEST_F(Building, NamesTheNodeThatCannotTakeItsInput) {
  EXPECT_THAT([&] { stem(4); }, ThrowsMessage<Unsatisfied>(HasSubstr("Conv \"stem\" needs 3 channels")));
}

TEST_F(Building, TakesBackAFailedTransaction) {
  const Value x = input({2});
  EXPECT_THROW(b.transaction([&] { reshape(b, unary(b, UnaryKind::Exp, x), {3}); }), Error);
  EXPECT_TRUE(graph.nodes.empty());
}

TEST_F(Building, VerifiesTypesAndOrder) {
  output(unary(b, UnaryKind::Relu, stem(3)));
  verify(graph);
  Graph mistyped = graph;
  mistyped[mistyped.outputs[0].value].type.dtype = DType::Int8;
  EXPECT_THROW(verify(mistyped), Error);
  std::swap(graph.nodes[0], graph.nodes[1]);
  EXPECT_THROW(verify(graph), Error);
}

}  // namespace
}  // namespace axil::ir
