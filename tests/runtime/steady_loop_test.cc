#include "runtime/steady_loop.h"

#include <gmock/gmock.h>

#include "ops/control/control.h"
#include "ops/expr.h"
#include "runtime/program.h"
#include "support/sketch.h"

namespace axil::runtime {
namespace {

using expr::Expr;

/// Gives the next values of two carried vectors.
using Recurrence = FunctionRef<ir::Values(const Expr& a, const Expr& b)>;

/// (a, b, trips, limit) -> (a, b, each a that came in, each iteration's number). It ends after `limit` too.
ir::Graph loop_of(Recurrence next) {
  Sketch s;
  const Type vector{DType::Float32, Dims{Dim::symbol("N")}};
  const ir::Values initial{s.b.input("a", vector), s.b.input("b", vector)};
  const ir::Value trips = s.b.input("trips", {DType::Int64, Dims{}});
  const ir::Value limit = s.b.input("limit", {DType::Int64, Dims{}});
  const auto build = [&](ir::Builder& body, ir::Value iteration, const ir::Values& carried) {
    const ir::Value go_on = Expr(body, iteration) < Expr(body, body.capture(s.b, limit));
    const ir::Values after = next({body, carried[0]}, {body, carried[1]});
    return ir::Values{go_on, after[0], after[1], carried[0], iteration};
  };
  for (const ir::Value result : ops::loop(s.b, trips, {}, initial, build)) s.output(result);
  return s.graph;
}

bool has_steady_body(const ir::Graph& graph) {
  const ir::Graph& body = *graph.nodes.back().op->bodies()[0];
  return is_steady(body, schedule(body), 2);
}

void expect_like_plain_loop(const ir::Graph& graph) {
  const auto plain = Program::compile(graph, {.optimize = false});
  const auto tuned = Program::compile(graph, {});
  Dice dice(1);
  for (const int64_t size : {3, 0, 40}) {
    const Tensor a = dice.evenly({size}, -9, 9).cast(DType::Int32).cast(DType::Float32);
    const Tensor b = dice.evenly({size}, -9, 9).cast(DType::Int32).cast(DType::Float32);
    const std::vector<float> a_before = a.to_vector<float>();
    for (const int64_t trips : {0, 1, 2, 3, 7, 1 << 30}) {
      const std::vector<Datum> inputs{a, b, Tensor::scalar(trips), Tensor::scalar(int64_t{10})};
      const std::vector<Datum> expected = plain->run(inputs);
      const std::vector<Datum> results = tuned->run(inputs);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_EQ(results[i].tensor().shape(), expected[i].tensor().shape());
        EXPECT_EQ(results[i].tensor().to_vector<float>(), expected[i].tensor().to_vector<float>());
      }
      EXPECT_EQ(a.to_vector<float>(), a_before);
    }
  }
}

TEST(SteadyLoop, CarriesNewValuesAndUnchangedOnes) {
  for (const ir::Graph& graph : {
           loop_of([](const Expr& a, const Expr& b) { return ir::Values{a + b, a - b}; }),
           loop_of([](const Expr& a, const Expr& b) { return ir::Values{a + b, b}; }),
           loop_of([](const Expr& a, const Expr& b) { return ir::Values{a, b}; }),
       }) {
    EXPECT_TRUE(has_steady_body(graph));
    expect_like_plain_loop(graph);
  }
}

TEST(SteadyLoop, IsNotForValuesThatChangePlacesOrShareOne) {
  for (const ir::Graph& graph : {
           loop_of([](const Expr& a, const Expr& b) { return ir::Values{b, a + b}; }),
           loop_of([](const Expr& a, const Expr& b) { return ir::Values(2, a + b); }),
       }) {
    EXPECT_FALSE(has_steady_body(graph));
    expect_like_plain_loop(graph);
  }
}

}  // namespace
}  // namespace axil::runtime
