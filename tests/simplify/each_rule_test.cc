// Each rule, on a graph that it must change and on a near miss that it must leave.
#include <gmock/gmock.h>

#include <algorithm>

#include "graph/analysis.h"
#include "ops/expr.h"
#include "ops/layers/conv.h"
#include "ops/layers/normalize.h"
#include "ops/movement/joining.h"
#include "ops/movement/sizes.h"
#include "ops/movement/views.h"
#include "runtime/program.h"
#include "simplify/half_precision.h"
#include "simplify/rules.h"
#include "support/sketch.h"

namespace axil::simplify {
namespace {

using namespace ops;
using expr::Expr;

/// A graph that a rule fits, or one that differs from it in one detail.
struct RuleSketch : Sketch {
  explicit RuleSketch(bool is_fitting) : fits(is_fitting) {}

  Expr x(const Tensor& tensor) { return {b, input(tensor)}; }
  Expr x(const Shape& shape) { return x(evenly(shape, -4, 4)); }
  Expr w(const Shape& shape) { return {b, weights(shape)}; }
  Expr convolved(const Expr& image) { return image.apply(Conv{Window::of({3, 3})}, {w({4, 2, 3, 3})}); }
  /// The size of an input, which is known as a formula and not as a number.
  Expr symbolic_size() {
    inputs.emplace_back(evenly({5}, -1, 1));
    b.input("row", {DType::Float32, Dims{Dim::symbol("N")}});
    return expr::size_scalar(b, Dim::symbol("N"));
  }

  bool fits;
};

struct RuleCase {
  std::string_view rule;
  Expr (*draw)(RuleSketch& s);
};

constexpr RuleCase kRuleCases[]{
    {"sizes",
     [](RuleSketch& s) { return (s.fits ? s.symbolic_size() : s.x(Tensor::scalar(int64_t{5}))) + 1; }},
    {"idle step",
     [](RuleSketch& s) { return s.x({4}).apply(s.fits ? Slice{0, 0, 4, 1} : Slice{0, 3, 4, -1}); }},
    {"reshapes",
     [](RuleSketch& s) { return (s.fits ? s.x({6}).reshape({2, 3}) : s.x({2, 3})).reshape({3, 2}); }},
    {"transposes",
     [](RuleSketch& s) {
       const Expr cube = s.x({3, 3, 3});
       return (s.fits ? cube.transpose({1, 0, 2}) : cube).transpose({2, 0, 1});
     }},
    {"neutral operand", [](RuleSketch& s) { return s.fits ? s.x({4}) - 0 : 0 - s.x({4}); }},
    {"empty parts",
     [](RuleSketch& s) { return s.x({2}).apply(Concat{0}, {s.x(Shape{s.fits ? 0 : 1}), s.x({3})}); }},
    {"small power", [](RuleSketch& s) { return expr::power(s.x({4}), s.fits ? 3 : -3); }},
    {"gather as slice",
     [](RuleSketch& s) {
       return s.x({6, 2}).gather(expr::numbers(s.b, {-1, -3, s.fits ? -5.0 : -4.0}, DType::Int64), 0);
     }},

    {"smooth activation",
     [](RuleSketch& s) {
       const Expr x = s.x({9});
       return x * (s.fits ? x : -x).apply(UnaryKind::Sigmoid);
     }},
    {"hard swish",
     [](RuleSketch& s) {
       const Expr x = s.x({9});
       return x * (x + 3).apply(UnaryKind::Clip, 0, s.fits ? 6 : 5) / 6;
     }},
    {"bound", [](RuleSketch& s) { return expr::maximum(s.x({9}), s.w({s.fits ? 1 : 9})); }},
    {"single slope",
     [](RuleSketch& s) { return Expr::combine(BinaryKind::PRelu, s.x({9}), s.w({s.fits ? 1 : 9})); }},
    {"clips",
     [](RuleSketch& s) {
       return s.x({9}).apply(s.fits ? UnaryKind::Relu : UnaryKind::Abs).apply(UnaryKind::Clip, -1, 2);
     }},

    {"norm",
     [](RuleSketch& s) {
       const Expr x = s.x({4, 4});
       const int axis = s.fits ? 1 : 0;
       const Expr centered = x - x.mean({axis});
       return centered / ((centered * centered).mean({axis}) + 1e-5).apply(UnaryKind::Sqrt);
     }},
    {"scale or bias of a norm",
     [](RuleSketch& s) {
       return s.x({4, 4}).apply(Norm{1, 1e-5}) * s.w(s.fits ? Shape{1, 4} : Shape{4, 1});
     }},
    {"softmax",
     [](RuleSketch& s) {
       const Expr x = s.x({4, 4});
       const Expr powers = (x - x.reduce(ReduceKind::Max, {1})).apply(UnaryKind::Exp);
       return powers / powers.sum({s.fits ? 1 : 0});
     }},
    {"attention",
     [](RuleSketch& s) {
       const Expr scores = expr::matmul(s.x({5, 4}), s.x({4, 5})) / 8 + s.x({1, 5});
       return expr::matmul(scores.apply(Softmax{s.fits ? 1 : 0}), s.x({5, 3}));
     }},
    {"one-hot lookup",
     [](RuleSketch& s) {
       const Expr classes = expr::numbers(s.b, {0, 1, s.fits ? 2.0 : 3.0}, DType::Int32);
       const Expr hot = expr::equal(s.x(s.evenly({30, 1}, -2, 4, DType::Int32)), classes);
       return expr::matmul(hot.cast(DType::Float32), s.w({3, 2}));
     }},

    {"scale or shift of a convolution",
     [](RuleSketch& s) {
       return s.convolved(s.x({1, 2, 6, 6})) * s.w(s.fits ? Shape{4, 1, 1} : Shape{4, 1});
     }},
    {"scale or shift of a product",
     [](RuleSketch& s) {
       return expr::matmul(s.x({3, 5}), s.w({5, 3})) * s.w(s.fits ? Shape{3} : Shape{3, 1});
     }},
    {"padding of a convolution",
     [](RuleSketch& s) {
       const Pad pad{{0, 0, 1, 2}, {0, 0, 0, 1}, s.fits ? Pad::Mode::Constant : Pad::Mode::Edge};
       return s.convolved(s.x({1, 2, 5, 5}).apply(pad));
     }},

    {"slice above work by rows",
     [](RuleSketch& s) { return s.x({3, 4, 5}).apply(Norm{s.fits ? 2 : 1, 1e-5}).slice(1, 2, 1); }},
    {"transpose below elementwise",
     [](RuleSketch& s) { return s.x({3, 4}).transpose({1, 0}) + (s.fits ? s.w({4, 3}) : s.x({4, 3})); }},
    {"transpose below axes",
     [](RuleSketch& s) { return s.x({2, 3, 4}).transpose({2, 0, 1}).apply(Softmax{s.fits ? 0 : 1}); }},
    {"transpose below reshape",
     [](RuleSketch& s) {
       return s.x({2, 3, 4}).transpose({2, 0, 1}).reshape(s.fits ? Dims{4, 6} : Dims{8, 3});
     }},

    {"unrounded result",
     [](RuleSketch& s) {
       return s.x({4}).apply(Cast{.to = DType::Float16, .is_implicit = s.fits}).cast(DType::Float32);
     }},
    {"step in float32",
     [](RuleSketch& s) {
       const Expr halves = s.x(s.evenly({2, 3}, -1, 1, DType::Float16));
       return s.fits ? halves * halves : halves.transpose({1, 0});
     }},
};

Rules every_rule() {
  return joined({cleanup_rules(), activation_rules(), norm_rules(), attention_rules(), lookup_rules(),
                 weight_rules(), slice_rules(), transpose_rules(Sinking::Cautious), half_precision_rules()});
}

/// Whether the rule changes the graph. The clean-up runs beside it, as in every pass: a transpose that sinks
/// leaves a pair of them to cancel.
bool is_applied(std::string_view name, ir::Graph& graph) {
  Rules named = every_rule();
  std::erase_if(named, [&](const Rule& rule) { return rule.name != name; });
  constexpr int kMostRewrites = 20;
  std::vector<std::string> log;
  Journal journal{.limit = kMostRewrites, .log = &log, .is_strict = true};
  Rewriter::run(graph, joined({cleanup_rules(), named}), journal);
  ir::verify(graph);
  EXPECT_LT(journal.applied, kMostRewrites) << name << " goes round in circles";
  return std::ranges::any_of(log,
                             [&](const std::string& line) { return line.starts_with(str("{} at ", name)); });
}

Tensor plain_result(const Sketch& s) {
  return runtime::Program::compile(s.graph, {.optimize = false})->run(s.inputs)[0].tensor();
}

TEST(EachRule, HasItsCases) {
  std::vector<std::string_view> rules;
  for (const Rule& rule : every_rule()) rules.push_back(rule.name);
  std::vector<std::string_view> tested;
  for (const RuleCase& each : kRuleCases) tested.push_back(each.rule);
  EXPECT_THAT(tested, testing::UnorderedElementsAreArray(rules));
}

TEST(EachRule, ChangesWhatItFitsAndKeepsTheResult) {
  for (const auto& [name, draw] : kRuleCases) {
    SCOPED_TRACE(name);
    RuleSketch s(true);
    s.output(draw(s));
    const Tensor before = plain_result(s);
    EXPECT_TRUE(is_applied(name, s.graph));
    const Tensor after = plain_result(s);
    EXPECT_EQ(after.dtype(), before.dtype());
    EXPECT_EQ(after.shape(), before.shape());
    EXPECT_THAT(after.to_vector<double>(),
                testing::Pointwise(testing::DoubleNear(1e-5), before.to_vector<double>()));
  }
}

TEST(EachRule, LeavesANearMiss) {
  for (const auto& [name, draw] : kRuleCases) {
    RuleSketch s(false);
    s.output(draw(s));
    EXPECT_FALSE(is_applied(name, s.graph)) << name;
  }
}

}  // namespace
}  // namespace axil::simplify
