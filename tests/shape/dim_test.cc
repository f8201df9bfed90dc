// Formulas are checked against the same arithmetic on integers.
#include "axil/dim.h"

#include <gtest/gtest.h>

#include <array>

#include "axil/leading_terms.h"
#include "base/error.h"
#include "shape/bounds.h"
#include "shape/condition.h"
#include "support/cases.h"
#include "support/dice.h"

namespace axil {
namespace {

constexpr size_t kPoints = 12;

/// A formula, and what plain arithmetic makes of it at each point.
struct Sample {
  Dim dim;
  std::array<int64_t, kPoints> values;
};

int64_t floor_of(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

class Formulas : public Dice {
 public:
  explicit Formulas(uint64_t seed) : Dice(seed) {
    for (Bindings& point : points) {
      point = {{"A", between(0, 3)}, {"B", between(0, 70)}, {"C", between(0, 9)}, {"k", between(-9, 9)}};
    }
  }

  Sample draw(int depth) {
    if (depth == 0 || chance(0.15)) return chance(0.35) ? number(between(-4, 9)) : symbol();
    const Sample a = draw(depth - 1);
    const Sample b = draw(depth - 1);
    // A divisor that is a formula must not come to zero.
    const Sample divisor =
        chance(0.7) || std::ranges::count(b.values, 0) > 0 ? number(one_of({1, 2, 2, 3, 4, 8, -2})) : b;
    switch (between(0, 7)) {
      case 0: return zip(a.dim + b.dim, a, b, std::plus());
      case 1: return zip(a.dim - b.dim, a, b, std::minus());
      case 2: return zip(a.dim * b.dim, a, b, std::multiplies());
      case 3: return zip(min(a.dim, b.dim), a, b, std::ranges::min);
      case 4: return zip(max(a.dim, b.dim), a, b, std::ranges::max);
      case 5: return zip(floor_div(a.dim, divisor.dim), a, divisor, floor_of);
      case 6:
        return zip(ceil_div(a.dim, divisor.dim), a, divisor,
                   [](int64_t x, int64_t y) { return -floor_of(-x, y); });
      default:
        return zip(mod(a.dim, divisor.dim), a, divisor,
                   [](int64_t x, int64_t y) { return x - floor_of(x, y) * y; });
    }
  }

  std::array<Bindings, kPoints> points;

 private:
  static Sample number(int64_t value) {
    Sample sample{value};
    sample.values.fill(value);
    return sample;
  }

  Sample symbol() {
    const std::string name = one_of({"A", "B", "B", "C", "k"});
    Sample sample{name == "k" ? Dim::signed_symbol(name) : Dim::symbol(name)};
    for (size_t i = 0; i < kPoints; ++i) sample.values[i] = *points[i].find(name);
    return sample;
  }

  template <class Function>
  static Sample zip(Dim dim, const Sample& a, const Sample& b, Function function) {
    Sample sample{std::move(dim)};
    std::ranges::transform(a.values, b.values, sample.values.begin(), function);
    return sample;
  }
};

TEST(Dim, EvaluatesAndSubstitutesAsIntegersDo) {
  for (int seed = 0; seed < affordable_cases(4000); ++seed) {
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
  for (int seed = 0; seed < affordable_cases(4000); ++seed) {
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
  EXPECT_GT(decided, affordable_cases(400));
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

TEST(Dim, SetsOffANameThatLooksLikeAFormula) {
  const Dim named = Dim::symbol("past + 1");
  EXPECT_EQ(to_string(named), "past + 1");
  EXPECT_EQ(to_string(2 * named), "2*(past + 1)");
  EXPECT_EQ(to_string(floor_div(named, 2)), "(past + 1)//2");
}

TEST(Dim, HasLeadingTerms) {
  const Dim n = Dim::symbol("N");
  const Dim t = Dim::symbol("T");
  const std::vector<LeadingTerm> terms = leading_terms(4000 * n * ceil_div(t, 2) + 3 * n * t * t + 5 * n + 7);
  ASSERT_EQ(terms.size(), 2);
  EXPECT_EQ(terms[0].coefficient, 2000);
  EXPECT_EQ(terms[0].factors, (std::vector<std::string>{"N", "T"}));
  EXPECT_EQ(terms[1].factors, (std::vector<std::string>{"N", "T", "T"}));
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
