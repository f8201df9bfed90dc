// Operators that work on each element alone. Their inputs broadcast as in NumPy.
#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x) -> y
struct Unary {
  static constexpr std::string_view kName = "Unary";

  enum class Kind : uint8_t {
    // Any number.
    Abs,
    Neg,
    Sign,
    Relu,
    // Floats.
    Floor,
    Ceil,
    Round,  ///< Halves go to even.
    Trunc,
    Reciprocal,
    Sqrt,
    Exp,
    Expm1,
    Log,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Erf,
    Sigmoid,
    Softplus,
    Softsign,
    LeakyRelu,    ///< x, or alpha * x below 0.
    Elu,          ///< x, or alpha * (exp(x) - 1) below 0.
    HardSigmoid,  ///< alpha * x + beta, held to [0, 1].
    HardSwish,
    Gelu,
    GeluTanh,
    Silu,
    Clip,  ///< min(max(x, alpha), beta).
    // Floats to bool.
    IsNaN,
    IsInf,
    // Bool, or the bits of an integer.
    Not,
  };

  Kind kind;
  double alpha = 0;
  double beta = 0;

  /// The function itself, for floats.
  double apply(double x) const;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::optional<Dims> content(const Signature& in, const Type& output) const;
  std::string describe() const;
  static Dim flops(const Signature& /*in*/, const Dims& output) { return product(output); }
  static Access access(size_t /*input*/) { return Access::Strided; }
  bool operator==(const Unary&) const = default;
};

/// (a, b) -> y. Both have one type, except that Pow's exponent may have another. Integers wrap.
struct Binary {
  static constexpr std::string_view kName = "Binary";

  enum class Kind : uint8_t {
    Add,
    Sub,
    Mul,
    Div,  ///< Integers round toward zero, and dividing one by zero is an error.
    Mod,  ///< Has the sign of b, as in Python.
    Rem,  ///< Has the sign of a, as in C.
    Pow,
    Min,    ///< NaN wins.
    Max,    ///< NaN wins.
    PRelu,  ///< a, or b * a below 0.
    Atan2,  ///< The angle of the point (b, a), as in C. Floats only.
    // To bool.
    Equal,
    Less,
    LessOrEqual,
    // Bool, or the bits of integers.
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
  };

  Kind kind;

  bool is_commutative() const;
  /// Add, Sub, Mul or Div.
  bool is_basic_arithmetic() const;
  bool is_comparison() const;
  /// Logic or a shift.
  bool is_bitwise() const;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::optional<Dims> content(const Signature& in, const Type& output) const;
  std::string describe() const;
  static Dim flops(const Signature& /*in*/, const Dims& output) { return product(output); }
  static Access access(size_t /*input*/) { return Access::Strided; }
  bool operator==(const Binary&) const = default;
};

/// (condition, if_true, if_false) -> y
struct Where {
  static constexpr std::string_view kName = "Where";

  static Types infer(Inference& in);
  static void run(const Call& call);
  static std::optional<Dims> content(const Signature& in, const Type& output);
  static Access access(size_t /*input*/) { return Access::Strided; }
  bool operator==(const Where&) const = default;
};

/// (x) -> y, by the rules of Tensor::cast.
struct Cast {
  static constexpr std::string_view kName = "Cast";

  DType to;
  bool saturate = false;  ///< What is too large for a float narrower than float32 becomes its largest value.
  /// It only stores a result in the type that the file gives it, so arithmetic may read x in its place.
  bool is_implicit = false;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::optional<Dims> content(const Signature& in, const Type& output) const;
  std::string describe() const { return to_string(to); }
  bool operator==(const Cast&) const = default;
};

/// Whether the operator is one of those above.
bool is_elementwise(const ir::Op& op);

}  // namespace axil::ops
