// Among sizes with the same remainder, a formula with constant divisors is linear in pieces. So a sweep from
// one piece to the next decides a condition for all two billion sizes in a few steps.
#include "shape/size_set.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/checked.h"
#include "shape/algebra.h"

namespace axil {
namespace {

constexpr int64_t kLongestPeriod = 1024;
constexpr int kMostPieces = 32;  // for one remainder

/// A formula is `value + slope * k` at k periods from here, for k from 0 to `reach`.
struct Piece {
  int64_t value;
  int64_t slope = 0;
  int64_t reach = INT64_MAX;
};

Piece operator+(const Piece& a, const Piece& b) {
  return {checked_add(a.value, b.value), checked_add(a.slope, b.slope), std::min(a.reach, b.reach)};
}

Piece operator*(const Piece& a, const Piece& b) {
  const int64_t value = checked_mul(a.value, b.value);
  if (a.slope != 0 && b.slope != 0) return {value, 0, 0};
  const int64_t slope = checked_add(checked_mul(a.slope, b.value), checked_mul(b.slope, a.value));
  return {value, slope, std::min(a.reach, b.reach)};
}

/// How far the order of the two stays as it is.
int64_t reach_of_order(const Piece& a, const Piece& b) {
  const auto [gap, slope, reach] = a + b * Piece{-1};
  if (slope == 0 || (gap != 0 && (gap > 0) == (slope > 0))) return reach;
  if (gap == 0) return 0;
  return std::min(reach, std::abs((gap > 0 ? gap - 1 : gap + 1) / slope));
}

Piece piece_of(const Dim& dim, const Piece& symbol);

Piece piece_of(const Atom& atom, const Piece& symbol) {
  if (atom.kind == Atom::Kind::Symbol) return symbol;
  const Piece a = piece_of(atom.a, symbol);
  const Piece b = piece_of(atom.b, symbol);
  if (atom.kind == Atom::Kind::Div) {
    const int64_t quotient = divide_down(a.value, b.value);
    if (b.slope != 0 || b.value < 0 || a.slope % b.value != 0) return {quotient, 0, 0};
    return {quotient, a.slope / b.value, std::min(a.reach, b.reach)};
  }
  const bool is_broadcast = atom.kind == Atom::Kind::Broadcast;
  const bool takes_first =
      is_broadcast ? a.value != 1 : (a.value < b.value) == (atom.kind == Atom::Kind::Min);
  Piece chosen = takes_first ? a : b;
  chosen.reach = std::min(chosen.reach, reach_of_order(a, is_broadcast ? Piece{1} : b));
  return chosen;
}

Piece piece_of(const Dim& dim, const Piece& symbol) {
  Piece sum{Algebra::constant(dim)};
  for (const Term& term : Algebra::terms(dim)) {
    Piece product{term.coefficient};
    for (const AtomPtr& factor : term.factors) product = product * piece_of(*factor, symbol);
    sum = sum + product;
  }
  return sum;
}

int64_t joint_period(int64_t a, int64_t b) { return std::min(std::lcm(a, b), kLongestPeriod + 1); }

/// A step of the symbol that every division by a constant divides, or more than kLongestPeriod.
int64_t period_of(const Dim& dim) {
  int64_t period = 1;
  for (const Term& term : Algebra::terms(dim)) {
    for (const AtomPtr& atom : term.factors) {
      int64_t own = joint_period(period_of(atom->a), period_of(atom->b));
      if (is_constant_division(atom.get())) own *= std::min(atom->b.value(), kLongestPeriod + 1);
      period = joint_period(period, own);
    }
  }
  return period;
}

/// The runs of sizes with this remainder at which all conditions hold.
std::optional<std::vector<Interval>> sweep(std::span<const Condition> conditions, int64_t remainder,
                                           int64_t period) {
  std::vector<Interval> runs;
  int pieces = 0;
  for (int64_t size = remainder; size <= Dim::kMaxSymbol; size += period) {
    if (++pieces > kMostPieces) return std::nullopt;
    const Piece symbol{size, period, (Dim::kMaxSymbol - size) / period};
    int64_t reach = symbol.reach;
    bool holds = true;
    for (const Condition& condition : conditions) {
      const Piece left = piece_of(condition.left, symbol);
      const Piece right = piece_of(condition.right, symbol);
      const int64_t steady =
          std::min({reach_of_order(left, right), reach_of_order(left, {1}), reach_of_order(right, {1})});
      holds = Condition{condition.relation, left.value, right.value}.holds({});
      reach = std::min(holds ? reach : symbol.reach, steady);
      if (!holds) break;
    }
    const int64_t last = size + reach * period;
    if (holds && !runs.empty() && runs.back().high + period == size) {
      runs.back().high = last;
    } else if (holds) {
      runs.push_back({size, last});
    }
    size = last;
  }
  return runs;
}

/// Takes the smallest modulus that picks the same sizes from the range.
void shorten_modulus(SizeSet& set) {
  const int64_t last = std::min(set.range.high, set.range.low + 2 * set.modulus);
  for (int64_t modulus = 1; modulus < set.modulus; ++modulus) {
    bool repeats = set.modulus % modulus == 0;
    for (int64_t size = set.range.low + modulus; repeats && size <= last; ++size)
      repeats = set.has_remainder_of(size) == set.has_remainder_of(size - modulus);
    if (!repeats) continue;
    std::vector<int64_t> remainders;
    for (int64_t size = set.range.low; size < set.range.low + modulus && size <= last; ++size) {
      if (set.has_remainder_of(size)) remainders.push_back(size % modulus);
    }
    std::ranges::sort(remainders);
    set.remainders = std::move(remainders);
    set.modulus = modulus;
  }
}

/// The members below `end` as ranges, if they form only a few.
std::optional<std::vector<Interval>> members_below(const std::vector<std::vector<Interval>>& runs,
                                                   int64_t end) {
  constexpr size_t kMostRanges = 2;
  constexpr size_t kMostMembers = 4096;
  std::vector<int64_t> members;
  for (const std::vector<Interval>& of_remainder : runs) {
    for (const Interval& run : of_remainder) {
      for (int64_t size = run.low; size <= run.high && size < end; size += std::ssize(runs)) {
        if (members.size() == kMostMembers) return std::nullopt;
        members.push_back(size);
      }
    }
  }
  std::ranges::sort(members);
  std::vector<Interval> ranges;
  for (const int64_t size : members) {
    if (ranges.empty() || ranges.back().high + 1 < size) ranges.push_back({size, size});
    ranges.back().high = size;
  }
  return ranges.size() <= kMostRanges ? std::optional(ranges) : std::nullopt;
}

/// `runs` has an entry for each remainder.
std::optional<SizeSet> set_of(const std::vector<std::vector<Interval>>& runs) {
  SizeSet set{.range = {0, -1}, .modulus = std::ssize(runs), .remainders = {}};
  for (const std::vector<Interval>& own : runs) {
    if (!own.empty()) set.range.high = std::max(set.range.high, own.back().high);
  }
  if (set.range.high < 0) return std::nullopt;
  for (int64_t remainder = 0; remainder < set.modulus; ++remainder) {
    if (runs[remainder].empty()) continue;
    const Interval last = runs[remainder].back();
    const bool goes_to_the_end = last.high + set.modulus > set.range.high;
    if (goes_to_the_end) set.remainders.push_back(remainder);
    set.range.low = std::max(set.range.low, (goes_to_the_end ? last.low - set.modulus : last.high) + 1);
  }
  while (!set.has_remainder_of(set.range.low)) ++set.range.low;
  int64_t next = set.range.high + 1;
  while (!set.has_remainder_of(next)) ++next;
  if (next > Dim::kMaxSymbol) set.range.high = Dim::kMaxSymbol;

  std::optional<std::vector<Interval>> smaller = members_below(runs, set.range.low);
  if (!smaller) return std::nullopt;
  set.smaller = *std::move(smaller);
  shorten_modulus(set);
  return set;
}

}  // namespace

std::optional<SizeSet> SizeSet::where(std::span<const Condition> conditions) try {
  int64_t period = 1;
  for (const Condition& condition : conditions)
    period = joint_period(period, joint_period(period_of(condition.left), period_of(condition.right)));
  if (period > kLongestPeriod) return std::nullopt;

  std::vector<std::vector<Interval>> runs;
  for (int64_t remainder = 0; remainder < period; ++remainder) {
    std::optional<std::vector<Interval>> own = sweep(conditions, remainder, period);
    if (!own) return std::nullopt;
    runs.push_back(*std::move(own));
  }
  return set_of(runs);
} catch (const Error&) {
  return std::nullopt;  // an overflow, or a division by zero
}

bool SizeSet::has_remainder_of(int64_t size) const {
  return std::ranges::binary_search(remainders, size % modulus);
}

bool SizeSet::contains(int64_t size) const {
  const auto has = [&](const Interval& part) { return part.low <= size && size <= part.high; };
  return (has(range) && has_remainder_of(size)) || std::ranges::any_of(smaller, has);
}

}  // namespace axil
