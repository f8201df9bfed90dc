// The canonical form behind Dim. Private to this folder.
//
// A Dim is a constant plus a sorted sum of terms. A term is a coefficient times a sorted product of atoms,
// and an atom is a symbol or an operation that does not distribute.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "axil/dim.h"
#include "shape/bounds.h"

namespace axil {

struct Atom {
  enum class Kind : uint8_t { Symbol, Div, Min, Max, Broadcast };

  Kind kind;
  std::string name;  ///< Of a symbol.
  Dim a, b;          ///< The operands of the rest.
  Interval range;
  int64_t weight = 1;  ///< Nodes in the expression, as a tree.
  int depth = 0;       ///< Of that tree.
  std::string alias;   ///< Another name by which a symbol may be given its value.
};

using AtomPtr = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient;
  std::vector<AtomPtr> factors;
};

struct Dim::Terms {
  std::vector<Term> list;
};

/// A public header names it, so its functions would be exported unless they said otherwise.
struct Algebra {
  static int64_t constant(const Dim& dim) { return dim.constant_; }
  static std::span<const Term> terms(const Dim& dim) {
    return dim.terms_ ? dim.terms_->list : std::span<const Term>();
  }

  /// Brings any list of terms into canonical form. A term with no factors is a constant.
  [[gnu::visibility("hidden")]] static Dim sum(int64_t constant, std::vector<Term> terms);
  /// Wraps an operation that cannot be simplified further.
  [[gnu::visibility("hidden")]] static Dim atom(Atom::Kind kind, const Dim& a, const Dim& b, Interval range);
  /// The atom, if `dim` is one atom and nothing more.
  [[gnu::visibility("hidden")]] static const Atom* as_atom(const Dim& dim);

  /// A total order on formulas.
  [[gnu::visibility("hidden")]] static std::strong_ordering compare(const Dim& a, const Dim& b);
  [[gnu::visibility("hidden")]] static std::strong_ordering compare(const AtomPtr& a, const AtomPtr& b);
  [[gnu::visibility("hidden")]] static int64_t weight(const Dim& dim);
};

/// The atom of a term that has just one, or null.
inline const Atom* linear_atom(const Term& term) {
  return term.factors.size() == 1 ? term.factors[0].get() : nullptr;
}

/// Whether the atom divides by a positive constant.
inline bool is_constant_division(const Atom* atom) {
  return atom != nullptr && atom->kind == Atom::Kind::Div && atom->b.is_constant();
}

}  // namespace axil
