// Formulas are checked against the same arithmetic on integers.
#include "axil/dim.h"

#include <gtest/gtest.h>

#include <array>

#include "base/error.h"
#include "shape/bounds.h"
#include "shape/condition.h"
#include "support/formulas.h"

namespace axil {
namespace {

TEST(Dim, EvaluatesAndSubstitutesAsIntegersDo) {
  for (int seed = 0; seed < 4000; ++seed) {
    Formulas formulas(seed);
    const auto [dim, values] = formulas.draw(3);
    const Interval range = bounds(dim);
    for (size_t i = 0; i < kPoints; ++i) {
      const Bindings& point = formulas.points[i];
      ASSERT_EQ(dim.evaluate(point), values[i]) << seed << ": " << to_string(dim);
      ASSERT_EQ(dim.substitute({{"B", *point.find("B")}}).substitute(point).value(), values[i]) << seed;
      ASSERT_TRUE(range.low <= values[i] && values[i] <= range.high) << seed << ": " << to_string(dim);
    }
  }
}

TEST(Condition, ProvesOnlyWhatIsTrue) {
  int decided = 0;
  for (int seed = 0; seed < 4000; ++seed) {
    Formulas formulas(seed);
    const Sample a = formulas.draw(2);
    const Sample b = formulas.draw(2);
    const std::array conditions{Condition::equal(a.dim, b.dim), Condition::at_most(a.dim, b.dim),
                                Condition::equal_or_one(a.dim, b.dim), Condition::at_most(a.dim, b.dim + 2)};
    for (size_t i = 0; i < kPoints; ++i) {
      const int64_t x = a.values[i];
      const int64_t y = b.values[i];
      const std::array truths{x == y, x <= y, x == y || x == 1, x <= y + 2};
      for (size_t c = 0; c < conditions.size(); ++c) {
        SCOPED_TRACE(seed);
        ASSERT_EQ(conditions[c].holds(formulas.points[i]), truths[c]) << to_string(conditions[c]);
        ASSERT_EQ(conditions[c].decide().value_or(truths[c]), truths[c]) << to_string(conditions[c]);
        const size_t other = (c + i) % conditions.size();
        ASSERT_TRUE(!truths[c] || truths[other] || !conditions[c].implies(conditions[other]));
      }
    }
    decided += conditions[1].decide() ? 1 : 0;
  }
  EXPECT_GT(decided, 400);
}

TEST(Dim, GivesEqualFormulasOneForm) {
  const Dim h = Dim::symbol("H");
  const Dim w = Dim::symbol("W");
  EXPECT_EQ((h + w) * (h - w), h * h - w * w);
  EXPECT_EQ(floor_div(floor_div(h, 2), 2), floor_div(h, 4));
  EXPECT_EQ(floor_div(h - 1, 2) + 1, ceil_div(h, 2));
  EXPECT_EQ(floor_div(6 * h * w, 3 * w), 2 * h);
  EXPECT_EQ(max(h, 0), h);
  EXPECT_EQ(min(h + 1, h), h);
}

TEST(Dim, PrintsAsPython) {
  const Dim h = Dim::symbol("H");
  EXPECT_EQ(to_string(64 * Dim::symbol("N") * ceil_div(h, 2)), "64*N*((H + 1)//2)");
  EXPECT_EQ(to_string(Condition::equal(floor_div(h, 32) * 32, h)), "H % 32 == 0");
}

TEST(Dim, RefusesOverflowAndUnboundSymbols) {
  const Dim h = Dim::symbol("H");
  EXPECT_THROW(Dim(INT64_MAX) + 1, Error);
  EXPECT_THROW((h * h * h).evaluate({{"H", Dim::kMaxSymbol}}), Error);
  EXPECT_THROW(h.evaluate({}), Error);
  EXPECT_THROW(floor_div(h, 0), Error);
}

}  // namespace
}  // namespace axil
