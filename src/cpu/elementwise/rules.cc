// Every elementwise operator becomes a step of a chain. One that has no loop for its type is first spelt out
// with operators that do.
#include <algorithm>
#include <cmath>
#include <map>

#include "cpu/element_types.h"
#include "cpu/elementwise/pointwise.h"
#include "cpu/integer/quantization.h"
#include "ops/elementwise/quantize.h"
#include "ops/expr.h"
#include "ops/movement/views.h"
#include "ops/plain.h"

namespace axil::cpu {
namespace {

using namespace ops;
using expr::Expr;

/// In cycles for each element.
constexpr double kVectorFunctionCost = 2;
constexpr double kScalarFunctionCost = 30;

/// A chain that ends in `last`, and takes in the chains before it that nothing else reads.
ir::Value extend_chains(Rewriter& r, const Node& node, Pointwise::Step last) {
  Pointwise chain{r.shape(node.outputs[0])};
  ir::Values inputs;
  const auto as_input = [&](ir::Value value) {
    if (std::ranges::count(inputs, value) == 0) inputs.push_back(value);
    return Pointwise::Source{true, static_cast<int>(std::ranges::find(inputs, value) - inputs.begin())};
  };
  const auto source_of = [&](ir::Value value) {
    const auto before = r.find<Pointwise>(value);
    // One of a smaller shape would be computed again for each element that it is broadcast to.
    if (!before || r.uses(value) != std::ranges::count(node.inputs, value) || before->shape != chain.shape ||
        chain.steps.size() + before->steps.size() >= Pointwise::kMaxSteps ||
        inputs.size() + before.node->inputs.size() + node.inputs.size() > Pointwise::kMaxInputs + 1) {
      return as_input(value);
    }
    const int first = static_cast<int>(chain.steps.size());
    for (Pointwise::Step step : before->steps) {
      for (Pointwise::Source& source : step.operands) {
        source = source.is_input ? as_input(before.input(source.index))
                                 : Pointwise::Source{false, first + source.index};
      }
      chain.steps.push_back(std::move(step));
    }
    return Pointwise::Source{false, static_cast<int>(chain.steps.size()) - 1};
  };

  const bool has_parameters = std::holds_alternative<Pointwise::Dequantize>(last.function) ||
                              std::holds_alternative<Pointwise::Quantize>(last.function);
  for (size_t i = 0; node.input(i); ++i) {
    const ir::Value value = node.inputs[i];
    const auto first_use = static_cast<size_t>(std::ranges::find(node.inputs, value) - node.inputs.begin());
    if (i > 0 && has_parameters) {
      last.operands.push_back(as_input(value));
    } else {
      last.operands.push_back(first_use < i ? last.operands[first_use] : source_of(value));
    }
  }
  last.dtype = r.dtype(node.outputs[0]);
  chain.steps.push_back(std::move(last));
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto view = r.find<Transpose>(inputs[i]);
    chain.is_transposed[i] = view && view->order.back() != r.rank(inputs[i]) - 1;
  }
  return r.add(std::move(chain), inputs);
}

Expr spelt_out_for_integers(const Expr& x, UnaryKind kind) {
  const bool has_sign = is_signed(x.dtype());
  switch (kind) {
    case UnaryKind::Abs: return has_sign ? maximum(x, 0 - x) : x;
    case UnaryKind::Neg: return 0 - x;
    case UnaryKind::Sign: return minimum(has_sign ? maximum(x, -1) : x, 1);
    case UnaryKind::Relu: return maximum(x, 0);
    default: return Expr::combine(BinaryKind::Xor, x, x.dtype() == DType::Bool ? 1 : -1);
  }
}

/// Left out unless the function has such a formula.
Expr spelt_out_for_floats(const Expr& x, const Unary& op) {
  switch (op.kind) {
    case UnaryKind::IsNaN: return ~equal(x, x);
    case UnaryKind::IsInf: return equal(x.apply(UnaryKind::Abs), expr::kInfinity);
    case UnaryKind::Relu: return maximum(x, 0);
    case UnaryKind::Clip: return clamp(x, op.alpha, op.beta);
    case UnaryKind::LeakyRelu: return Expr::combine(BinaryKind::PRelu, x, op.alpha);
    case UnaryKind::Elu: return where(x < 0, x.apply(UnaryKind::Expm1) * op.alpha, x);
    case UnaryKind::HardSigmoid: return clamp(x * op.alpha + op.beta, 0, 1);
    case UnaryKind::HardSwish: return x * clamp(x / 6 + 0.5, 0, 1);
    default: return {};
  }
}

Replacement lower_unary(Rewriter& r, const Node& node, const Unary& op) {
  const Expr x(r, node.inputs[0]);
  const std::optional<kernels::Activation> activation = as_activation(op);
  if (x.dtype() == DType::Float32 && activation)
    return extend_chains(r, node, {*activation, op.describe(), activation->cost()});
  if (bits_of(x.dtype()) < 8 || (is_float(x.dtype()) && !is_machine_type(x.dtype()))) return {};
  if (!is_float(x.dtype())) return ir::Value(spelt_out_for_integers(x, op.kind));
  if (const Expr formula = spelt_out_for_floats(x, op)) return ir::Value(formula);
  if (x.dtype() != DType::Float64) return {};
  if (const kernels::UnaryLoop loop = activation ? kernels::float64_loop(activation->kind) : nullptr)
    return extend_chains(r, node, {loop, op.describe(), 2 * activation->cost()});
  return extend_chains(r, node, {op, op.describe(), kScalarFunctionCost});
}

/// An integer or a float32 to the power of another type is computed as the plain kernel does.
ir::Value power_of_mixed_types(const Expr& base, const Expr& exponent) {
  const bool stays_float32 =
      base.dtype() == DType::Float32 && exponent.is_constant() &&
      std::ranges::equal(exponent.load().to_vector<double>(), exponent.load().to_vector<float>());
  const bool has_float = is_float(base.dtype()) || is_float(exponent.dtype());
  const DType common = stays_float32 ? DType::Float32 : has_float ? DType::Float64 : DType::Int64;
  return power(base.cast(common), exponent.cast(common)).cast(base.dtype());
}

Replacement lower_binary(Rewriter& r, const Node& node, const Binary& op) {
  const Expr a(r, node.inputs[0]);
  const Expr b(r, node.inputs[1]);
  if (a.dtype() != b.dtype()) return a.dtype() == DType::UInt64 ? ir::Value{} : power_of_mixed_types(a, b);
  const kernels::Arithmetic arithmetic = as_arithmetic(op.kind);
  if (a.dtype() == DType::Float32 && kernels::can_combine(arithmetic))
    return extend_chains(r, node, {arithmetic, op.describe()});

  // These keep bools 0 or 1.
  const bool is_logic = op.is_comparison() || op.kind == BinaryKind::And || op.kind == BinaryKind::Or ||
                        op.kind == BinaryKind::Xor || op.kind == BinaryKind::Min ||
                        op.kind == BinaryKind::Max;
  const DType stored = a.dtype() == DType::Bool && is_logic ? DType::UInt8 : a.dtype();
  if (const kernels::BinaryLoop loop = kernels::binary_loop(arithmetic, stored)) {
    const bool is_cheap = is_logic || (op.is_basic_arithmetic() && op.kind != BinaryKind::Div);
    return extend_chains(
        r, node,
        {loop, op.describe(), is_cheap ? 0.1 * static_cast<double>(size_of(stored)) : kVectorFunctionCost});
  }
  const DType wide = machine_type_for(a.dtype());
  if (wide == a.dtype()) return {};
  return ir::Value(Expr::combine(op.kind, a.cast(wide), b.cast(wide)).cast(r.dtype(node.outputs[0])));
}

Replacement lower_where(Rewriter& r, const Node& node, const Where& /*op*/) {
  const DType dtype = r.dtype(node.outputs[0]);
  if (dtype == DType::String) return {};
  return extend_chains(r, node, {kernels::select_loop(size_of(dtype)), "Where"});
}

/// A type by way of which a cast gives what it would directly.
DType halfway(DType from, DType to) {
  if (is_half(from)) return DType::Float32;
  const bool fits_float32 = machine_type_for(from) == DType::Int32 && from != DType::Int32;
  // An integer that float32 would round is too large for float16 anyway.
  if (is_half(to))
    return fits_float32 || (is_integer(from) && to == DType::Float16) ? DType::Float32 : DType::Undefined;
  return bits_of(from) <= 16 ? DType::Int32 : DType::Int64;
}

Replacement lower_cast(Rewriter& r, const Node& node, const Cast& op) {
  const Expr x(r, node.inputs[0]);
  if (op.saturate && is_half(op.to) && x.dtype() == DType::Float32) {
    const auto [lowest, largest] = finite_range<double>(op.to);
    return ir::Value(x.apply(UnaryKind::Clip, lowest, largest).cast(op.to));
  }
  if (op.saturate && is_half(op.to)) return {};
  if (const kernels::UnaryLoop loop = kernels::cast_loop(x.dtype(), op.to))
    return extend_chains(r, node, {loop, str("Cast to {}", op.to)});
  const DType middle = halfway(x.dtype(), op.to);
  if (kernels::cast_loop(x.dtype(), middle) == nullptr || kernels::cast_loop(middle, op.to) == nullptr)
    return {};
  return ir::Value(x.cast(middle).cast(op.to));
}

Replacement lower_quantize(Rewriter& r, const Node& node, const Quantize& op) {
  if (is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0]))
    return extend_chains(r, node, {Pointwise::Quantize{}, "Quantize", 1});
  const Expr x(r, node.inputs[0]);
  if (!is_float32(r, x) || !is_float32(r, node.inputs[1]) || machine_type_for(op.to) != DType::Int32 ||
      op.to == DType::Int32)
    return {};
  Expr steps = (x / Expr(r, node.inputs[1])).apply(UnaryKind::Round);
  if (node.input(2)) steps = steps + Expr(r, node.input(2)).cast(DType::Float32);
  const auto [lowest, largest] = finite_range<double>(op.to);
  return ir::Value(steps.apply(UnaryKind::Clip, lowest, largest).cast(op.to));
}

Replacement lower_dequantize(Rewriter& r, const Node& node, const Dequantize& /*op*/) {
  if (is_quantized_per_tensor(r, node, node.outputs[0], node.inputs[0]))
    return extend_chains(r, node, {Pointwise::Dequantize{}, "Dequantize"});
  return spelt_out_dequantize(r, node);
}

}  // namespace

kernels::Arithmetic as_arithmetic(BinaryKind kind) {
  using Kernel = kernels::Arithmetic;
  using enum BinaryKind;
  static const std::map<BinaryKind, Kernel> kNamesakes{{Add, Kernel::Add},
                                                       {Sub, Kernel::Sub},
                                                       {Mul, Kernel::Mul},
                                                       {Div, Kernel::Div},
                                                       {Mod, Kernel::Mod},
                                                       {Rem, Kernel::Rem},
                                                       {Pow, Kernel::Pow},
                                                       {Min, Kernel::Min},
                                                       {Max, Kernel::Max},
                                                       {PRelu, Kernel::PRelu},
                                                       {Atan2, Kernel::Atan2},
                                                       {Equal, Kernel::Equal},
                                                       {Less, Kernel::Less},
                                                       {LessOrEqual, Kernel::LessOrEqual},
                                                       {And, Kernel::And},
                                                       {Or, Kernel::Or},
                                                       {Xor, Kernel::Xor},
                                                       {ShiftLeft, Kernel::ShiftLeft},
                                                       {ShiftRight, Kernel::ShiftRight}};
  return kNamesakes.at(kind);
}

std::optional<kernels::Activation> as_activation(const Unary& op) {
  using Kernel = kernels::Activation::Kind;
  using enum UnaryKind;
  static const std::map<UnaryKind, Kernel> kNamesakes{{Clip, Kernel::Clip},
                                                      {Abs, Kernel::Abs},
                                                      {Neg, Kernel::Neg},
                                                      {Floor, Kernel::Floor},
                                                      {Ceil, Kernel::Ceil},
                                                      {Reciprocal, Kernel::Reciprocal},
                                                      {Sqrt, Kernel::Sqrt},
                                                      {Exp, Kernel::Exp},
                                                      {Log, Kernel::Log},
                                                      {Tanh, Kernel::Tanh},
                                                      {Erf, Kernel::Erf},
                                                      {Sigmoid, Kernel::Sigmoid},
                                                      {Softplus, Kernel::Softplus},
                                                      {LeakyRelu, Kernel::LeakyRelu},
                                                      {Elu, Kernel::Elu},
                                                      {HardSigmoid, Kernel::HardSigmoid},
                                                      {HardSwish, Kernel::HardSwish},
                                                      {Gelu, Kernel::Gelu},
                                                      {GeluTanh, Kernel::GeluTanh},
                                                      {Silu, Kernel::Silu},
                                                      {Round, Kernel::Round},
                                                      {Trunc, Kernel::Trunc},
                                                      {Sign, Kernel::Sign},
                                                      {Softsign, Kernel::Softsign},
                                                      {Expm1, Kernel::Expm1},
                                                      {Log1p, Kernel::Log1p},
                                                      {Sin, Kernel::Sin},
                                                      {Cos, Kernel::Cos},
                                                      {Tan, Kernel::Tan},
                                                      {Asin, Kernel::Asin},
                                                      {Acos, Kernel::Acos},
                                                      {Atan, Kernel::Atan},
                                                      {Sinh, Kernel::Sinh},
                                                      {Cosh, Kernel::Cosh},
                                                      {Asinh, Kernel::Asinh},
                                                      {Acosh, Kernel::Acosh},
                                                      {Atanh, Kernel::Atanh}};
  if (op.kind == Relu) return kernels::Activation{Kernel::Clip, 0, HUGE_VALF};
  const auto found = kNamesakes.find(op.kind);
  if (found == kNamesakes.end() || std::isnan(op.alpha) || std::isnan(op.beta)) return std::nullopt;
  return kernels::Activation{found->second, static_cast<float>(op.alpha), static_cast<float>(op.beta)};
}

Rules pointwise_rules() {
  return {
      rule<lower_unary>("pointwise function"),        rule<lower_binary>("pointwise arithmetic"),
      rule<lower_where>("pointwise selection"),       rule<lower_cast>("pointwise conversion"),
      rule<lower_quantize>("pointwise quantisation"), rule<lower_dequantize>("pointwise dequantisation"),
  };
}

}  // namespace axil::cpu
