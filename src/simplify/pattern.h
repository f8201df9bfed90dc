// Expressions to look for in a graph. `x * sigmoid(x)` matches either order of the factors.
#pragma once

#include <array>

#include "ops/elementwise/elementwise.h"
#include "simplify/rewriter.h"

namespace axil::simplify {

class Pattern {
 public:
  static constexpr size_t kMaxCaptures = 4;
  using Captures = std::array<Value, kMaxCaptures>;

  /// A constant of one element that is this number, to within the rounding of float32.
  Pattern(double number) : kind_(Kind::Number), number_(number) {}  // NOLINT(google-explicit-constructor)
  /// Any value, and the same one wherever the same slot appears.
  static Pattern any(size_t slot);
  static Pattern unary(ops::Unary::Kind kind, Pattern x);
  static Pattern binary(ops::Binary::Kind kind, Pattern a, Pattern b);

  friend Pattern operator+(const Pattern& a, const Pattern& b) {
    return binary(ops::Binary::Kind::Add, a, b);
  }
  friend Pattern operator*(const Pattern& a, const Pattern& b) {
    return binary(ops::Binary::Kind::Mul, a, b);
  }
  friend Pattern operator/(const Pattern& a, const Pattern& b) {
    return binary(ops::Binary::Kind::Div, a, b);
  }
  /// Either one.
  friend Pattern operator|(Pattern a, Pattern b) { return {Kind::Either, {std::move(a), std::move(b)}}; }

  std::optional<Captures> match(const Rewriter& r, const Node& root) const;

 private:
  enum class Kind : uint8_t { Number, Any, Unary, Binary, Either };
  struct Search;

  Pattern(Kind kind, std::vector<Pattern> operands, size_t detail = 0)
      : kind_(kind), operands_(std::move(operands)), detail_(detail) {}

  Kind kind_;
  std::vector<Pattern> operands_;
  size_t detail_ = 0;  // the slot, or the operator's kind
  double number_ = 0;
};

/// Whether a constant of a model stands for `exact`.
bool is_about(double value, double exact);

}  // namespace axil::simplify
