// Operators on pairs of elements.

#include "formats/nd4j/samediff/operators.h"
#include "ops/indexing.h"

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

Expr fold(const Site& s, BinaryKind kind) {
  Expr result = s.in();
  for (size_t i = 1; i < s.count(); ++i) result = Expr::combine(kind, result, s.in(i));
  return result;
}

/// With one input, the positions of what is true.
Expr choose(const Site& s) {
  if (s.count() == 1) return s.in().apply(ops::NonZero{}).swapaxes(0, 1);
  const auto [if_true, if_false] = promoted(s.in(1), s.in(2));
  Expr condition = s.in().cast(DType::Bool);
  if (condition.rank() == 1 && if_true.rank() > 1) condition = condition.along_axis(0, if_true.rank());
  return where(condition, if_true, if_false);
}

}  // namespace

void add_arithmetic(Translations& t) {
  const auto of_pair = [&](std::string_view names, auto function) {
    t.one(names, [function](const Site& s) { return std::apply(function, promoted(s.in(), s.operand())); });
  };
  for (const Pairwise& op : kPairwise) {
    of_pair(op.names, [op](const Expr& x, const Expr& y) {
      return Expr::combine(op.kind, op.swapped ? y : x, op.swapped ? x : y);
    });
  }
  for (const Pairwise& op : kLogical) {
    t.one(op.names, [op](const Site& s) {
      return Expr::combine(op.kind, s.in().cast(DType::Bool), s.in(1).cast(DType::Bool));
    });
  }
  t.one("bool_not", [](const Site& s) { return ~s.in().cast(DType::Bool); });
  of_pair("not_equals notequals_scalar", [](const Expr& x, const Expr& y) { return ~equal(x, y); });
  of_pair("squaredsubtract", [](const Expr& x, const Expr& y) {
    const Expr difference = x - y;
    return difference * difference;
  });
  of_pair("floordiv", floor_divide);
  of_pair("tf_atan2", atan2);
  of_pair("assign set_scalar",
          [](const Expr& x, const Expr& y) { return y.expand(x.builder().broadcast(x.shape(), y.shape())); });
  t.one("biasadd", [](const Site& s) {
    return s.in() + s.in(1).cast(s.in().dtype()).along_axis(s.boolean(0) ? 1 : -1, s.in().rank());
  });
  t.one("mergeadd", [](const Site& s) { return fold(s, Add); });
  t.one("mergemax", [](const Site& s) { return fold(s, Max); });
  t.one("mergeavg", [](const Site& s) { return as_float(fold(s, Add)) / static_cast<double>(s.count()); });
  t.one("Where", choose);
}

}  // namespace axil::nd4j::samediff
