// Functions of each element alone, on float32 arrays. An output may be the same array as an input.
#pragma once

#include <cstdint>

namespace axil::kernels {

struct Activation {
  enum class Kind : uint8_t {
    None,
    Clip,  ///< To [alpha, beta].
    Abs,
    Neg,
    Floor,
    Ceil,
    Reciprocal,
    Sqrt,
    Exp,
    Log,
    Tanh,
    Erf,
    Sigmoid,
    Softplus,
    LeakyRelu,
    Elu,
    HardSigmoid,
    HardSwish,
    Gelu,
    GeluTanh,
    Silu,
    Round,
    Trunc,
    Sign,
    Softsign,
    Expm1,
    Log1p,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Asinh,
    Acosh,
    Atanh,
  };

  Kind kind = Kind::None;
  float alpha = 0;
  float beta = 0;

  /// Whether kernels apply it to their sums while those are still in registers.
  bool is_clip() const { return kind == Kind::Clip; }
  /// Whether it takes a pass of its own over each tile.
  bool needs_pass() const { return kind != Kind::None && !is_clip(); }
  /// Roughly, in cycles for each element.
  double cost() const {
    const bool is_cheap =
        !needs_pass() || kind == Kind::Abs || kind == Kind::Neg || kind == Kind::Floor || kind == Kind::Ceil;
    return is_cheap ? 0.2 : 1.5;
  }

  bool operator==(const Activation&) const = default;
};

/// As ops::Binary defines them.
enum class Arithmetic : uint8_t {
  Add,
  Sub,
  Mul,
  Div,
  Mod,
  Rem,
  Pow,
  Min,
  Max,
  PRelu,
  Atan2,
  Equal,
  Less,
  LessOrEqual,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight
};

void activate(const Activation& activation, const float* x, float* y, int64_t size);
/// In place, on rows that are `stride` apart.
void activate_rows(const Activation& activation, float* x, int64_t rows, int64_t columns, int64_t stride);

/// Rows of an operand. A stride of zero repeats one row, and `is_number` one element along each row.
struct Operand {
  const float* data;
  int64_t stride;
  bool is_number;
};

/// Whether combine() takes the operation. binary_loop() takes them all, but no operand that is one number.
inline bool can_combine(Arithmetic op) {
  using enum Arithmetic;
  return op == Add || op == Sub || op == Mul || op == Div || op == Min || op == Max || op == PRelu;
}

/// y = a (op) b, where y has no gaps.
void combine(Arithmetic op, const Operand& a, const Operand& b, float* y, int64_t rows, int64_t columns);

}  // namespace axil::kernels
