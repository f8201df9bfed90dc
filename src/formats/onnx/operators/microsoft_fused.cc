// The operators of com.microsoft that stand for a few standard ones: activations, norms and products.
#include "formats/onnx/operators.h"
#include "formats/onnx/operators/activations.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/normalize.h"

namespace axil::onnx {
namespace {

constexpr float kFusedNormEpsilon = 1e-12F;

Expr plus_optional(const Expr& x, const Expr& bias) { return bias ? x + bias : x; }

template <UnaryKind kKind>
Values gelu(OnnxNode& node) {
  const Expr bias = node.optional(1) ? node.in(1).widened() : Expr();
  return {(bias ? node.in().widened() + bias : node.in()).apply(kKind).cast(node.in().dtype())};
}

Values quick_gelu(OnnxNode& node) {
  const Expr x = node.in();
  const double alpha = node.real("alpha", 1.702F);
  return {alpha == 1 ? x.apply(UnaryKind::Silu) : x * (x * alpha).apply(UnaryKind::Sigmoid)};
}

Values split_gelu(OnnxNode& node) {
  const Expr x = node.in() + node.in(1);
  const Exprs halves = x.split(x.rank() - 1, Dims(2, floor_div(x.dim(-1), 2)));
  return {halves[0] * halves[1].apply(UnaryKind::Gelu)};
}

Values gemm_gelu(OnnxNode& node) {
  return {plus_optional(matmul(node.in(), node.in(1)), node.optional(2)).apply(UnaryKind::GeluTanh)};
}

Values fused_matmul(OnnxNode& node) {
  const auto operand = [&](size_t index, std::string_view batch, std::string_view transposed) {
    const Expr x = node.flag(batch) ? node.in(index).move_axis(0, -2) : node.in(index);
    return node.flag(transposed) && x.rank() > 1 ? x.swapaxes(-1, -2) : x;
  };
  const Expr y = matmul(operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB"));
  return {node.real("alpha", 1) == 1 ? y : y * node.real("alpha")};
}

Values fused_conv(OnnxNode& node) {
  const Expr y = plus_optional(node.wrap(as_standard(node, "Conv")[0]), node.optional(3));
  if (!node.has("activation")) return {y};
  const std::vector<float> parameters = node.reals("activation_params");
  return {named_activation(node.text("activation"), y, [&](std::string_view name) -> double {
    const size_t index = name == "alpha" ? 0 : 1;
    check(index < parameters.size(), "activation_params has no {}", name);
    return parameters[index];
  })};
}

Values fused_gemm(OnnxNode& node) {
  const Expr y = node.wrap(as_standard(node, "Gemm")[0]);
  if (!node.has("activation")) return {y};
  node.ignore({"activation_alpha", "activation_beta", "activation_gamma"});  // those that it does not have
  return {named_activation(node.text("activation"), y,
                           [&](std::string_view name) { return node.real(str("activation_{}", name)); })};
}

Expr normalized(OnnxNode& node, const Expr& x, const Expr& scale, const Expr& bias, bool center = true) {
  return x.apply(ops::Norm{x.rank() - 1, node.real("epsilon", kFusedNormEpsilon), center},
                 {scale.cast(x.dtype()), bias ? bias.cast(x.dtype()) : bias});
}

template <bool kCenter>
Values skip_norm(OnnxNode& node) {
  const DType dtype = node.in().dtype();
  const Expr bias = node.optional(kCenter ? 4 : 3);
  const Expr sum = plus_optional(node.in().widened(), bias ? bias.widened() : bias) + node.in(1).widened();
  const Expr y = normalized(node, sum, node.in(2), kCenter ? node.optional(3) : Expr(), kCenter);
  return {y.cast(dtype), {}, {}, node.wants(3) ? sum.cast(dtype) : Expr()};
}

/// `read(i, ids)` gives the rows `ids` of the table at input i, or without ids all of that input.
Values embed(OnnxNode& node, const Expr& positions, FunctionRef<Expr(size_t, const Expr&)> read) {
  const Expr ids = node.in().of_rank(2, "input_ids");
  const Expr words = read(2, ids);
  Expr sum = words.widened() + read(3, positions ? positions : node.iota(ids.dim(1))).widened();
  if (node.optional(1) || node.optional(4)) sum = sum + read(4, node.in(1)).widened();
  const Expr lengths = node.optional(7) ? equal(node.in(7), 1).cast(DType::Int32).sum({1}).squeeze({1})
                                        : node.scalar(0, DType::Int32).expand({ids.dim(0)});
  return {normalized(node, sum, read(5, {}), read(6, {})).cast(words.dtype()), lengths,
          sum.cast(words.dtype())};
}

Values embed_norm(OnnxNode& node) {
  node.ignore({"mask_index_type"});  // It tells whether the second output is used.
  return embed(node, node.optional(8), [&](size_t index, const Expr& ids) {
    return ids ? node.in(index).gather(ids, 0) : node.in(index);
  });
}

Values quantized_embed_norm(OnnxNode& node) {
  constexpr size_t kToScale = 6;
  constexpr size_t kToZero = 11;
  return embed(node, {}, [&](size_t index, const Expr& ids) {
    return (ids ? node.in(index).gather(ids, 0) : node.in(index))
        .apply(ops::Dequantize{},
               {node.in(index + kToScale).reshape({}), node.in(index + kToZero).reshape({})});
  });
}

}  // namespace

void add_microsoft_fused_operators(Operators& operators) {
  operators.add({
      {"BiasGelu", gelu<UnaryKind::Gelu>, Keeps::Shape},
      {"BiasSplitGelu", split_gelu, Keeps::Rank},
      {"EmbedLayerNormalization", embed_norm},
      {"FastGelu", gelu<UnaryKind::GeluTanh>, Keeps::Shape},
      {"FusedConv", fused_conv, Keeps::Rank},
      {"FusedGemm", fused_gemm, Keeps::Rank},
      {"FusedMatMul", fused_matmul, Keeps::DType},
      {"Gelu", gelu<UnaryKind::Gelu>, Keeps::Shape},
      {"GemmFastGelu", gemm_gelu, Keeps::Rank},
      {"QEmbedLayerNormalization", quantized_embed_norm},
      {"QuickGelu", quick_gelu, Keeps::Shape},
      {"SkipLayerNormalization", skip_norm<true>, Keeps::Shape},
      {"SkipSimplifiedLayerNormalization", skip_norm<false>, Keeps::Shape},
      {"TransposeMatMul", fused_matmul, Keeps::DType},
  });
}

}  // namespace axil::onnx
