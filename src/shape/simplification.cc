// How Assumptions rewrite formulas and conditions.
#include <algorithm>
#include <numeric>

#include "axil/error.h"
#include "shape/algebra.h"
#include "shape/assumptions.h"
#include "shape/operation.h"

namespace axil {
namespace {

Dim formula_of(const AtomPtr& atom) { return Algebra::sum(0, {Term{1, {atom}}}); }

bool is_min_or_max(const Atom* atom) {
  return atom != nullptr && (atom->kind == Atom::Kind::Min || atom->kind == Atom::Kind::Max);
}

Condition truth(bool holds) { return {Condition::Relation::Equal, 0, holds ? 0 : 1}; }

/// The difference of the operands of each min and max, the inner ones first.
void collect_choices(const Dim& dim, Dims& gaps) {
  for (const Term& term : Algebra::terms(dim)) {
    for (const AtomPtr& atom : term.factors) {
      collect_choices(atom->a, gaps);
      collect_choices(atom->b, gaps);
      if (!is_min_or_max(atom.get())) continue;
      const Dim gap = atom->a - atom->b;
      if (std::ranges::count(gaps, gap) + std::ranges::count(gaps, -gap) == 0) gaps.push_back(gap);
    }
  }
}

/// P + max(T - P, 0) is max(T, P).
Dim with_sum_moved_inside(const Dim& dim) {
  for (const Term& term : Algebra::terms(dim)) {
    const Atom* atom = linear_atom(term);
    if (!is_min_or_max(atom) || std::abs(term.coefficient) != 1) continue;
    const Dim rest = dim - Algebra::sum(0, {term});
    const Dim a = rest + term.coefficient * atom->a;
    const Dim b = rest + term.coefficient * atom->b;
    Dim moved = (atom->kind == Atom::Kind::Min) == (term.coefficient > 0) ? min(a, b) : max(a, b);
    if (to_string(moved).size() < to_string(dim).size()) return moved;
  }
  return dim;
}

}  // namespace

Dim Assumptions::resolve(const Dim& dim) const {
  const auto resolve_atom = [&](const AtomPtr& atom) {
    if (atom->kind == Atom::Kind::Symbol) {
      const auto found = values_.find(atom->name);
      return found == values_.end() ? formula_of(atom) : resolve(found->second);
    }
    const Dim a = resolve(atom->a);
    const Dim b = resolve(atom->b);
    if (atom->kind == Atom::Kind::Broadcast) return resolve_broadcast(a, b);
    if (atom->kind == Atom::Kind::Div) {
      const Dim quotient = floor_div(a, b);
      const Interval range = bounds(shifted(quotient));
      return range.low == range.high ? Dim(range.low) : quotient;
    }
    const bool is_min = atom->kind == Atom::Kind::Min;
    if (proves_at_most(a, b)) return is_min ? a : b;
    if (proves_at_most(b, a)) return is_min ? b : a;
    return is_min ? min(a, b) : max(a, b);
  };
  Dim total = Algebra::constant(dim);
  for (const Term& term : Algebra::terms(dim)) {
    Dim product = term.coefficient;
    for (const AtomPtr& factor : term.factors) product = product * resolve_atom(factor);
    total = total + product;
  }
  return total;
}

Dim Assumptions::resolve_broadcast(const Dim& a, const Dim& b) const {
  if (proves_different(a, 1) || proves_equal_or_one(b, a)) return a;
  return proves_equal_or_one(a, b) ? b : broadcast(a, b);
}

Dim Assumptions::join_cases(const Dim& dim, const Dim& slack) const {
  Assumptions above = *this;
  Assumptions below = *this;
  above.assume_not_negative(slack);
  below.assume_not_negative(-1 - slack);
  Dim if_above = above.resolve(dim);
  Dim if_below = below.resolve(dim);
  const auto is_shorter = [&](const Dim& other) { return Algebra::weight(other) < Algebra::weight(dim); };
  if (is_shorter(if_above) && below.resolve(if_above) == if_below) return if_above;
  if (is_shorter(if_below) && above.resolve(if_below) == if_above) return if_below;
  return dim;
}

Dim Assumptions::split_cases(Dim dim) const {
  constexpr int kMostSplits = 6;
  Dims gaps;
  collect_choices(dim, gaps);
  size_t next = 0;
  for (int splits = 0; next < gaps.size() && splits < kMostSplits && !is_spent(); ++splits) {
    // A tie may belong to either case.
    Dim joined = join_cases(dim, gaps[next]);
    if (joined == dim) joined = join_cases(dim, -gaps[next]);
    ++next;
    if (joined == dim) continue;
    dim = std::move(joined);
    gaps.clear();
    collect_choices(dim, gaps);
    next = 0;
  }
  return dim;
}

/// If H is 32*q, then (H + 15)//16 is 2*q, and that is H//16.
Dim Assumptions::use_remainders(const Dim& dim) const {
  const Dim in_quotients = replace_symbols(dim, [&](const Dim& symbol) {
    const auto found = remainders_.find(*symbol.as_symbol());
    return found == remainders_.end() ? symbol : found->second.modulus * symbol + found->second.value;
  });
  const auto restore = [&](const Dim& symbol, int64_t multiple) {
    const auto found = remainders_.find(*symbol.as_symbol());
    if (found == remainders_.end()) return symbol;
    return floor_div(symbol - found->second.value, found->second.modulus / multiple);
  };
  Dim total = Algebra::constant(in_quotients);
  for (const Term& term : Algebra::terms(in_quotients)) {
    int64_t coefficient = term.coefficient;
    Dim product = 1;
    for (const AtomPtr& factor : term.factors) {
      const auto found =
          factor->kind == Atom::Kind::Symbol ? remainders_.find(factor->name) : remainders_.end();
      const int64_t multiple = found == remainders_.end() ? 1 : std::gcd(coefficient, found->second.modulus);
      coefficient /= multiple;
      product = product * replace_symbols(formula_of(factor),
                                          [&](const Dim& symbol) { return restore(symbol, multiple); });
    }
    total = total + coefficient * product;
  }
  return to_string(total).size() <= to_string(dim).size() ? total : dim;
}

Dim Assumptions::simplify(const Dim& dim) const try {
  if (dim.is_constant() || (dim.as_symbol() != nullptr && !values_.contains(*dim.as_symbol()))) return dim;
  constexpr int64_t kLongestSplit = 100;
  Dim simple = resolve(dim);
  if (Algebra::weight(simple) > kLongestSplit) return simple;
  simple = with_sum_moved_inside(split_cases(simple));
  return remainders_.empty() ? simple : use_remainders(simple);
} catch (const Error&) {
  return dim;  // a step on the way has overflowed
}

Condition Assumptions::simplify_bound(const Dim& a, const Dim& b) const {
  if (proves_at_most(a, b)) return truth(true);
  if (proves_at_most(b + 1, a)) return truth(false);

  // min(x, 400) >= 64 says that x >= 64.
  const Dim room = b - a;
  for (const Term& term : Algebra::terms(room)) {
    const Atom* atom = linear_atom(term);
    if (!is_min_or_max(atom) || !atom->b.is_constant()) continue;
    const Dim rest = room - Algebra::sum(0, {term});
    const Dim at_the_cap = rest + term.coefficient * atom->b;
    const bool needs_both = (atom->kind == Atom::Kind::Min) == (term.coefficient > 0);
    if (needs_both ? proves_at_most(0, at_the_cap) : proves_at_most(at_the_cap, -1))
      return simplify_bound(0, rest + term.coefficient * atom->a);
  }
  return Condition::at_most(a, b);
}

Condition Assumptions::simplify_equality(const Dim& a, const Dim& b) const {
  const Dim gap = split_cases(a - b);
  if (proves_equal(gap, 0)) return truth(true);
  if (proves_different(gap, 0)) return truth(false);

  // min(x, y) == x says that x <= y.
  for (const Term& term : Algebra::terms(gap)) {
    const Atom* atom = linear_atom(term);
    if (atom == nullptr || std::abs(term.coefficient) != 1) continue;
    const Dim value = formula_of(term.factors[0]) - term.coefficient * gap;
    if (atom->kind == Atom::Kind::Broadcast && value == atom->b)
      return simplify_broadcast({Condition::Relation::EqualOrOne, atom->a, atom->b});
    if (!is_min_or_max(atom) || (value != atom->a && value != atom->b)) continue;
    const Dim& other = value == atom->a ? atom->b : atom->a;
    return atom->kind == Atom::Kind::Min ? simplify_bound(value, other) : simplify_bound(other, value);
  }
  return Condition::equal(gap, 0);
}

Condition Assumptions::simplify_broadcast(const Condition& condition) const {
  using enum Condition::Relation;
  const auto& [relation, a, b] = condition;
  if (proves_equal_or_one(a, b)) return truth(true);
  if (relation == EqualOrOne) {
    if (b == 1 || proves_different(a, 1)) return simplify_equality(a, b);
    return proves_different(a, b) ? simplify_equality(a, 1) : condition;
  }
  if (proves_equal_or_one(b, a)) return truth(true);
  if (proves_different(b, 1)) return simplify_broadcast({EqualOrOne, a, b});
  return proves_different(a, 1) ? simplify_broadcast({EqualOrOne, b, a}) : condition;
}

Condition Assumptions::simplify(const Condition& condition) const try {
  const Dim left = simplify(condition.left);
  const Dim right = simplify(condition.right);
  Condition simple = truth(true);
  switch (condition.relation) {
    case Condition::Relation::Equal: simple = simplify_equality(left, right); break;
    case Condition::Relation::AtMost: simple = simplify_bound(0, split_cases(right - left)); break;
    case Condition::Relation::AtLeast: simple = simplify_bound(0, split_cases(left - right)); break;
    default: simple = simplify_broadcast({condition.relation, left, right});
  }
  return is_stated(simple) ? truth(true) : simple;
} catch (const Error&) {
  return condition;  // a step on the way has overflowed
}

}  // namespace axil
