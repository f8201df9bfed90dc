// Operators on pairs of elements.

#include "formats/nd4j/samediff/operators.h"
#include "ops/movement/indexing.h"

namespace axil::nd4j::samediff {
namespace {

using enum BinaryKind;

struct Pairwise {
  const char* names;
  BinaryKind kind;
  bool swapped = false;
};

constexpr Pairwise kPairwise[] = {
    {"add add_scalar", Add},
    {"subtract sub_scalar", Sub},
    {"reversesubtract rsub_scalar", Sub, true},
    {"multiply mul_scalar", Mul},
    {"divide div_scalar realdiv", Div},
    {"reversedivide rdiv_scalar", Div, true},
    {"floormod mod", Mod},
    {"fmod_scalar", Rem},
    {"Pow pow", Pow},
    {"maximum max_scalar", Max},
    {"minimum scalar_min", Min},
    {"equals equals_scalar", Equal},
    {"less lessthan_scalar", Less},
    {"greater greaterthan_scalar", Less, true},
    {"less_equal lessthanorequal_scalar", LessOrEqual},
    {"greater_equal greaterthanorequal_scalar", LessOrEqual, true},
    {"bitwise_and", And},
    {"bitwise_or", Or},
    {"bitwise_xor", Xor},
};

constexpr Pairwise kLogical[] = {{"and", And}, {"or", Or}, {"xor", Xor}};

Expr floor_divide(const Expr& x, const Expr& y) {
  return is_float(x.dtype()) ? (x / y).apply(UnaryKind::Floor) : (x - x % y) / y;
}

Expr atan2(const Expr& y, const Expr& x) { return Expr::combine(BinaryKind::Atan2, y, x); }

Expr fold(const SameDiffOp& op, BinaryKind kind) {
  Expr result = op.in();
  for (size_t i = 1; i < op.count(); ++i) result = Expr::combine(kind, result, op.in(i));
  return result;
}

/// With one input, the positions of what is true.
Expr choose(const SameDiffOp& op) {
  if (op.count() == 1) return op.in().apply(ops::NonZero{}).swapaxes(0, 1);
  const auto [if_true, if_false] = promoted(op.in(1), op.in(2));
  Expr condition = op.in().cast(DType::Bool);
  if (condition.rank() == 1 && if_true.rank() > 1) condition = condition.along_axis(0, if_true.rank());
  return where(condition, if_true, if_false);
}

}  // namespace

void add_arithmetic(Translations& t) {
  const auto of_pair = [&](std::string_view names, auto function) {
    t.add(names,
          [function](const SameDiffOp& op) { return std::apply(function, promoted(op.in(), op.operand())); });
  };
  for (const Pairwise& pairwise : kPairwise) {
    of_pair(pairwise.names, [pairwise](const Expr& x, const Expr& y) {
      return Expr::combine(pairwise.kind, pairwise.swapped ? y : x, pairwise.swapped ? x : y);
    });
  }
  for (const Pairwise& pairwise : kLogical) {
    t.add(pairwise.names, [pairwise](const SameDiffOp& op) {
      return Expr::combine(pairwise.kind, op.in().cast(DType::Bool), op.in(1).cast(DType::Bool));
    });
  }
  t.add("bool_not", [](const SameDiffOp& op) { return ~op.in().cast(DType::Bool); });
  of_pair("not_equals notequals_scalar", [](const Expr& x, const Expr& y) { return ~equal(x, y); });
  of_pair("squaredsubtract", [](const Expr& x, const Expr& y) {
    const Expr difference = x - y;
    return difference * difference;
  });
  of_pair("floordiv", floor_divide);
  of_pair("tf_atan2", atan2);
  of_pair("assign set_scalar",
          [](const Expr& x, const Expr& y) { return y.expand(x.builder().broadcast(x.shape(), y.shape())); });
  t.add("biasadd", [](const SameDiffOp& op) {
    return op.in() + op.in(1).cast(op.in().dtype()).along_axis(op.boolean(0) ? 1 : -1, op.in().rank());
  });
  t.add("mergeadd", [](const SameDiffOp& op) { return fold(op, Add); });
  t.add("mergemax", [](const SameDiffOp& op) { return fold(op, Max); });
  t.add("mergeavg",
        [](const SameDiffOp& op) { return as_float(fold(op, Add)) / static_cast<double>(op.count()); });
  t.add("Where", choose);
}

}  // namespace axil::nd4j::samediff
