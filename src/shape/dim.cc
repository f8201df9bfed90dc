// Sums, products, order and evaluation. Division is in dim_division.cc, and text in dim_text.cc.
#include "axil/dim.h"

#include <algorithm>

#include "base/checked.h"
#include "shape/algebra.h"
#include "shape/operation.h"

namespace axil {
namespace {

/// Formulas that grow without end would make loading take forever. Real models stay below a hundred.
constexpr int64_t kMaxWeight = 2000;
/// All that looks into a formula is recursive.
constexpr int kMaxDepth = 100;

void check_weight(int64_t weight) {
  check(weight <= kMaxWeight, "a shape formula has grown past the limit of {} parts", kMaxWeight);
}

/// Higher degrees first. This order survives multiplication, which long division relies on.
std::strong_ordering compare_factors(const Term& a, const Term& b) {
  if (const auto order = b.factors.size() <=> a.factors.size(); order != 0) return order;
  for (size_t i = 0; i < a.factors.size(); ++i) {
    if (const auto order = Algebra::compare(a.factors[i], b.factors[i]); order != 0) return order;
  }
  return std::strong_ordering::equal;
}

bool comes_before(const Term& a, const Term& b) { return compare_factors(a, b) < 0; }

int depth_of(const Dim& dim) {
  int depth = 0;
  for (const Term& term : Algebra::terms(dim)) {
    for (const AtomPtr& factor : term.factors) depth = std::max(depth, factor->depth);
  }
  return depth;
}

Dim from_atom(Atom atom) {
  return Algebra::sum(0, {Term{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

void collect_symbols(const Dim& dim, std::vector<std::string>& names) {
  for (const Term& term : Algebra::terms(dim)) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->kind == Atom::Kind::Symbol) names.push_back(atom->name);
      collect_symbols(atom->a, names);
      collect_symbols(atom->b, names);
    }
  }
}

std::optional<int64_t> bound_value(const Atom& symbol, const Bindings& bindings) {
  const std::optional<int64_t> value = bindings.find(symbol.name);
  return value || symbol.alias.empty() ? value : bindings.find(symbol.alias);
}

Dim apply(Atom::Kind kind, const Dim& a, const Dim& b) {
  switch (kind) {
    case Atom::Kind::Div: return floor_div(a, b);
    case Atom::Kind::Min: return min(a, b);
    case Atom::Kind::Max: return max(a, b);
    default: return broadcast(a, b);
  }
}

/// min or max. max(max(x, 1), 2) has no need of its inner operand 1.
Dim extreme(Atom::Kind kind, const Dim& a, const Dim& b) {
  const bool is_min = kind == Atom::Kind::Min;
  const auto beats = [&](const Dim& x, const Dim& y) {
    return is_min ? provably_at_most(x, y) : provably_at_most(y, x);
  };
  if (beats(a, b)) return a;
  if (beats(b, a)) return b;
  for (const auto& [nested, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    const Atom* inner = Algebra::as_atom(*nested);
    if (inner == nullptr || inner->kind != kind) continue;
    if (beats(*other, inner->a)) return extreme(kind, inner->b, *other);
    if (beats(*other, inner->b)) return extreme(kind, inner->a, *other);
  }
  const Interval x = bounds(a);
  const Interval y = bounds(b);
  const Interval range = is_min ? Interval{std::min(x.low, y.low), std::min(x.high, y.high)}
                                : Interval{std::max(x.low, y.low), std::max(x.high, y.high)};
  return Algebra::compare(a, b) < 0 ? Algebra::atom(kind, a, b, range) : Algebra::atom(kind, b, a, range);
}

}  // namespace

std::optional<int64_t> Bindings::find(std::string_view name) const {
  for (const auto& [bound, value] : entries_) {
    if (bound == name) return value;
  }
  return std::nullopt;
}

void Bindings::set(std::string_view name, int64_t value) {
  const auto entry =
      std::find_if(entries_.begin(), entries_.end(), [&](const Entry& e) { return e.first == name; });
  if (entry == entries_.end()) {
    entries_.emplace_back(name, value);
  } else {
    entry->second = value;
  }
}

Dim Algebra::sum(int64_t constant, std::vector<Term> terms) {
  if (!std::ranges::is_sorted(terms, comes_before)) std::ranges::sort(terms, comes_before);
  std::vector<Term> merged;
  merged.reserve(terms.size());
  for (Term& term : terms) {
    if (term.factors.empty()) {
      constant = checked_add(constant, term.coefficient);
    } else if (!merged.empty() && compare_factors(merged.back(), term) == 0) {
      merged.back().coefficient = checked_add(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  for (const Term& term : merged) checked_mul(term.coefficient, -1);

  Dim result(constant);
  if (!merged.empty()) result.terms_ = std::make_shared<const Dim::Terms>(Dim::Terms{std::move(merged)});
  check_weight(weight(result));
  return result;
}

Dim Algebra::atom(Atom::Kind kind, const Dim& a, const Dim& b, Interval range) {
  if (range.low == range.high) return range.low;
  const int depth = 1 + std::max(depth_of(a), depth_of(b));
  check(depth <= kMaxDepth, "a shape formula is nested deeper than the limit of {}", kMaxDepth);
  return from_atom(
      {.kind = kind, .a = a, .b = b, .range = range, .weight = 1 + weight(a) + weight(b), .depth = depth});
}

const Atom* Algebra::as_atom(const Dim& dim) {
  const std::span<const Term> list = terms(dim);
  return dim.constant_ == 0 && list.size() == 1 && list[0].coefficient == 1 ? linear_atom(list[0]) : nullptr;
}

int64_t Algebra::weight(const Dim& dim) {
  int64_t total = 0;
  for (const Term& term : terms(dim)) {
    for (const AtomPtr& factor : term.factors) total += factor->weight;
  }
  return total;
}

std::strong_ordering Algebra::compare(const AtomPtr& a, const AtomPtr& b) {
  if (a == b) return std::strong_ordering::equal;
  if (const auto order = a->kind <=> b->kind; order != 0) return order;
  if (a->kind == Atom::Kind::Symbol) return a->name <=> b->name;
  if (const auto order = compare(a->a, b->a); order != 0) return order;
  return compare(a->b, b->b);
}

std::strong_ordering Algebra::compare(const Dim& a, const Dim& b) {
  if (a.terms_ != b.terms_) {
    const std::span<const Term> x = terms(a);
    const std::span<const Term> y = terms(b);
    if (const auto order = y.size() <=> x.size(); order != 0) return order;
    for (size_t i = 0; i < x.size(); ++i) {
      if (const auto order = compare_factors(x[i], y[i]); order != 0) return order;
      if (const auto order = x[i].coefficient <=> y[i].coefficient; order != 0) return order;
    }
  }
  return a.constant_ <=> b.constant_;
}

Dim Dim::symbol(std::string name) {
  return from_atom({.kind = Atom::Kind::Symbol, .name = std::move(name), .range = {0, kMaxSymbol}});
}

Dim aliased_symbol(std::string name, std::string alias) {
  return from_atom({.kind = Atom::Kind::Symbol,
                    .name = std::move(name),
                    .range = {0, Dim::kMaxSymbol},
                    .alias = std::move(alias)});
}

Dim Dim::signed_symbol(std::string name) {
  return from_atom({.kind = Atom::Kind::Symbol, .name = std::move(name)});
}

int64_t Dim::value() const {
  check(is_constant(), "size {} is not a constant", *this);
  return constant_;
}

const std::string* Dim::as_symbol() const {
  const Atom* atom = Algebra::as_atom(*this);
  return atom != nullptr && atom->kind == Atom::Kind::Symbol ? &atom->name : nullptr;
}

std::vector<std::string> Dim::symbols() const {
  std::vector<std::string> names;
  collect_symbols(*this, names);
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

int64_t Dim::evaluate(const Bindings& bindings) const {
  const auto value_of = [&](const Atom& atom) {
    if (atom.kind != Atom::Kind::Symbol) {
      return apply(atom.kind, atom.a.evaluate(bindings), atom.b.evaluate(bindings)).constant_;
    }
    const std::optional<int64_t> bound = bound_value(atom, bindings);
    if (!bound) fail("symbol {} has no value", quote(atom.name));
    if (*bound < atom.range.low || *bound > atom.range.high) {
      fail("size {} is {}, outside the limits of 0 and {}", quote(atom.name), *bound, atom.range.high);
    }
    return *bound;
  };
  int64_t total = constant_;
  for (const Term& term : Algebra::terms(*this)) {
    int64_t product = term.coefficient;
    for (const AtomPtr& factor : term.factors) product = checked_mul(product, value_of(*factor));
    total = checked_add(total, product);
  }
  return total;
}

Dim replace_symbols(const Dim& dim, FunctionRef<Dim(const Dim& symbol)> replacement) {
  Dim total = Algebra::constant(dim);
  for (const Term& term : Algebra::terms(dim)) {
    Dim product = term.coefficient;
    for (const AtomPtr& atom : term.factors) {
      if (atom->kind == Atom::Kind::Symbol) {
        product = product * replacement(Algebra::sum(0, {Term{1, {atom}}}));
      } else {
        product = product * apply(atom->kind, replace_symbols(atom->a, replacement),
                                  replace_symbols(atom->b, replacement));
      }
    }
    total = total + product;
  }
  return total;
}

Dim Dim::substitute(const Bindings& bindings) const {
  return replace_symbols(*this, [&](const Dim& symbol) {
    return bound_value(*Algebra::as_atom(symbol), bindings) ? symbol.evaluate(bindings) : symbol;
  });
}

// These are declared as friends, to which the header's pragma does not reach.
[[gnu::visibility("default")]] bool operator==(const Dim& a, const Dim& b) {
  return Algebra::compare(a, b) == 0;
}

[[gnu::visibility("default")]] Dim operator+(const Dim& a, const Dim& b) {
  const int64_t constant = checked_add(a.constant_, b.constant_);
  if (a.is_constant() || b.is_constant()) {
    Dim result = a.is_constant() ? b : a;
    result.constant_ = constant;
    return result;
  }
  std::vector<Term> terms;
  terms.reserve(a.terms_->list.size() + b.terms_->list.size());
  std::ranges::merge(a.terms_->list, b.terms_->list, std::back_inserter(terms), comes_before);
  return Algebra::sum(constant, std::move(terms));
}

[[gnu::visibility("default")]] Dim operator*(const Dim& a, const Dim& b) {
  const int64_t constant = checked_mul(a.constant_, b.constant_);
  if (a.is_constant() && b.is_constant()) return constant;
  if (a == 1) return b;
  if (b == 1) return a;
  check_weight(std::ssize(Algebra::terms(a)) * std::ssize(Algebra::terms(b)));

  std::vector<Term> terms;
  for (const Term& y : Algebra::terms(b))
    terms.push_back({checked_mul(y.coefficient, a.constant_), y.factors});
  for (const Term& x : Algebra::terms(a)) {
    terms.push_back({checked_mul(x.coefficient, b.constant_), x.factors});
    for (const Term& y : Algebra::terms(b)) {
      Term& product = terms.emplace_back(Term{checked_mul(x.coefficient, y.coefficient), {}});
      std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(), y.factors.end(),
                 std::back_inserter(product.factors),
                 [](const AtomPtr& p, const AtomPtr& q) { return Algebra::compare(p, q) < 0; });
    }
  }
  return Algebra::sum(constant, std::move(terms));
}

Dim min(const Dim& a, const Dim& b) { return extreme(Atom::Kind::Min, a, b); }

Dim max(const Dim& a, const Dim& b) { return extreme(Atom::Kind::Max, a, b); }

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == 1) return b;
  if (a == b || b == 1 || provably_differ(a, 1)) return a;
  if (const Atom* inner = Algebra::as_atom(a); inner != nullptr && inner->kind == Atom::Kind::Broadcast) {
    if (inner->a == b || inner->b == b) return a;
  }
  const Interval x = bounds(a);
  const Interval y = bounds(b);
  return Algebra::atom(Atom::Kind::Broadcast, a, b, {std::min(x.low, y.low), std::max(x.high, y.high)});
}

}  // namespace axil
