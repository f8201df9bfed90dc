// Patterns of elementwise operators, reductions and control flow.
#include <cmath>
#include <numbers>

#include "ops/control/control.h"
#include "ops/elementwise/quantize.h"
#include "ops/movement/indexing.h"
#include "ops/movement/sizes.h"
#include "random_graphs/generator.h"

namespace axil::random_graphs {
namespace {

using enum UnaryKind;

/// At least 1, so that it may be a divisor or go into a root.
Expr positive(const Expr& x) { return x.apply(Abs) + 1; }

Expr spelt_out(Workshop& shop, const Expr& x) {
  // A constant that is slightly off must keep the rewrite from firing.
  const double off = shop.chance(0.15) ? 1.05 : 1;
  switch (shop.between(0, 7)) {
    case 0: return x * x.apply(Sigmoid);
    case 1: return (x * 1.702).apply(Sigmoid) * x;
    case 2: return x * ((x / (std::numbers::sqrt2 * off)).apply(Erf) + 1) * 0.5;
    case 3: return x * (0.5 * off) * (1 + (x * (1 / std::numbers::sqrt2)).apply(Erf));
    case 4: {
      const Expr cube = shop.chance(0.5) ? power(x, 3) : x * x * x;
      return 0.5 * x * (1 + (std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * off * cube)).apply(Tanh));
    }
    case 5: return x * (x + 3 * off).apply(Clip, 0, 6) / 6;
    case 6: return x * x.apply(HardSigmoid, static_cast<float>(off / 6), 0.5);
    default: return minimum(maximum(x, 0), 6);
  }
}

Expr bounded_function(Workshop& shop, const Expr& x) {
  switch (shop.between(0, 4)) {
    case 0: return x.apply(Clip, -3, 2).apply(shop.one_of({Exp, Expm1, Sinh, Cosh, Sin, Cos}));
    case 1: return positive(x).apply(shop.one_of({Sqrt, Log, Log1p, Reciprocal}));
    case 2: return power(positive(x.apply(Tanh)), shop.one_of({-1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 1.7}));
    case 3: return 1 / positive(x).apply(Sqrt);
    default: return x.cast(shop.one_of({DType::Float64, DType::Float32})).apply(Neg).cast(x.dtype());
  }
}

Expr combine(Workshop& shop, Expr x, Expr y) {
  using enum BinaryKind;
  const BinaryKind kind = shop.one_of({Add, Add, Add, Sub, Mul, Mul, Div, Min, Max, PRelu});
  if (kind != PRelu && shop.chance(0.3)) std::swap(x, y);
  return Expr::combine(kind, x, kind == Div ? positive(y) : y);
}

Expr with_constant(Workshop& shop, const Expr& x) { return combine(shop, x, shop.weights_for(x)); }
Expr with_partner(Workshop& shop, const Expr& x) { return combine(shop, x, shop.partner(x)); }
Expr with_any(Workshop& shop, const Expr& x) { return combine(shop, x, shop.any()); }

Expr with_size(Workshop& shop, const Expr& x) {
  const Dim size = x.dim(shop.axis_of(x));
  return x / (floor_div(size - shop.between(0, 5), shop.between(1, 3)) + 6);
}

Expr reduction(Workshop& shop, const Expr& x) {
  using enum ReduceKind;
  const ReduceKind kind = shop.one_of({Sum, Mean, Mean, Min, Max, Prod});
  Integers axes =
      x.rank() > 2 && shop.chance(0.4) ? onnx::axes_between(2, x.rank()) : Integers{shop.axis_of(x)};
  if (axes[0] > 0 && shop.chance(0.2)) axes.insert(axes.begin(), 0);
  for (const int64_t axis : axes) {
    if (kind != Sum && kind != Prod) shop.require_elements(x, static_cast<int>(axis));
  }
  const Expr y = (kind == Prod ? x.apply(Tanh) : x).reduce(kind, axes);
  const Expr moderate = kind == Sum ? y * 0.125 : y;
  return shop.chance(0.3) ? combine(shop, x, moderate) : shop.chance(0.5) ? moderate : moderate.squeeze(axes);
}

Expr running_sum(Workshop& shop, const Expr& x) {
  return x.apply(ops::Accumulate{shop.axis_of(x), false, shop.chance(0.5), shop.chance(0.5)}) * 0.25;
}

Expr largest_few(Workshop& shop, const Expr& x) {
  const ops::TopK op{shop.axis_of(x), shop.between(1, 3), shop.chance(0.5), shop.chance(0.3)};
  const ir::Values found = shop.builder().add_multi(op, {x});
  return Expr(shop.builder(), found[shop.is_exact(x) ? 1 : 0]).cast(x.dtype());
}

Expr step_function(Workshop& shop, const Expr& x) {
  check(shop.is_exact(x), "rounding could decide the result");
  switch (shop.between(0, 4)) {
    case 0: return (x * 2).apply(shop.one_of({Floor, Ceil, Round, Trunc, Sign}));
    case 1: return where(x < shop.weights_for(x), shop.partner(x), shop.weights_for(x));
    case 2:
      return x.cast(shop.one_of({DType::Int32, DType::Int8, DType::Bool, DType::Float16})).cast(x.dtype());
    case 3: return ((x * 4).cast(DType::Int64) % shop.one_of({3.0, -3.0})).cast(x.dtype());
    default: {
      const DType dtype = shop.one_of({DType::Int8, DType::UInt8});
      const Expr scale = shop.constant(Tensor::scalar(0.03125F));
      const Expr zero = shop.constant(Tensor::scalar(shop.between(0, 100), dtype));
      return x.apply(ops::Quantize{dtype}, {scale, zero}).apply(ops::Dequantize{}, {scale, zero});
    }
  }
}

/// The rest of the graph then has a size that depends on data.
Expr selected_by_data(Workshop& shop, const Expr& x) {
  check(shop.is_exact(x), "rounding could decide the result");
  const Expr flat = x.flat();
  return flat.gather((flat > 1).apply(ops::NonZero{}).flat(), 0);
}

Expr branches(Workshop& shop, const Expr& x) {
  ir::Builder& b = shop.builder();
  const Expr size(b, ops::size_scalar(b, x.dim(shop.axis_of(x))));
  const auto side = [&](ir::Builder& body) {
    Workshop inner(shop.between(0, INT32_MAX - 1), body);
    inner.dtype = shop.dtype;
    const Expr captured(body, body.capture(b, x));
    return ir::Values{inner.chance(0.2) ? captured : activation(inner, captured + inner.weights({}))};
  };
  return {b, ops::branch(b, equal(size % 2, 0), side, side)[0]};
}

Expr repetition(Workshop& shop, const Expr& x) {
  ir::Builder& b = shop.builder();
  const Dim trips = min(x.dim(shop.axis_of(x)), 2) + 1;
  const ir::Values results = ops::loop(
      b, ops::size_scalar(b, trips), {}, {x},
      [&](ir::Builder& body, ir::Value step, const ir::Values& carried) {
        const Expr next = (Expr(body, carried[0]) * 0.5 + Expr(body, body.capture(b, x))).apply(Tanh);
        return ir::Values{ops::scalar(body, 1, DType::Bool), next, next + Expr(body, step).cast(x.dtype())};
      });
  return {b, results[shop.between(0, 1)]};
}

constexpr Pattern kArithmeticPatterns[] = {
    {10, activation},      {3, bounded_function}, {10, with_constant}, {8, with_partner}, {3, with_any},
    {1, with_size},        {5, reduction},        {1, running_sum},    {1, largest_few},  {3, step_function},
    {1, selected_by_data}, {1, branches},         {1, repetition},
};

}  // namespace

Expr activation(Workshop& shop, const Expr& x) {
  switch (shop.between(0, 9)) {
    case 0:
    case 1: return x.apply(Relu);
    case 2:
      return x.apply(Clip, shop.one_of({0.0, -1.0, 0.5, -HUGE_VAL}), shop.one_of({6.0, 1.0, 0.25, HUGE_VAL}));
    case 3: return x.apply(shop.one_of({LeakyRelu, Elu}), shop.one_of({0.125, 1.5, -0.5}));
    case 4: return x.apply(HardSigmoid, 0.25, 0.5);
    case 5:
    case 6: return spelt_out(shop, x);
    default:
      return x.apply(shop.one_of(
          {Sigmoid, Tanh, Erf, Abs, Neg, Softplus, Softsign, HardSwish, Gelu, GeluTanh, Silu, Atan}));
  }
}

std::span<const Pattern> arithmetic_patterns() { return kArithmeticPatterns; }

}  // namespace axil::random_graphs
