#include "shape/postfix.h"

#include "shape/algebra.h"

namespace axil {
namespace {

struct Writer {
  void add(const Dim& dim) {
    number(Algebra::constant(dim));
    for (const Term& term : Algebra::terms(dim)) {
      number(term.coefficient);
      for (const AtomPtr& factor : term.factors) {
        add(*factor);
        apply("*");
      }
      apply("+");
    }
  }

  void add(const Atom& atom) {
    switch (atom.kind) {
      case Atom::Kind::Symbol: tokens.push_back({PostfixToken::Kind::Symbol, atom.name}); break;
      case Atom::Kind::Div: add(atom.a, "//", atom.b); break;
      case Atom::Kind::Min: add(atom.a, "min", atom.b); break;
      case Atom::Kind::Max: add(atom.a, "max", atom.b); break;
      case Atom::Kind::Broadcast: add(atom.a, "broadcast", atom.b); break;
    }
  }

  void add(const Dim& a, const char* operation, const Dim& b) {
    add(a);
    add(b);
    apply(operation);
  }

  void or_is_one(const Dim& dim) {
    add(dim, "==", 1);
    apply("or");
  }

  void number(int64_t value) { tokens.push_back({PostfixToken::Kind::Number, {}, value}); }
  void apply(const char* operation) { tokens.push_back({PostfixToken::Kind::Operator, operation}); }

  Postfix tokens;
};

Dim operate(const std::string& operation, const Dim& a, const Dim& b) {
  if (operation == "+") return a + b;
  if (operation == "*") return a * b;
  if (operation == "//") return floor_div(a, b);
  if (operation == "min") return min(a, b);
  if (operation == "max") return max(a, b);
  if (operation == "broadcast") return broadcast(a, b);
  if (operation == "or") return a != 0 || b != 0 ? 1 : 0;
  return (operation == "==" ? a == b : a.value() <= b.value()) ? 1 : 0;
}

}  // namespace

Postfix to_postfix(const Dim& dim) {
  Writer writer;
  writer.add(dim);
  return std::move(writer.tokens);
}

Postfix to_postfix(const Condition& condition) {
  using Relation = Condition::Relation;
  const auto& [relation, left, right] = condition;
  Writer writer;
  if (relation == Relation::AtLeast) {
    writer.add(right, "<=", left);
  } else {
    writer.add(left, relation == Relation::AtMost ? "<=" : "==", right);
  }
  if (relation == Relation::EqualOrOne || relation == Relation::Broadcastable) writer.or_is_one(left);
  if (relation == Relation::Broadcastable) writer.or_is_one(right);
  return std::move(writer.tokens);
}

int64_t evaluate(const Postfix& postfix, const Bindings& bindings) {
  Dims stack;
  for (const auto& [kind, text, number] : postfix) {
    if (kind == PostfixToken::Kind::Operator) {
      const Dim last = stack.back();
      stack.pop_back();
      stack.back() = operate(text, stack.back(), last);
    } else {
      stack.emplace_back(kind == PostfixToken::Kind::Number ? number
                                                            : Dim::signed_symbol(text).evaluate(bindings));
    }
  }
  return stack.back().value();
}

}  // namespace axil
