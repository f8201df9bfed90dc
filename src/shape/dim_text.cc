#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "shape/algebra.h"

namespace axil {
namespace {

std::string spell(const Atom& atom);

std::string operand(const Dim& dim) {
  const Atom* atom = Algebra::as_atom(dim);
  if (atom != nullptr && atom->kind != Atom::Kind::Div) return spell(*atom);
  return dim.is_constant() && dim.value() >= 0 ? to_string(dim) : "(" + to_string(dim) + ")";
}

std::string spell(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::Symbol: {
      // Exporters also give names such as "past + 1".
      const bool looks_compound = atom.name.find_first_of("+-*/") != std::string::npos;
      return looks_compound ? "(" + escape(atom.name) + ")" : escape(atom.name);
    }
    case Atom::Kind::Div: return operand(atom.a) + "//" + operand(atom.b);
    case Atom::Kind::Min: return str("min({}, {})", atom.a, atom.b);
    case Atom::Kind::Max: return str("max({}, {})", atom.a, atom.b);
    default: return str("broadcast({}, {})", atom.a, atom.b);
  }
}

/// Without its sign. A leading minus binds tighter than //, so then a division needs parentheses too.
std::string spell(const Term& term, bool after_minus) {
  const int64_t magnitude = std::abs(term.coefficient);
  const bool alone = magnitude == 1 && term.factors.size() == 1 && !after_minus;
  std::string text = magnitude == 1 ? "" : std::to_string(magnitude);
  for (const AtomPtr& factor : term.factors) {
    if (!text.empty()) text += '*';
    text += factor->kind == Atom::Kind::Div && !alone ? "(" + spell(*factor) + ")" : spell(*factor);
  }
  return text;
}

}  // namespace

std::string to_string(const Dim& dim) {
  if (const std::string* name = dim.as_symbol()) return escape(*name);
  std::vector<Term> terms(Algebra::terms(dim).begin(), Algebra::terms(dim).end());
  std::stable_partition(terms.begin(), terms.end(), [](const Term& term) { return term.coefficient > 0; });
  int64_t constant = Algebra::constant(dim);

  std::string text;
  if (terms.empty() || (terms[0].coefficient < 0 && constant > 0))
    text = std::to_string(std::exchange(constant, 0));
  for (const Term& term : terms) {
    const bool negative = term.coefficient < 0;
    if (text.empty()) {
      text = (negative ? "-" : "") + spell(term, negative);
    } else {
      text += (negative ? " - " : " + ") + spell(term, false);
    }
  }
  if (constant > 0) text += " + " + std::to_string(constant);
  if (constant < 0) text += " - " + std::to_string(constant).substr(1);
  return text;
}

}  // namespace axil
