#include "axil/leading_terms.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "shape/algebra.h"

namespace axil {
namespace {

/// The coefficient of each product of factors.
using Polynomial = std::map<std::vector<std::string>, double>;

Polynomial constant_polynomial(int64_t value) {
  return {Polynomial::value_type({}, static_cast<double>(value))};
}

Polynomial multiplied(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, x] : a) {
    for (const auto& [right, y] : b) {
      std::vector<std::string> factors;
      std::ranges::merge(left, right, std::back_inserter(factors));
      product[factors] += x * y;
    }
  }
  return product;
}

Polynomial unrounded(const Dim& dim) {
  constexpr size_t kMostTerms = 64;  // in one product of sums, which could otherwise grow exponentially
  Polynomial sum = constant_polynomial(Algebra::constant(dim));
  for (const Term& term : Algebra::terms(dim)) {
    Polynomial product = constant_polynomial(term.coefficient);
    for (const AtomPtr& atom : term.factors) {
      Polynomial factor;
      if (is_constant_division(atom.get()) && product.size() <= kMostTerms) {
        factor = unrounded(atom->a - Algebra::constant(atom->a));
        for (auto& [factors, coefficient] : factor) coefficient /= static_cast<double>(atom->b.value());
      } else {
        factor[{to_string(Algebra::sum(0, {Term{1, {atom}}}))}] = 1;
      }
      product = multiplied(product, factor);
    }
    for (const auto& [factors, coefficient] : product) sum[factors] += coefficient;
  }
  return sum;
}

double magnitude_at(double size, const LeadingTerm& term) {
  return std::abs(term.coefficient) * std::pow(size, static_cast<double>(term.factors.size()));
}

}  // namespace

std::vector<LeadingTerm> leading_terms(const Dim& dim) {
  constexpr double kSmallSize = 64;
  constexpr double kLargeSize = 2048;
  constexpr double kLeastShare = 0.01;
  std::vector<LeadingTerm> terms;
  double small_total = 0;
  double large_total = 0;
  const Polynomial whole = unrounded(dim);
  size_t degree = 0;
  for (const auto& [factors, coefficient] : whole) degree = std::max(degree, factors.size());
  for (const auto& [factors, coefficient] : whole) {
    if (coefficient < 0 && factors.size() < degree) continue;  // what a window loses at the edges
    terms.push_back({coefficient, factors});
    small_total += magnitude_at(kSmallSize, terms.back());
    large_total += magnitude_at(kLargeSize, terms.back());
  }
  std::erase_if(terms, [&](const LeadingTerm& term) {
    return magnitude_at(kSmallSize, term) <= kLeastShare * small_total &&
           magnitude_at(kLargeSize, term) <= kLeastShare * large_total;
  });
  std::ranges::sort(terms, std::greater(),
                    [&](const LeadingTerm& term) { return magnitude_at(kSmallSize, term); });
  return terms;
}

}  // namespace axil
