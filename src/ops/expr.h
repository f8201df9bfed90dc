// Arithmetic notation for graph values, so that a translation reads like the formula in the specification.
#pragma once

#include <limits>
#include <variant>

#include "ops/compose.h"

namespace axil::expr {

using ir::Builder;
using ir::Value;
using ir::Values;
using ops::BinaryKind;
using ops::ReduceKind;
using ops::UnaryKind;

using Integers = std::vector<int64_t>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Expr;
class Operand;
using Exprs = std::vector<Expr>;

/// A value and the builder that it belongs to. The operations are those of ops/compose.h.
class Expr {
 public:
  /// An input that is left out.
  Expr() = default;
  Expr(Builder& builder, Value value) : builder_(&builder), value_(value) {}

  operator Value() const { return value_; }  // NOLINT(google-explicit-constructor)
  explicit operator bool() const { return static_cast<bool>(value_); }
  Builder& builder() const { return *builder_; }

  // These throw NotYetKnown rather than guess.
  DType dtype() const;
  Dims shape() const;
  int rank() const;
  Dim dim(int axis) const;
  Dim size() const;
  /// A size that must be a number.
  int64_t fixed_dim(int axis) const;
  Tensor load() const;
  Integers integers() const;
  /// The elements as formulas, which data may decide. See ops::as_dims().
  Dims dims(bool is_signed = false) const;
  /// For each element of a list, its formula if it has one, even where data decides the others.
  std::vector<std::optional<Dim>> known_dims() const;
  /// dims() for a tensor of one element.
  Dim only_dim(bool is_signed = false) const;

  bool is_constant() const { return builder_->is_constant(value_); }
  /// Throws unless the rank is `expected`. `role` is what the message calls this value.
  Expr of_rank(int expected, std::string_view role) const;

  /// This value, as the body of a loop or a branch sees it. One that is left out stays so.
  Expr captured_by(Builder& body) const {
    return *this ? Expr(body, body.capture(*builder_, value_)) : *this;
  }
  /// A number of this value's type.
  Expr scalar_like(double number) const { return with(ops::scalar_like(*builder_, number, value_)); }

  /// Adds `op`, with this value as its first input.
  Expr apply(ir::Op op, Values others = {}) const;
  Exprs apply_multi(ir::Op op, Values others = {}) const;
  Expr apply(UnaryKind kind, double alpha = 0, double beta = 0) const;
  Expr cast(DType to) const;
  /// In float32, if this is a narrower float, for formulas whose steps would lose precision or overflow.
  Expr widened() const;

  Expr reshape(Dims shape) const;
  Expr flat() const { return reshape({size()}); }
  Expr flatten(int axis) const { return with(ops::flatten(*builder_, value_, axis)); }
  Expr squeeze(const Integers& axes) const;
  Expr unsqueeze(const Integers& axes) const;
  Expr along_axis(int axis, int rank) const;
  Expr transpose(Axes order) const;
  Expr swapaxes(int first, int second) const;
  Expr move_axis(int from, int to) const;
  Expr expand(Dims shape) const;
  Expr tile(const Dims& repeats) const { return with(ops::tile(*builder_, value_, repeats)); }
  Expr slice(int axis, const Dim& start, const Dim& count, int64_t step = 1) const;
  Expr clamped_slice(int axis, const Dim& begin, const Dim& end, int64_t step = 1) const;
  Exprs split(int axis, const Dims& sizes) const;
  /// One position of an axis, without that axis.
  Expr pick(int axis, const Dim& position) const;
  Expr reversed(int axis) const;
  Expr gather(Value indices, int axis) const;
  /// Pads one axis with `fill`, or with zeros.
  Expr pad(int axis, const Dim& before, const Dim& after, Value fill = {}) const;
  /// The reduced axes stay, with size 1.
  Expr reduce(ReduceKind kind, const Integers& axes) const;
  Expr sum(const Integers& axes) const { return reduce(ReduceKind::Sum, axes); }
  Expr mean(const Integers& axes) const { return reduce(ReduceKind::Mean, axes); }

  friend Expr operator+(const Operand& x, const Operand& y) { return combine(BinaryKind::Add, x, y); }
  friend Expr operator-(const Operand& x, const Operand& y) { return combine(BinaryKind::Sub, x, y); }
  friend Expr operator*(const Operand& x, const Operand& y) { return combine(BinaryKind::Mul, x, y); }
  friend Expr operator/(const Operand& x, const Operand& y) { return combine(BinaryKind::Div, x, y); }
  friend Expr operator%(const Operand& x, const Operand& y) { return combine(BinaryKind::Mod, x, y); }
  friend Expr operator&(const Operand& x, const Operand& y) { return combine(BinaryKind::And, x, y); }
  friend Expr operator|(const Operand& x, const Operand& y) { return combine(BinaryKind::Or, x, y); }
  friend Expr operator<(const Operand& x, const Operand& y) { return combine(BinaryKind::Less, x, y); }
  friend Expr operator>(const Operand& x, const Operand& y) { return combine(BinaryKind::Less, y, x); }
  friend Expr operator<=(const Operand& x, const Operand& y) {
    return combine(BinaryKind::LessOrEqual, x, y);
  }
  friend Expr operator>=(const Operand& x, const Operand& y) {
    return combine(BinaryKind::LessOrEqual, y, x);
  }
  Expr operator-() const { return apply(UnaryKind::Neg); }
  Expr operator~() const { return apply(UnaryKind::Not); }

  /// One of the operands must be an Expr.
  static Expr combine(BinaryKind kind, const Operand& x, const Operand& y);

 private:
  Expr with(Value value) const { return {*builder_, value}; }

  Builder* builder_ = nullptr;
  Value value_;
};

/// A value, or a number or formula that takes the type of the value that it meets.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(const Expr& value) : held_(value) {}
  Operand(double number) : held_(number) {}
  Operand(const Dim& size) : held_(size) {}
  // NOLINTEND(google-explicit-constructor)

  Expr beside(const Operand& other) const;

 private:
  std::variant<Expr, double, Dim> held_;
};

Exprs exprs_of(Builder& b, const Values& values);
inline Values values_of(const Exprs& list) { return {list.begin(), list.end()}; }
inline Values values_of(Values list) { return list; }
inline Values values_of(Value only) { return {only}; }

inline Expr scalar(Builder& b, double number, DType dtype) { return {b, ops::scalar(b, number, dtype)}; }
Expr size_scalar(Builder& b, const Dim& size, DType dtype = DType::Int64);
Expr size_vector(Builder& b, const Dims& sizes, DType dtype = DType::Int64);
/// A constant vector.
Expr numbers(Builder& b, const std::vector<double>& elements, DType dtype);
inline Expr full(Builder& b, Dims shape, double number, DType dtype) {
  return scalar(b, number, dtype).expand(std::move(shape));
}
/// 0, 1, ..., count - 1.
inline Expr iota(Builder& b, const Dim& count, DType dtype = DType::Int64) {
  return {b, ops::iota(b, count, dtype)};
}

inline Expr equal(const Operand& x, const Operand& y) { return Expr::combine(BinaryKind::Equal, x, y); }
inline Expr minimum(const Operand& x, const Operand& y) { return Expr::combine(BinaryKind::Min, x, y); }
inline Expr maximum(const Operand& x, const Operand& y) { return Expr::combine(BinaryKind::Max, x, y); }
inline Expr power(const Operand& x, const Operand& y) { return Expr::combine(BinaryKind::Pow, x, y); }
inline Expr clamp(const Expr& x, const Operand& low, const Operand& high) {
  return minimum(maximum(x, low), high);
}
Expr where(const Expr& condition, const Operand& if_true, const Operand& if_false);
Expr matmul(const Expr& x, const Expr& y);
Expr concat(const std::vector<Expr>& parts, int axis);
/// Joins along a new axis.
Expr stack(std::vector<Expr> parts, int axis);

/// begin, begin + 1, ..., end - 1, as a list of axes to reduce or squeeze.
Integers axes_between(int begin, int end);
/// The sizes from axis `begin` up to, but without, axis `end`.
Dims sizes_between(const Dims& shape, int begin, int end);
Dims joined(Dims first, const Dims& second);

}  // namespace axil::expr
