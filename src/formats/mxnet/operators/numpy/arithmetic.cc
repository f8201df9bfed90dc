// NumPy mode's functions of each element. Unlike the classic ones they mix types, and their truths are bool.
#include <cfloat>
#include <cmath>

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

using Pairwise = std::function<Expr(MxnetOp& op, const Expr& x, const Expr& y)>;

/// A float prevails over any integer, and otherwise the wider type does.
DType promoted(DType x, DType y) {
  if (is_float(x) != is_float(y)) return is_float(x) ? x : y;
  return x == DType::Bool || size_of(y) > size_of(x) ? y : x;
}

Expr as_float(const Expr& x) { return is_float(x.dtype()) ? x : x.cast(DType::Float32); }

/// Bools count as 0 and 1, and the result is bool again.
Pairwise as_classic(const std::string& name) {
  return [name](MxnetOp& op, const Expr& x, const Expr& y) {
    const DType dtype = x.dtype() == DType::Bool ? DType::Int32 : x.dtype();
    return translate_as(op, "broadcast_" + name, {x.cast(dtype), y.cast(dtype)})[0].cast(x.dtype());
  };
}

Pairwise as_truth(const std::string& name) {
  return [compare = as_classic(name)](MxnetOp& op, const Expr& x, const Expr& y) {
    return is_nonzero(compare(op, x, y));
  };
}

Pairwise as_core(BinaryKind kind) {
  return [kind](MxnetOp&, const Expr& x, const Expr& y) { return Expr::combine(kind, x, y); };
}

Expr true_divide(MxnetOp& /*op*/, const Expr& x, const Expr& y) { return as_float(x) / as_float(y); }

Expr copy_sign(MxnetOp& /*op*/, const Expr& x, const Expr& y) {
  const Expr size = x.apply(UnaryKind::Abs);
  return where(y < 0, -size, size);
}

/// Adds the operator for two arrays, and for an array and a number on either side.
void add_pairwise(Translations& t, const std::string& name, const Pairwise& function) {
  t.add("_npi_" + name, [function](MxnetOp& op) {
    const DType dtype = promoted(op.in(0).dtype(), op.in(1).dtype());
    return function(op, op.in(0).cast(dtype), op.in(1).cast(dtype));
  });
  for (const bool number_first : {false, true}) {
    t.add(str("_npi_{}{}_scalar", number_first ? "r" : "", name), [=](MxnetOp& op) {
      Expr x = op.in();
      if (name == "true_divide") x = as_float(x);
      if (!is_float(x.dtype()) && !op.flag("is_int")) x = x.cast(DType::Float64);
      if (x.dtype() == DType::Bool) x = x.cast(DType::Int64);
      const Expr number = x.scalar_like(op.real("scalar"));
      return number_first ? function(op, number, x) : function(op, x, number);
    });
  }
}

Expr round_to_decimals(MxnetOp& op) {
  const double factor = std::pow(10, op.integer("decimals"));
  if (!is_float(op.in().dtype()) && factor >= 1) return op.in();
  return ((op.in().cast(DType::Float64) * factor).apply(UnaryKind::Round) / factor).cast(op.in().dtype());
}

Expr nan_to_number(MxnetOp& op) {
  constexpr double kLargestHalf = 65504;
  const Expr x = op.in();
  if (!is_float(x.dtype())) return x;
  const double largest = x.dtype() == DType::Float64   ? DBL_MAX
                         : x.dtype() == DType::Float16 ? kLargestHalf
                                                       : FLT_MAX;
  const Expr capped = where(equal(x, kInfinity), op.has("posinf") ? op.real("posinf") : largest, x);
  const Expr floored = where(equal(x, -kInfinity), op.has("neginf") ? op.real("neginf") : -largest, capped);
  return where(x.apply(UnaryKind::IsNaN), op.real("nan"), floored);
}

Expr choose_numbers(MxnetOp& op) {
  return where(is_nonzero(op.in()), scalar(op.b, op.real("x"), DType::Float32), op.real("y"));
}

}  // namespace

void add_numpy_arithmetic(Translations& t) {
  add_pairwise(t, "add", as_classic("add"));
  add_pairwise(t, "subtract", as_classic("sub"));
  add_pairwise(t, "multiply", as_classic("mul"));
  add_pairwise(t, "true_divide", true_divide);
  add_pairwise(t, "mod", as_classic("mod"));
  add_pairwise(t, "power", as_classic("power"));
  add_pairwise(t, "hypot", as_classic("hypot"));
  add_pairwise(t, "equal", as_truth("equal"));
  add_pairwise(t, "not_equal", as_truth("not_equal"));
  add_pairwise(t, "less", as_truth("lesser"));
  add_pairwise(t, "less_equal", as_truth("lesser_equal"));
  add_pairwise(t, "greater", as_truth("greater"));
  add_pairwise(t, "greater_equal", as_truth("greater_equal"));
  add_pairwise(t, "bitwise_and", as_core(BinaryKind::And));
  add_pairwise(t, "bitwise_or", as_core(BinaryKind::Or));
  add_pairwise(t, "bitwise_xor", as_core(BinaryKind::Xor));
  add_pairwise(t, "arctan2", as_core(BinaryKind::Atan2));
  add_pairwise(t, "copysign", copy_sign);
  add_pairwise(t, "ldexp", [](MxnetOp&, const Expr& x, const Expr& y) { return x * power(2, y); });

  t.add("_npi_logical_not", [](MxnetOp& op) { return ~is_nonzero(op.in()); });
  t.add("_npi_bitwise_not", [](MxnetOp& op) { return ~op.in(); });
  t.add("_npi_isnan", [](MxnetOp& op) { return as_float(op.in()).apply(UnaryKind::IsNaN); });
  t.add("_npi_isinf", [](MxnetOp& op) { return as_float(op.in()).apply(UnaryKind::IsInf); });
  t.add("_npi_isposinf", [](MxnetOp& op) { return equal(as_float(op.in()), kInfinity); });
  t.add("_npi_isneginf", [](MxnetOp& op) { return equal(as_float(op.in()), -kInfinity); });
  t.add("_npi_isfinite", [](MxnetOp& op) { return as_float(op.in()).apply(UnaryKind::Abs) < kInfinity; });
  t.add("_npi_around", round_to_decimals);
  t.add("_npi_nan_to_num", nan_to_number);
  t.add("_npi_where", [](MxnetOp& op) { return where(is_nonzero(op.in(0)), op.in(1), op.in(2)); });
  t.add("_npi_where_lscalar",
        [](MxnetOp& op) { return where(is_nonzero(op.in(0)), op.real("scalar"), op.in(1)); });
  t.add("_npi_where_rscalar",
        [](MxnetOp& op) { return where(is_nonzero(op.in(0)), op.in(1), op.real("scalar")); });
  t.add("_npi_where_scalar2", choose_numbers);
}

}  // namespace axil::mxnet
