// What is assumed, and what follows from it. The rewriting of formulas is in simplification.cc.
#include "shape/assumptions.h"

#include <algorithm>
#include <numeric>

#include "base/checked.h"
#include "shape/algebra.h"
#include "shape/operation.h"

namespace axil {
namespace {

/// Every proof looks through them all. To forget one is always safe.
constexpr size_t kMostFacts = 32;

Dim symbol_within(const std::string& name, Interval range) {
  const Atom atom{.kind = Atom::Kind::Symbol, .name = name, .range = range};
  return Algebra::sum(0, {Term{1, {std::make_shared<const Atom>(atom)}}});
}

/// The smallest formula that is negative where this one is.
Dim without_common_factor(const Dim& slack) {
  int64_t common = 0;
  for (const Term& term : Algebra::terms(slack)) common = std::gcd(common, term.coefficient);
  return common > 1 ? floor_div(slack, common) : slack;
}

bool share_a_symbol(const Dim& a, const Dim& b) {
  const std::vector<std::string> symbols = a.symbols();
  return std::ranges::find_first_of(symbols, b.symbols()) != symbols.end();
}

}  // namespace

void Assumptions::assume(const Condition& condition) try {
  const Condition simple = simplify(condition);
  if (simple.decide()) return;
  const auto& [relation, left, right] = simple;
  if (simple.solve()) {
    const auto rank = [&](const Dim& symbol) { return std::ranges::find(preferred_, *symbol.as_symbol()); };
    return right.is_constant() || rank(right) <= rank(left) ? define(left, right) : define(right, left);
  }
  if (stated_.size() < kMostFacts) stated_.push_back(simple);
  using enum Condition::Relation;
  if (relation == Equal || relation == AtMost) assume_not_negative(right - left);
  if (relation == Equal || relation == AtLeast) assume_not_negative(left - right);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): what overflows is not assumed
}

void Assumptions::assume(const Dim& symbol, const SizeSet& sizes) {
  if (sizes.modulus > 1 && sizes.remainders.size() == 1 && sizes.smaller.empty())
    remainders_[*symbol.as_symbol()] = {sizes.modulus, sizes.remainders[0]};
  narrow(symbol, {sizes.lowest(), sizes.range.high});
}

void Assumptions::define(const Dim& symbol, const Dim& value) try {
  const Interval range = range_of(symbol);
  const Dim resolved = resolve(value);
  if (share_a_symbol(symbol, resolved) || !values_.emplace(*symbol.as_symbol(), resolved).second) return;
  for (const Dim& slack : std::exchange(slacks_, {})) assume_not_negative(slack);
  if (range.low != INT64_MIN) assume_not_negative(resolved - range.low);
  if (range.high < Dim::kMaxSymbol) assume_not_negative(range.high - resolved);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): what overflows is not assumed
}

void Assumptions::assume_not_negative(const Dim& slack) {
  const Dim simple = without_common_factor(resolve(slack));
  if (simple.is_constant() || bounds(simple).low >= 0) return;
  const auto [relation, left, right] = Condition::at_least(simple, 0);
  if (left.as_symbol() != nullptr && right.is_constant()) {
    const bool is_upper = relation == Condition::Relation::AtMost;
    narrow(left, is_upper ? Interval{.high = right.value()} : Interval{.low = right.value()});
  } else if (slacks_.size() < kMostFacts) {
    slacks_.push_back(simple);
  }
}

void Assumptions::narrow(const Dim& symbol, Interval range) {
  const Interval before = range_of(symbol);
  range = {std::max(range.low, before.low), std::min(range.high, before.high)};
  if (range.low > range.high) return;
  ranges_[*symbol.as_symbol()] = range;
  if (range.low == range.high) define(symbol, range.low);
}

Interval Assumptions::range_of(const Dim& symbol) const {
  const auto found = ranges_.find(*symbol.as_symbol());
  return found == ranges_.end() ? bounds(symbol) : found->second;
}

Dim Assumptions::shifted(const Dim& dim) const {
  if (effort_left_) *effort_left_ -= Algebra::weight(dim);
  if (ranges_.empty()) return dim;
  return replace_symbols(dim, [&](const Dim& symbol) {
    const std::string& name = *symbol.as_symbol();
    const Interval range = range_of(symbol);
    if (range.low < 0 || range.high == INT64_MAX) return symbol_within(name, range);
    const auto found = remainders_.find(name);
    const auto [step, remainder] = found == remainders_.end() ? Remainder{1, 0} : found->second;
    const int64_t first = range.low + mod(remainder - range.low, step).value();
    return first + step * symbol_within(name, {0, std::max<int64_t>(range.high - first, 0) / step});
  });
}

bool Assumptions::proves_at_most(const Dim& a, const Dim& b) const {
  const Dim gap = without_common_factor(b - a);
  if (gap.is_constant()) return gap.value() >= 0;
  if (is_spent()) return false;
  const Dim room = shifted(gap);
  if (provably_at_most(0, room)) return true;
  if (bounds(room).high < 0) return false;

  // Room for one slack, or for two, is room enough.
  constexpr size_t kMostPaired = 4;
  Dims tried;
  for (const Dim& slack : slacks_) {
    if (!share_a_symbol(slack, gap)) continue;
    const Dim rest = room - shifted(slack);
    const auto fits = [&](const Dim& other) { return provably_at_most(other, rest); };
    if (fits(0) || std::ranges::any_of(tried, fits)) return true;
    if (tried.size() < kMostPaired) tried.push_back(room - rest);
  }
  return false;
}

bool Assumptions::proves_equal(const Dim& a, const Dim& b) const {
  return a == b || (proves_at_most(a, b) && proves_at_most(b, a));
}

bool Assumptions::proves_different(const Dim& a, const Dim& b) const {
  return proves_at_most(a + 1, b) || proves_at_most(b + 1, a) || provably_differ(shifted(a - b), 0);
}

bool Assumptions::is_stated(const Condition& condition) const {
  const Condition mirrored{condition.relation, condition.right, condition.left};
  const bool is_symmetric = condition.relation == Condition::Relation::Broadcastable;
  return std::ranges::any_of(stated_, [&](const Condition& stated) {
    return stated.implies(condition) || (is_symmetric && stated == mirrored);
  });
}

bool Assumptions::proves_equal_or_one(const Dim& from, const Dim& to) const {
  using enum Condition::Relation;
  if (proves_equal(from, 1) || proves_equal(from, to) || is_stated({EqualOrOne, from, to})) return true;
  if (is_stated({Broadcastable, from, to}) && proves_different(to, 1)) return true;
  const Atom* joint = Algebra::as_atom(to);
  if (joint == nullptr || joint->kind != Atom::Kind::Broadcast) return false;
  return joint->a == from || (joint->b == from && is_stated({Broadcastable, joint->a, joint->b}));
}

}  // namespace axil
