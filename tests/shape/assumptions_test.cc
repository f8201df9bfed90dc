// What is concluded from assumptions is checked against integers, wherever those meet the assumptions.
#include "shape/assumptions.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/error.h"
#include "shape/rules.h"
#include "support/cases.h"
#include "support/dice.h"

namespace axil {
namespace {

using Relation = Condition::Relation;
using Point = std::array<int64_t, 2>;

const std::array kSymbols{Dim::symbol("A"), Dim::symbol("B")};

/// A formula, and the same arithmetic on integers.
struct Twin {
  Dim dim;
  std::function<int64_t(const Point&)> at;
};

struct Claim {
  Condition condition;
  std::function<bool(const Point&)> holds;
};

int64_t quotient_of(int64_t a, int64_t divisor) {
  return (a - ((a % divisor) + divisor) % divisor) / divisor;
}

Bindings bound_to(const Point& point) { return {{"A", point[0]}, {"B", point[1]}}; }

/// Draws what shape rules make: sums, strides, clipped slices and broadcasts.
class SizeDice : public Dice {
 public:
  SizeDice(uint64_t seed, int symbols) : Dice(seed), symbols_(symbols) {}

  Twin size(int depth) {
    if (depth == 0 || chance(0.15)) return chance(0.4) ? number(between(0, 9)) : symbol();
    const Twin a = size(depth - 1);
    const Twin b = size(depth - 1);
    const int64_t step = one_of({2, 2, 3, 4});
    const auto join = [&](const Dim& dim, auto operation) {
      return Twin{dim, [=](const Point& point) -> int64_t { return operation(a.at(point), b.at(point)); }};
    };
    switch (between(0, 8)) {
      case 0: return join(a.dim + b.dim, std::plus());
      case 1: return join(a.dim - b.dim, std::minus());
      case 2: return join(a.dim * b.dim, std::multiplies());
      case 3: return join(min(a.dim, b.dim), std::ranges::min);
      case 4: return join(max(a.dim, b.dim), std::ranges::max);
      case 5: return join(max(a.dim - b.dim, 0), [](int64_t x, int64_t y) { return x > y ? x - y : 0; });
      case 6: return join(broadcast(a.dim, b.dim), [](int64_t x, int64_t y) { return x == 1 ? y : x; });
      case 7: return join(floor_div(a.dim, step), [=](int64_t x, int64_t) { return quotient_of(x, step); });
      default:
        return join(step * ceil_div(a.dim, step),
                    [=](int64_t x, int64_t) { return -step * quotient_of(-x, step); });
    }
  }

  Claim claim(int depth) {
    using enum Relation;
    if (chance(0.15)) return remainder();
    const Relation relation = one_of({Equal, AtMost, AtLeast, AtLeast, EqualOrOne, Broadcastable});
    const Twin a = size(depth);
    const Twin b = size(between(0, depth));
    return {{relation, a.dim, b.dim}, [=](const Point& point) {
              const int64_t x = a.at(point);
              const int64_t y = b.at(point);
              if (relation == AtMost || relation == AtLeast) return relation == AtMost ? x <= y : x >= y;
              return x == y || (relation != Equal && x == 1) || (relation == Broadcastable && y == 1);
            }};
  }

  std::vector<Claim> claims(int most, int depth) {
    std::vector<Claim> drawn(between(1, most));
    for (Claim& each : drawn) each = claim(between(0, depth));
    return drawn;
  }

 private:
  static Twin number(int64_t value) {
    return {value, [=](const Point& /*point*/) { return value; }};
  }

  Twin symbol() {
    const int index = between(0, symbols_ - 1);
    return {kSymbols[index], [=](const Point& point) { return point[index]; }};
  }

  Claim remainder() {
    const Twin x = symbol();
    const int64_t modulus = one_of({2, 4, 6, 8});
    const int64_t value = one_of({0, 0, 1});
    return {{Relation::Equal, mod(x.dim, modulus), value},
            [=](const Point& point) { return x.at(point) % modulus == value; }};
  }

  int symbols_;
};

std::vector<Condition> conditions_of(const std::vector<Claim>& claims) {
  std::vector<Condition> conditions;
  for (const Claim& claim : claims) conditions.push_back(claim.condition);
  return conditions;
}

bool all_hold(const std::vector<Claim>& claims, const Point& point) {
  return std::ranges::all_of(claims, [&](const Claim& claim) { return claim.holds(point); });
}

bool all_hold(const std::vector<SizeRule>& rules, const Point& point) {
  return std::ranges::all_of(rules, [&](const SizeRule& rule) { return rule.holds(bound_to(point)); });
}

std::vector<Point> grid() {
  const Shape sizes{0, 1, 2, 3, 4, 5, 6, 8, 9, 12, 17, 24};
  std::vector<Point> points;
  for (const int64_t a : sizes) {
    for (const int64_t b : sizes) points.push_back({a, b});
  }
  return points;
}

std::vector<std::string> texts_of(const std::vector<Condition>& conditions, Assumptions& known) {
  std::vector<std::string> texts;
  for (const SizeRule& rule : find_rules(conditions, known)) texts.push_back(rule.text);
  return texts;
}

TEST(Assumptions, KeepTheValuesOfFormulasAndConditions) {
  int shortened = 0;
  for (int seed = 0; seed < affordable_cases(1500); ++seed) {
    SizeDice dice(seed, 2);
    const std::vector<Claim> claims = dice.claims(3, 1);
    Assumptions known;
    const std::vector<SizeRule> rules = find_rules(conditions_of(claims), known);
    const Twin size = dice.size(3);
    const Claim claim = dice.claim(2);
    const Dim simple = known.simplify(size.dim);
    const Condition condition = known.simplify(claim.condition);
    shortened += to_string(simple).size() < to_string(size.dim).size() ? 1 : 0;
    for (const Point& point : grid()) {
      if (!all_hold(rules, point)) continue;
      ASSERT_EQ(simple.evaluate(bound_to(point)), size.at(point)) << seed << ": " << to_string(size.dim);
      ASSERT_EQ(condition.holds(bound_to(point)), claim.holds(point)) << seed << ": " << to_string(condition);
    }
  }
  EXPECT_GT(shortened, affordable_cases(300));
}

TEST(SizeRules, HoldWhereTheirConditionsDo) {
  for (int seed = 0; seed < affordable_cases(1000); ++seed) {
    SizeDice dice(seed, 2);
    const std::vector<Claim> claims = dice.claims(4, 2);
    Assumptions known;
    const std::vector<SizeRule> rules = find_rules(conditions_of(claims), known);
    const bool may_clip = std::ranges::any_of(claims, [](const Claim& claim) {
      const std::string text = to_string(claim.condition);
      return text.find("min") != std::string::npos || text.find("max") != std::string::npos;
    });
    for (const Point& point : grid()) {
      const bool is_allowed = all_hold(rules, point);
      if (is_allowed || !may_clip) {
        ASSERT_EQ(is_allowed, all_hold(claims, point)) << seed;
      }
    }
  }
}

TEST(SizeSet, HasExactlyTheSizesThatMeetItsConditions) {
  Shape sizes{1000, 4097, 30001};
  for (int64_t size = 0; size < 120; ++size) sizes.push_back(size);
  int solved = 0;
  for (int seed = 0; seed < affordable_cases(1500); ++seed) {
    SizeDice dice(seed, 1);
    std::vector<Claim> claims = dice.claims(3, 2);
    std::erase_if(claims, [](const Claim& claim) { return claim.condition.symbols().empty(); });
    const std::vector<Condition> conditions = conditions_of(claims);
    const std::optional<SizeSet> set = claims.empty() ? std::nullopt : SizeSet::where(conditions);
    if (!set) continue;
    ++solved;
    const std::vector<SizeRule> rules = rules_for(*set, conditions);
    for (const int64_t size : sizes) {
      ASSERT_EQ(set->contains(size), all_hold(claims, {size})) << seed << " at " << size;
      ASSERT_EQ(all_hold(rules, {size}), all_hold(claims, {size})) << seed << " at " << size;
    }
  }
  EXPECT_GT(solved, affordable_cases(600));
}

TEST(Assumptions, SimplifyAsAPersonWould) {
  const auto& [t, p] = kSymbols;
  Assumptions known;
  EXPECT_EQ(known.simplify(max(t - 5, 0) - max(5 - t, 0)), t - 5);
  EXPECT_EQ(known.simplify(p + max(t - p, 0)), max(t, p));
  EXPECT_EQ(to_string(known.simplify(Condition::at_least(min(t * p, 400), 64))), "A*B >= 64");
  known.assume(Condition::at_least(t, 1));
  EXPECT_EQ(known.simplify(broadcast(max(t - 1, 0) + 1, t)), t);
  EXPECT_EQ(known.simplify(Condition::at_least(2 * t * t, t)).decide(), true);
  known.assume(Condition::equal(p, 64));
  EXPECT_EQ(known.simplify(3 * p * t), 192 * t);
}

TEST(SizeRules, ReadAsSentences) {
  using Texts = std::vector<std::string>;
  const auto& [a, b] = kSymbols;
  Assumptions multiple;
  const std::vector<Condition> strides{Condition::equal(2 * floor_div(a, 32), floor_div(a, 16)),
                                       Condition::equal(16 * floor_div(a, 16), a),
                                       Condition::at_most(a, 4100)};
  EXPECT_EQ(texts_of(strides, multiple), (Texts{"A is a multiple of 32", "A <= 4096"}));
  EXPECT_EQ(multiple.simplify(32 * ceil_div(a, 32)), a);
  EXPECT_EQ(multiple.simplify(2 * ceil_div(a, 32)), floor_div(a, 16));

  Assumptions halved;
  EXPECT_EQ(texts_of({Condition::equal_or_one(ceil_div(a, 2), 1500)}, halved),
            (Texts{"A >= 1", "A is 2999 or 3000, or at most 2"}));

  Assumptions positions;
  const Dim rows = min(a + b, 448) - min(b, 448);
  EXPECT_EQ(texts_of({broadcast_with_condition(a, rows).second}, positions), (Texts{"A + B <= 448"}));
  EXPECT_EQ(positions.simplify(broadcast(a, rows)), a);
}

}  // namespace
}  // namespace axil
