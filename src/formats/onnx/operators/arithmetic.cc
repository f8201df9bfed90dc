// Arithmetic, comparison, logic and casts.
#include <cmath>
#include <limits>

#include "formats/onnx/idioms.h"
#include "formats/onnx/operators.h"
#include "ops/elementwise/bitcast.h"
#include "tensor/minifloat.h"

namespace axil::onnx {
namespace {

template <UnaryKind kKind>
Values unary(OnnxNode& node) {
  return {node.in().apply(kKind)};
}

/// Before opset 7, the second operand may be lined up with any axis of the first.
Expr second_operand(OnnxNode& node) {
  const Expr y = node.in(1);
  if (node.opset() >= 7) return y;
  if (!node.flag("broadcast") || !node.has("axis")) {
    node.ignore({"axis"});
    return y;
  }
  const int rank = node.in().rank();
  const int trailing = rank - node.axis(rank) - y.rank();
  check(trailing >= 0, "shape {} does not fit into {} from that axis", y.shape(), node.in().shape());
  return y.reshape(joined(y.shape(), Dims(trailing, 1)));
}

template <BinaryKind kKind>
Values binary(OnnxNode& node) {
  return {Expr::combine(kKind, node.in(), second_operand(node))};
}

template <BinaryKind kKind>
Values mirrored(OnnxNode& node) {
  return {Expr::combine(kKind, second_operand(node), node.in())};
}

Expr fold_inputs(OnnxNode& node, BinaryKind kind) {
  Expr result = node.in();
  for (const Expr& next : node.inputs(1)) result = Expr::combine(kind, result, next);
  return result;
}

template <BinaryKind kKind>
Values variadic(OnnxNode& node) {
  return {fold_inputs(node, kKind)};
}

Values mean(OnnxNode& node) {
  return {fold_inputs(node, BinaryKind::Add) / static_cast<double>(node.input_count())};
}

Values modulo(OnnxNode& node) {
  return {Expr::combine(node.flag("fmod") ? BinaryKind::Rem : BinaryKind::Mod, node.in(), node.in(1))};
}

Values bit_shift(OnnxNode& node) {
  node.attribute("direction");
  const auto kind = node.choice<BinaryKind>(
      "direction", {{"LEFT", BinaryKind::ShiftLeft}, {"RIGHT", BinaryKind::ShiftRight}});
  return {Expr::combine(kind, node.in(), node.in(1))};
}

Values is_inf(OnnxNode& node) {
  const Expr x = node.in();
  const bool positive = node.flag("detect_positive", true);
  const bool negative = node.flag("detect_negative", true);
  if (positive && negative) return {x.apply(UnaryKind::IsInf)};
  if (!positive && !negative) return {node.scalar(0, DType::Bool).expand(x.shape())};
  return {equal(x.widened(), positive ? kInfinity : -kInfinity)};
}

Values clip(OnnxNode& node) {
  Expr x = node.in();
  if (node.opset() < 11) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return {x.apply(UnaryKind::Clip, node.real("min", -kLargest), node.real("max", kLargest))};
  }
  const Expr low = node.optional(1);
  const Expr high = node.optional(2);
  const auto is_fixed = [](const Expr& bound) { return !bound || bound.is_constant(); };
  if (is_float(x.dtype()) && (low || high) && is_fixed(low) && is_fixed(high)) {
    return {x.apply(UnaryKind::Clip, low ? low.load().item<double>() : -kInfinity,
                    high ? high.load().item<double>() : kInfinity)};
  }
  if (low) x = maximum(x, low.reshape({}));
  return {high ? minimum(x, high.reshape({})) : x};
}

Values select(OnnxNode& node) {
  const Expr chosen = where(node.in(), node.in(1), node.in(2));
  return {spelt_out_atan2(chosen).value_or(chosen)};
}

/// Rounds to a power of two, as a cast to float8e8m0 does. A plain cast would round to nearest even.
Expr to_exponent(OnnxNode& node, const Expr& input, bool saturate) {
  enum class Mode : uint8_t { Up, Down, Nearest };
  const auto mode =
      node.choice<Mode>("round_mode", {{"up", Mode::Up}, {"down", Mode::Down}, {"nearest", Mode::Nearest}});
  const double largest = Minifloat::of(DType::Float8E8M0).largest();
  const Expr x = input.cast(DType::Float64).apply(UnaryKind::Abs);
  const Expr held = x.apply(UnaryKind::Clip, 1 / largest, largest);
  const Expr neighbour = held.cast(DType::Float8E8M0).cast(DType::Float64);
  Expr rounded = where(neighbour > held, neighbour / 2, neighbour);
  if (mode != Mode::Down)
    rounded = where(mode == Mode::Up ? held > rounded : held >= rounded * 1.5, rounded * 2, rounded);
  return (saturate ? rounded : where(equal(x, held), rounded, std::nan(""))).cast(DType::Float8E8M0);
}

Expr convert(OnnxNode& node, DType to) {
  const Expr x = node.in();
  const bool saturate = node.flag("saturate", true);
  if (to == DType::Float8E8M0) return to_exponent(node, x, saturate);
  node.ignore({"round_mode"});
  return saturate && is_float(to) && bits_of(to) == 8 && x.dtype() != to ? x.apply(ops::Cast{to, true})
                                                                         : x.cast(to);
}

Values cast(OnnxNode& node) {
  if (node.attribute("to").type != AttributeType::String) return {convert(node, node.dtype("to"))};
  using enum DType;
  return {convert(node, node.choice<DType>("to", {{"FLOAT", Float32},
                                                  {"DOUBLE", Float64},
                                                  {"FLOAT16", Float16},
                                                  {"INT8", Int8},
                                                  {"INT16", Int16},
                                                  {"INT32", Int32},
                                                  {"INT64", Int64},
                                                  {"UINT8", UInt8},
                                                  {"UINT16", UInt16},
                                                  {"UINT32", UInt32},
                                                  {"UINT64", UInt64},
                                                  {"BOOL", Bool}}))};
}

Values cast_like(OnnxNode& node) { return {convert(node, node.in(1).dtype())}; }

Values bit_cast(OnnxNode& node) { return {node.in().apply(ops::BitCast{node.dtype("to")})}; }

}  // namespace

void add_arithmetic_operators(Operators& operators) {
  operators.add({
      {"Abs", unary<UnaryKind::Abs>, Keeps::Shape},
      {"Acos", unary<UnaryKind::Acos>, Keeps::Shape},
      {"Acosh", unary<UnaryKind::Acosh>, Keeps::Shape},
      {"Add", binary<BinaryKind::Add>, Keeps::DType},
      {"And", binary<BinaryKind::And>, Keeps::DType},
      {"Asin", unary<UnaryKind::Asin>, Keeps::Shape},
      {"Asinh", unary<UnaryKind::Asinh>, Keeps::Shape},
      {"Atan", unary<UnaryKind::Atan>, Keeps::Shape},
      {"Atanh", unary<UnaryKind::Atanh>, Keeps::Shape},
      {"BitCast", bit_cast},
      {"BitShift", bit_shift, Keeps::DType},
      {"BitwiseAnd", binary<BinaryKind::And>, Keeps::DType},
      {"BitwiseNot", unary<UnaryKind::Not>, Keeps::Shape},
      {"BitwiseOr", binary<BinaryKind::Or>, Keeps::DType},
      {"BitwiseXor", binary<BinaryKind::Xor>, Keeps::DType},
      {"Cast", cast},
      {"CastLike", cast_like},
      {"Ceil", unary<UnaryKind::Ceil>, Keeps::Shape},
      {"Clip", clip, Keeps::Shape},
      {"Cos", unary<UnaryKind::Cos>, Keeps::Shape},
      {"Cosh", unary<UnaryKind::Cosh>, Keeps::Shape},
      {"Div", binary<BinaryKind::Div>, Keeps::DType},
      {"Equal", binary<BinaryKind::Equal>},
      {"Erf", unary<UnaryKind::Erf>, Keeps::Shape},
      {"Exp", unary<UnaryKind::Exp>, Keeps::Shape},
      {"Expm1", unary<UnaryKind::Expm1>, Keeps::Shape},
      {"Floor", unary<UnaryKind::Floor>, Keeps::Shape},
      {"Greater", mirrored<BinaryKind::Less>},
      {"GreaterOrEqual", mirrored<BinaryKind::LessOrEqual>},
      {"IsInf", is_inf},
      {"IsNaN", unary<UnaryKind::IsNaN>},
      {"Less", binary<BinaryKind::Less>},
      {"LessOrEqual", binary<BinaryKind::LessOrEqual>},
      {"Log", unary<UnaryKind::Log>, Keeps::Shape},
      {"Log1p", unary<UnaryKind::Log1p>, Keeps::Shape},
      {"Max", variadic<BinaryKind::Max>, Keeps::DType},
      {"Mean", mean, Keeps::DType},
      {"Min", variadic<BinaryKind::Min>, Keeps::DType},
      {"Mod", modulo, Keeps::DType},
      {"Mul", binary<BinaryKind::Mul>, Keeps::DType},
      {"Neg", unary<UnaryKind::Neg>, Keeps::Shape},
      {"Not", unary<UnaryKind::Not>, Keeps::Shape},
      {"Or", binary<BinaryKind::Or>, Keeps::DType},
      {"Pow", binary<BinaryKind::Pow>, Keeps::DType},
      {"Reciprocal", unary<UnaryKind::Reciprocal>, Keeps::Shape},
      {"Round", unary<UnaryKind::Round>, Keeps::Shape},
      {"Sign", unary<UnaryKind::Sign>, Keeps::Shape},
      {"Sin", unary<UnaryKind::Sin>, Keeps::Shape},
      {"Sinh", unary<UnaryKind::Sinh>, Keeps::Shape},
      {"Sqrt", unary<UnaryKind::Sqrt>, Keeps::Shape},
      {"Sub", binary<BinaryKind::Sub>, Keeps::DType},
      {"Sum", variadic<BinaryKind::Add>, Keeps::DType},
      {"Tan", unary<UnaryKind::Tan>, Keeps::Shape},
      {"Where", select},
      {"Xor", binary<BinaryKind::Xor>, Keeps::DType},
  });
}

}  // namespace axil::onnx
