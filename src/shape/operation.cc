#include "shape/operation.h"

#include "shape/algebra.h"

namespace axil {

DimOperation outermost_operation(const Dim& dim) {
  using Kind = DimOperation::Kind;
  if (const int64_t constant = Algebra::constant(dim); constant != 0)
    return {Kind::Add, dim - constant, constant};
  // Sums and products are halved, so that a recursion on the parts stays shallow.
  const std::span<const Term> terms = Algebra::terms(dim);
  if (terms.size() > 1) {
    const Dim half = Algebra::sum(0, {terms.end() - std::ssize(terms) / 2, terms.end()});
    return {Kind::Add, dim - half, half};
  }
  const auto& [coefficient, factors] = terms.front();
  if (coefficient != 1) return {Kind::Mul, Algebra::sum(0, {{1, factors}}), coefficient};
  if (factors.size() > 1) {
    const auto middle = factors.end() - std::ssize(factors) / 2;
    return {Kind::Mul, Algebra::sum(0, {{1, {factors.begin(), middle}}}),
            Algebra::sum(0, {{1, {middle, factors.end()}}})};
  }
  const AtomPtr& atom = factors.front();
  switch (atom->kind) {
    case Atom::Kind::Div: return {Kind::FloorDiv, atom->a, atom->b};
    case Atom::Kind::Min: return {Kind::Min, atom->a, atom->b};
    case Atom::Kind::Max: return {Kind::Max, atom->a, atom->b};
    default: return {Kind::Broadcast, atom->a, atom->b};
  }
}

}  // namespace axil
