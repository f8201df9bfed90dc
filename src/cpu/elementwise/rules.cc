#include <algorithm>
#include <cmath>

#include "cpu/integer/quantization.h"
#include "cpu/elementwise/pointwise.h"
#include "ops/quantize.h"

namespace axil::cpu {
namespace {

using namespace ops;

std::optional<kernels::Arithmetic> as_arithmetic(BinaryKind kind) {
  switch (kind) {
    case BinaryKind::Add: return kernels::Arithmetic::Add;
    case BinaryKind::Sub: return kernels::Arithmetic::Sub;
    case BinaryKind::Mul: return kernels::Arithmetic::Mul;
    case BinaryKind::Div: return kernels::Arithmetic::Div;
    case BinaryKind::Min: return kernels::Arithmetic::Min;
    case BinaryKind::Max: return kernels::Arithmetic::Max;
    case BinaryKind::PRelu: return kernels::Arithmetic::PRelu;
    default: return std::nullopt;
  }
}

/// A chain that ends in `last`, and takes in the chains before it that nothing else reads.
ir::Value extend_chains(Rewriter& r, const Node& node, Pointwise::Step last) {
  Pointwise chain{{r.dtype(node.outputs[0]), r.shape(node.outputs[0])}};
  ir::Values inputs;
  const auto as_input = [&](ir::Value value) {
    if (std::ranges::count(inputs, value) == 0) inputs.push_back(value);
    return Pointwise::Source{true, static_cast<int>(std::ranges::find(inputs, value) - inputs.begin())};
  };
  const auto source_of = [&](ir::Value value) {
    const auto before = r.find<Pointwise>(value);
    // One of a smaller shape would be computed again for each element that it is broadcast to.
    if (!before || r.uses(value) != std::ranges::count(node.inputs, value) ||
        before->type != Type{DType::Float32, chain.type.shape} ||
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

  const bool is_quantization = std::holds_alternative<Pointwise::Dequantize>(last.function) ||
                         std::holds_alternative<Pointwise::Quantize>(last.function);
  for (size_t i = 0; node.input(i); ++i) {
    const ir::Value value = node.inputs[i];
    last.operands.push_back(i > 0 && is_quantization                 ? as_input(value)
                            : i > 0 && value == node.inputs[0] ? last.operands[0]
                                                               : source_of(value));
  }
  chain.steps.push_back(std::move(last));
  return r.add(std::move(chain), inputs);
}

Replacement lower_unary(Rewriter& r, const Node& node, const Unary& op) {
  const std::optional<kernels::Activation> activation = as_activation(op);
  if (!activation || !is_float32(r, node.inputs[0])) return {};
  return extend_chains(r, node, {.function = *activation, .name = op.describe()});
}

Replacement lower_binary(Rewriter& r, const Node& node, const Binary& op) {
  const std::optional<kernels::Arithmetic> arithmetic = as_arithmetic(op.kind);
  if (!arithmetic || !is_float32(r, node.inputs[0])) return {};
  return extend_chains(r, node, {.function = *arithmetic, .name = op.describe()});
}

Replacement lower_quantize(Rewriter& r, const Node& node, const Quantize& /*op*/) {
  if (!is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0])) return {};
  return extend_chains(r, node, {.function = Pointwise::Quantize{}, .name = "Quantize"});
}

Replacement lower_dequantize(Rewriter& r, const Node& node, const Dequantize& op) {
  if (!is_float32(r, node.outputs[0]) || !is_8_bit(r, node.inputs[0])) return {};
  if (is_quantized_per_tensor(r, node, node.outputs[0], node.inputs[0])) {
    return extend_chains(r, node, {.function = Pointwise::Dequantize{}, .name = "Dequantize"});
  }
  ir::Value centered = r.add(op, {node.inputs[0], scalar(r, 1, DType::Float32)});
  if (node.input(2)) centered = sub(r, centered, cast(r, node.input(2), DType::Float32));
  return mul(r, centered, node.inputs[1]);
}

Replacement lower_cast(Rewriter& r, const Node& node, const Cast& op) {
  if (op.to != DType::Float32 || !is_8_bit(r, node.inputs[0])) return {};
  return extend_chains(r, node, {.function = Pointwise::Dequantize{}, .name = "Cast"});
}

}  // namespace

std::optional<kernels::Activation> as_activation(const Unary& op) {
  using Kind = kernels::Activation::Kind;
  if (std::isnan(op.alpha) || std::isnan(op.beta)) return std::nullopt;
  const auto as = [&](Kind kind) {
    return kernels::Activation{kind, static_cast<float>(op.alpha), static_cast<float>(op.beta)};
  };
  switch (op.kind) {
    case UnaryKind::Relu: return kernels::Activation{Kind::Clip, 0, HUGE_VALF};
    case UnaryKind::Clip: return as(Kind::Clip);
    case UnaryKind::Abs: return as(Kind::Abs);
    case UnaryKind::Neg: return as(Kind::Neg);
    case UnaryKind::Floor: return as(Kind::Floor);
    case UnaryKind::Ceil: return as(Kind::Ceil);
    case UnaryKind::Reciprocal: return as(Kind::Reciprocal);
    case UnaryKind::Sqrt: return as(Kind::Sqrt);
    case UnaryKind::Exp: return as(Kind::Exp);
    case UnaryKind::Log: return as(Kind::Log);
    case UnaryKind::Tanh: return as(Kind::Tanh);
    case UnaryKind::Erf: return as(Kind::Erf);
    case UnaryKind::Sigmoid: return as(Kind::Sigmoid);
    case UnaryKind::Softplus: return as(Kind::Softplus);
    case UnaryKind::LeakyRelu: return as(Kind::LeakyRelu);
    case UnaryKind::Elu: return as(Kind::Elu);
    case UnaryKind::HardSigmoid: return as(Kind::HardSigmoid);
    case UnaryKind::HardSwish: return as(Kind::HardSwish);
    case UnaryKind::Gelu: return as(Kind::Gelu);
    case UnaryKind::GeluTanh: return as(Kind::GeluTanh);
    case UnaryKind::Silu: return as(Kind::Silu);
    default: return std::nullopt;
  }
}

Rules pointwise_rules() {
  return {
      rule<lower_unary>("pointwise function"),        rule<lower_binary>("pointwise arithmetic"),
      rule<lower_quantize>("pointwise quantisation"), rule<lower_dequantize>("pointwise dequantisation"),
      rule<lower_cast>("pointwise conversion"),
  };
}

}  // namespace axil::cpu
