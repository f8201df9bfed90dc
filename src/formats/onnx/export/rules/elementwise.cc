#include <cmath>
#include <map>
#include <numbers>

#include "formats/onnx/export/site.h"
#include "ops/elementwise/bitcast.h"
#include "tensor/minifloat.h"

namespace axil::onnx {
namespace {

/// In the order that runtimes recognise and fuse.
Expr gelu(const Expr& x) { return x * ((x / std::numbers::sqrt2).apply(UnaryKind::Erf) + 1) * 0.5; }

Expr gelu_tanh(const Expr& x) {
  const Expr inner = (x + power(x, 3) * 0.044715) * std::sqrt(2 / std::numbers::pi);
  return x * 0.5 * (inner.apply(UnaryKind::Tanh) + 1);
}

/// Dividing by what 1 + x really added cancels its rounding error.
Expr log1p(const Expr& x) {
  const Expr sum = x + 1;
  const Expr added = sum - 1;
  const Expr log = sum.apply(UnaryKind::Log);
  return where(equal(added, 0), x, where(equal(added, x), log, log * (x / added)));
}

/// True for -0 as well.
Expr has_sign_bit(const Expr& x) { return x + x.apply(UnaryKind::Reciprocal) < 0; }

/// ONNX has no such operator. The angle is found in the first quadrant, and then mirrored.
Expr atan2(const Expr& y, const Expr& x) {
  const Expr rise = y.apply(UnaryKind::Abs);
  const Expr run = x.apply(UnaryKind::Abs);
  // Two zeros or two infinities have no quotient.
  const Expr slope = where(equal(rise, run), rise.apply(UnaryKind::Sign), rise / run);
  const Expr acute = slope.apply(UnaryKind::Atan);
  const Expr upper = where(has_sign_bit(x), std::numbers::pi - acute, acute);
  return where(has_sign_bit(y), -upper, upper);
}

Values unary(Site& site, const ops::Unary& op) {
  using enum UnaryKind;
  static const std::map<UnaryKind, std::string_view> kNamesakes{
      {Abs, "Abs"},           {Neg, "Neg"},           {Sign, "Sign"},
      {Relu, "Relu"},         {Floor, "Floor"},       {Ceil, "Ceil"},
      {Round, "Round"},       {Sqrt, "Sqrt"},         {Exp, "Exp"},
      {Log, "Log"},           {Sin, "Sin"},           {Cos, "Cos"},
      {Tan, "Tan"},           {Asin, "Asin"},         {Acos, "Acos"},
      {Atan, "Atan"},         {Sinh, "Sinh"},         {Cosh, "Cosh"},
      {Tanh, "Tanh"},         {Asinh, "Asinh"},       {Acosh, "Acosh"},
      {Atanh, "Atanh"},       {Erf, "Erf"},           {Sigmoid, "Sigmoid"},
      {Softplus, "Softplus"}, {Softsign, "Softsign"}, {IsNaN, "IsNaN"},
      {IsInf, "IsInf"},       {Not, "Not"},           {Reciprocal, "Reciprocal"},
  };
  const Expr x = site.in();
  const DType dtype = x.dtype();
  if (is_storage_type(dtype)) return site.computed_in(working_type(dtype));
  if (op.kind == Relu && is_integer(dtype)) return {maximum(x, 0)};
  if (op.kind == Neg && is_unsigned(dtype)) return {0 - x};
  if (op.kind == Not && is_integer(dtype)) return {(0 - x) - 1};
  if (op.kind == IsInf && bits_of(dtype) < 32) return site.computed_in(DType::Float32);

  switch (op.kind) {
    case Trunc: return {where(x < 0, x.apply(Ceil), x.apply(Floor))};
    case Expm1: return {(x * 0.5).apply(Tanh) * (x.apply(Exp) + 1)};
    case Log1p: return {log1p(x)};
    case Silu: return {x * x.apply(Sigmoid)};
    case LeakyRelu: return site.emit("LeakyRelu", {x}, {{"alpha", op.alpha}});
    case Elu: return site.emit("Elu", {x}, {{"alpha", op.alpha}});
    case HardSigmoid: return site.emit("HardSigmoid", {x}, {{"alpha", op.alpha}, {"beta", op.beta}});
    case HardSwish:
      return site.opset() < 14 ? Values{x * x.apply(HardSigmoid, 1.0 / 6, 0.5)} : site.emit("HardSwish", {x});
    case Gelu: return site.opset() < 20 ? Values{gelu(x)} : site.emit("Gelu", {x});
    case GeluTanh:
      return site.opset() < 20 ? Values{gelu_tanh(x)} : site.emit("Gelu", {x}, {{"approximate", "tanh"}});
    // A bound that is left out would be the largest finite number, not infinity.
    case Clip: return site.emit("Clip", {x, site.scalar(op.alpha, dtype), site.scalar(op.beta, dtype)});
    default: return site.emit(kNamesakes.at(op.kind), {x});
  }
}

Values logic(Site& site, const std::string& name) {
  if (site.dtype() == DType::Bool) return site.emit(name, site.inputs());
  site.need(18, "Bitwise" + name);
  return site.emit("Bitwise" + name, site.inputs());
}

Values shift(Site& site, const char* direction) {
  if (is_signed(site.dtype())) site.need(28, "BitShift of signed integers");
  return site.emit("BitShift", site.inputs(), {{"direction", direction}});
}

Values binary(Site& site, const ops::Binary& op) {
  using enum BinaryKind;
  const Expr a = site.in(0);
  const Expr b = site.in(1);
  const DType dtype = a.dtype();
  if (is_storage_type(dtype)) return site.computed_in(working_type(dtype));
  const bool is_logic = op.kind == And || op.kind == Or || op.kind == Xor || op.kind == Equal;
  if (dtype == DType::Bool && !is_logic) return site.computed_in(DType::Int32);
  const auto arithmetic = [&](const char* name) {
    const bool is_missing = is_integer(dtype) && bits_of(dtype) < 32 && (site.opset() < 14 || op.kind == Pow);
    return is_missing ? site.computed_in(DType::Int32) : site.emit(name, {a, b});
  };

  switch (op.kind) {
    case Add: return arithmetic("Add");
    case Sub: return arithmetic("Sub");
    case Mul: return arithmetic("Mul");
    case Div: return arithmetic("Div");
    case Pow: return arithmetic("Pow");
    case Mod: {
      if (is_integer(dtype)) return site.emit("Mod", {a, b});
      const Expr rest = Expr::combine(Rem, a, b);
      return {where(rest.apply(UnaryKind::Sign) * b < 0, rest + b, rest)};
    }
    // Runtimes take Mod with fmod through floats, which cannot hold every int64.
    case Rem: return is_integer(dtype) ? Values{a - a / b * b} : site.emit("Mod", {a, b}, {{"fmod", 1}});
    case Min: return site.emit("Min", {a, b});
    case Max: return site.emit("Max", {a, b});
    case PRelu:
      return is_float(dtype) && a.shape() == site.shape() ? site.emit("PRelu", {a, b})
                                                          : Values{where(a < 0, a * b, a)};
    case Atan2: return {atan2(a, b)};
    case Equal:
      if (dtype == DType::String) site.need(19, "Equal of strings");
      return site.emit("Equal", {a, b});
    case Less: return site.emit("Less", {a, b});
    case LessOrEqual: return site.emit("LessOrEqual", {a, b});
    case And: return logic(site, "And");
    case Or: return logic(site, "Or");
    case Xor: return logic(site, "Xor");
    case ShiftLeft: return shift(site, "LEFT");
    case ShiftRight: return shift(site, "RIGHT");
  }
  fail("unknown kind of Binary");
}

/// Runtimes select only among the common types.
Values select(Site& site, const ops::Where& /*op*/) {
  const Expr condition = site.in(0);
  const DType dtype = site.dtype();
  if (dtype == DType::Bool) return {(condition & site.in(1)) | (~condition & site.in(2))};
  DType common = is_storage_type(dtype) ? working_type(dtype) : dtype;
  if (is_integer(common) && !(is_signed(common) && bits_of(common) >= 32) && common != DType::UInt8)
    common = DType::Int64;
  if (common == dtype) return site.emit("Where", site.inputs());
  return {where(condition, site.in(1).cast(common), site.in(2).cast(common)).cast(dtype)};
}

Values cast(Site& site, const ops::Cast& op) {
  AttributeList attributes{{"to", code_of(op.to)}};
  Expr x = site.in();
  if (is_float(op.to) && bits_of(op.to) == 8) {
    attributes.emplace_back("saturate", op.saturate ? 1 : 0);
    if (op.to == DType::Float8E8M0) attributes.emplace_back("round_mode", "nearest");
  } else if (op.saturate && is_float(op.to) && bits_of(op.to) == 16) {
    const double largest = Minifloat::of(op.to).largest();
    x = x.cast(x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32)
            .apply(UnaryKind::Clip, -largest, largest);
  }
  return site.emit("Cast", {x}, attributes);
}

Values bit_cast(Site& site, const ops::BitCast& op) {
  site.need(26, "BitCast");
  return site.emit("BitCast", site.inputs(), {{"to", code_of(op.to)}});
}

constexpr Rule kElementwiseRules[] = {rule<unary>(), rule<binary>(), rule<select>(), rule<cast>(),
                                      rule<bit_cast>()};

}  // namespace

std::span<const Rule> elementwise_rules() { return kElementwiseRules; }

}  // namespace axil::onnx
