// Functions of each element, of one array or of two.
#include <cmath>
#include <numbers>

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

using enum BinaryKind;
using Function = std::function<Expr(const Expr&)>;
using Combination = std::function<Expr(const Expr&, const Expr&)>;

Function core(UnaryKind kind) {
  return [kind](const Expr& x) { return x.apply(kind); };
}

/// In float64 and then rounded, so that a power of the base gives a whole number, as floor() of it needs.
Function logarithm(double base) {
  return [base](const Expr& x) {
    return (x.cast(DType::Float64).apply(UnaryKind::Log) / std::log(base)).cast(x.dtype());
  };
}

Expr round_half_away(const Expr& x) {
  const Expr whole = x.apply(UnaryKind::Trunc);
  const Expr near = (x - whole).apply(UnaryKind::Abs) < 0.5;
  return where(near, whole, whole + x.apply(UnaryKind::Sign));
}

Expr round_half_down(const Expr& x) {
  const Expr below = x.apply(UnaryKind::Floor);
  return where(x - below <= 0.5, below, x.apply(UnaryKind::Ceil));
}

void add_functions(Translations& t) {
  using enum UnaryKind;
  const auto of_any = [&](const char* name, const Function& function) {
    t.add(name, [function](MxnetOp& op) { return function(op.in()); });
  };
  // Integers are computed as float32, and truncated.
  const auto of_floats = [&](const char* name, const Function& function) {
    of_any(name, [function](const Expr& x) {
      const DType dtype = x.dtype();
      return function(is_float(dtype) ? x : x.cast(DType::Float32)).cast(dtype);
    });
  };
  const auto rounding = [&](const char* name, const Function& function) {
    of_any(name, [function](const Expr& x) { return is_float(x.dtype()) ? function(x) : x; });
  };

  t.add("identity stop_gradient cast_storage", [](MxnetOp& op) { return op.in(); });
  of_any("abs", core(Abs));
  of_any("negative", core(Neg));
  of_any("sign", core(Sign));
  of_any("relu", core(Relu));
  of_any("square", [](const Expr& x) { return x * x; });
  of_any("logical_not", [](const Expr& x) { return (~is_nonzero(x)).cast(x.dtype()); });

  constexpr std::pair<const char*, UnaryKind> kCore[] = {
      {"sigmoid", Sigmoid}, {"softsign", Softsign}, {"reciprocal", Reciprocal},
      {"sqrt", Sqrt},       {"exp", Exp},           {"expm1", Expm1},
      {"log", Log},         {"log1p", Log1p},       {"erf", Erf},
      {"sin", Sin},         {"cos", Cos},           {"tan", Tan},
      {"arcsin", Asin},     {"arccos", Acos},       {"arctan", Atan},
      {"sinh", Sinh},       {"cosh", Cosh},         {"tanh", Tanh},
      {"arcsinh", Asinh},   {"arccosh", Acosh},     {"arctanh", Atanh},
  };
  for (const auto& [name, kind] : kCore) of_floats(name, core(kind));
  rounding("floor", core(Floor));
  rounding("ceil", core(Ceil));
  rounding("trunc fix", core(Trunc));
  rounding("round", round_half_away);
  rounding("rint", round_half_down);
  of_floats("rsqrt", [](const Expr& x) { return x.apply(Sqrt).apply(Reciprocal); });
  of_floats("cbrt", cube_root);
  of_floats("rcbrt", [](const Expr& x) { return cube_root(x).apply(Reciprocal); });
  of_floats("log2", logarithm(2));
  of_floats("log10", logarithm(10));
  of_floats("degrees", [](const Expr& x) { return x * (180 / std::numbers::pi); });
  of_floats("radians", [](const Expr& x) { return x * (std::numbers::pi / 180); });
  of_floats("_contrib_div_sqrt_dim",
            [](const Expr& x) { return x / size_scalar(x.builder(), x.dim(-1), x.dtype()).apply(Sqrt); });
}

Combination core(BinaryKind kind) {
  return [kind](const Expr& x, const Expr& y) { return Expr::combine(kind, x, y); };
}

Combination flipped(Combination combination) {
  return [combination = std::move(combination)](const Expr& x, const Expr& y) { return combination(y, x); };
}

/// Truth is 1 in the inputs' type.
Combination comparison(BinaryKind kind, bool negated = false) {
  return [=](const Expr& x, const Expr& y) {
    const Expr truth = Expr::combine(kind, x, y);
    return (negated ? ~truth : truth).cast(x.dtype());
  };
}

Combination logical(BinaryKind kind) {
  return [kind](const Expr& x, const Expr& y) {
    return Expr::combine(kind, is_nonzero(x), is_nonzero(y)).cast(x.dtype());
  };
}

Expr modulo(const Expr& x, const Expr& y) {
  const Expr usable = is_nonzero(y);
  return where(usable, x % where(usable, y, 1), 0);
}

Expr hypotenuse(const Expr& x, const Expr& y) {
  const Expr wide_x = x.cast(DType::Float64);
  const Expr wide_y = y.cast(DType::Float64);
  const Expr squares = wide_x * wide_x + wide_y * wide_y;
  return squares.apply(UnaryKind::Sqrt).cast(x.dtype());
}

/// Weights stored in another precision than the data's follow the data.
Expr combine(const Combination& combination, MxnetOp& op) {
  Expr x = op.in(0);
  Expr y = op.in(1);
  if (is_float(x.dtype()) && is_float(y.dtype())) {
    if (op.is_weight(1)) y = y.cast(x.dtype());
    if (op.is_weight(0)) x = x.cast(y.dtype());
  }
  check(x.dtype() == y.dtype(), "the inputs are {} and {}, but must have one type", x.dtype(), y.dtype());
  return combination(x, y);
}

void add_combinations(Translations& t) {
  const auto with_scalar = [&](const std::string& name, const Combination& combination) {
    t.add(name + "_scalar", [=](MxnetOp& op) {
      const bool widens = !is_float(op.in().dtype()) && !op.flag("is_int");
      const Expr x = widens ? op.in().cast(DType::Float64) : op.in();
      return combination(x, x.scalar_like(op.real("scalar")));
    });
  };
  const auto of_arrays = [&](const std::string& alike, const std::string& name,
                             const Combination& combination) {
    t.add(alike, [=](MxnetOp& op) {
      op.require_shape(op.in(1), op.shape(0), "rhs");
      return combine(combination, op);
    });
    t.add("broadcast_" + name, [=](MxnetOp& op) { return combine(combination, op); });
  };
  const auto all_forms = [&](const std::string& name, const Combination& combination) {
    of_arrays("_" + name, name, combination);
    with_scalar("_" + name, combination);
  };

  of_arrays("elemwise_add", "add", core(Add));
  of_arrays("elemwise_sub", "sub", core(Sub));
  of_arrays("elemwise_mul", "mul", core(Mul));
  of_arrays("elemwise_div", "div", core(Div));
  with_scalar("_plus", core(Add));
  with_scalar("_minus", core(Sub));
  with_scalar("_rminus", flipped(core(Sub)));
  with_scalar("_mul", core(Mul));
  with_scalar("_div", core(Div));
  with_scalar("_rdiv", flipped(core(Div)));
  with_scalar("_rmod", flipped(modulo));
  with_scalar("_rpower", flipped(core(Pow)));
  all_forms("mod", modulo);
  all_forms("power", core(Pow));
  all_forms("maximum", core(Max));
  all_forms("minimum", core(Min));
  all_forms("hypot", hypotenuse);
  all_forms("equal", comparison(Equal));
  all_forms("not_equal", comparison(Equal, true));
  all_forms("lesser", comparison(Less));
  all_forms("lesser_equal", comparison(LessOrEqual));
  all_forms("greater", flipped(comparison(Less)));
  all_forms("greater_equal", flipped(comparison(LessOrEqual)));
  all_forms("logical_and", logical(And));
  all_forms("logical_or", logical(Or));
  all_forms("logical_xor", logical(Xor));
}

Expr add_all(MxnetOp& op) {
  Expr total = op.in();
  for (size_t index = 1; index < op.count(); ++index) {
    op.require_shape(op.in(index), op.shape(), "each input");
    total = total + op.in(index);
  }
  return total;
}

Expr clip(MxnetOp& op) {
  const double low = op.real("a_min");
  const double high = op.real("a_max");
  if (is_float(op.in().dtype())) return op.in().apply(UnaryKind::Clip, low, high);
  return clamp(op.in(), low, high);
}

Expr smooth_l1(MxnetOp& op) {
  const double steepness = op.real("scalar") * op.real("scalar");
  const Expr size = op.in().apply(UnaryKind::Abs);
  const Expr parabola = size * size * (0.5 * steepness);
  return where(size > 1 / steepness, size - 0.5 / steepness, parabola);
}

/// The condition is for each element or, if it is a vector, for each row.
Expr choose(MxnetOp& op) {
  op.require_shape(op.in(2), op.shape(1), "y");
  const bool by_row = op.rank(0) == 1 && op.rank(1) > 1;
  op.require_shape(op.in(0), by_row ? Dims{op.shape(1)[0]} : op.shape(1), "the condition");
  const Expr condition = is_nonzero(op.in(0));
  return where(by_row ? condition.along_axis(0, op.rank(1)) : condition, op.in(1), op.in(2));
}

/// To the widest floating-point type among the inputs, or the narrowest.
Exprs cast_alike(MxnetOp& op) {
  Exprs values = op.all();
  DType common = op.in().dtype();
  for (const Expr& value : values) {
    const DType dtype = value.dtype();
    if (op.flag("cast_narrow") ? size_of(dtype) < size_of(common) : size_of(dtype) > size_of(common))
      common = dtype;
  }
  for (Expr& value : values) value = value.cast(common);
  return values;
}

}  // namespace

void add_arithmetic(Translations& t) {
  add_functions(t);
  add_combinations(t);
  t.add("add_n", add_all);
  t.add("clip", clip);
  t.add("smooth_l1", smooth_l1);
  t.add("where", choose);
  t.add("cast", [](MxnetOp& op) { return op.in().cast(op.dtype("dtype")); });
  t.add("amp_cast",
        [](MxnetOp& op) { return is_float(op.in().dtype()) ? op.in().cast(op.dtype("dtype")) : op.in(); });
  t.add("amp_multicast", cast_alike);
}

}  // namespace axil::mxnet
