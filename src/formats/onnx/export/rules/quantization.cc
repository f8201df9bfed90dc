#include <cmath>

#include "formats/onnx/export/site.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/packed_matmul.h"

namespace axil::onnx {
namespace {

struct Parameters {
  Expr scale;
  Expr zero;
  AttributeList attributes;
};

/// Scale and zero point as ONNX has them: for the whole tensor, along one axis, or for blocks of one axis.
/// Nothing if they vary in another way.
std::optional<Parameters> in_onnx_form(Site& site, const Expr& zero) {
  const Expr x = site.in();
  const Expr scale = site.in(1);
  if (x.shape() != site.shape()) return std::nullopt;
  const Dims both = zero ? site.builder().broadcast(scale.shape(), zero.shape()) : scale.shape();
  const Dims shape = joined(Dims(x.rank() - both.size(), 1), both);
  Axes varying;
  Axes shared;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (shape[axis] != 1 && shape[axis] != x.dim(axis)) return std::nullopt;
    if (x.dim(axis) != 1) (shape[axis] == 1 ? shared : varying).push_back(axis);
  }
  const auto reshaped = [&](const Dims& target, AttributeList attributes) {
    return Parameters{scale.expand(both).reshape(target), zero ? zero.expand(both).reshape(target) : zero,
                      std::move(attributes)};
  };
  if (varying.empty()) return reshaped({}, {});
  if (varying.size() == 1) return reshaped({shape[varying[0]]}, {{"axis", varying[0]}});
  if (shared.size() != 1 || !x.dim(shared[0]).is_constant() || site.opset() < 21) return std::nullopt;
  return reshaped(shape, {{"axis", shared[0]}, {"block_size", x.dim(shared[0]).value()}});
}

void need_types(Site& site, DType quantized) {
  if (bits_of(quantized) == 16) site.need(21, "quantisation to 16 bits");
  if (site.in(1).dtype() != DType::Float32) site.need(19, "quantisation with a scale that is not float32");
}

bool has_operator(Site& site, DType quantized) {
  return site.in(1).dtype() != DType::Float64 && bits_of(quantized) <= (is_integer(quantized) ? 16 : 8);
}

Values quantize(Site& site, const ops::Quantize& op) {
  if (has_operator(site, op.to)) {
    need_types(site, op.to);
    // The zero point also states the type.
    if (std::optional<Parameters> given =
            in_onnx_form(site, site.in(2) ? site.in(2) : site.scalar(0, op.to))) {
      if (is_float(op.to) && !op.saturate) given->attributes.emplace_back("saturate", 0);
      return site.emit("QuantizeLinear", {site.in(), given->scale, given->zero}, given->attributes);
    }
  }
  Expr y = (site.in() / site.in(1)).widened();
  if (is_integer(op.to)) y = y.apply(UnaryKind::Round);
  if (bits_of(op.to) > 16) y = y.cast(DType::Float64);
  if (site.in(2)) y = y + site.in(2).cast(y.dtype());
  if (!is_integer(op.to)) return {y.apply(ops::Cast{op.to, op.saturate})};
  const double values = std::ldexp(1, bits_of(op.to));
  const double lowest = is_signed(op.to) ? -values / 2 : 0;
  return {y.apply(UnaryKind::Clip, lowest, lowest + values - 1).cast(op.to)};
}

Values dequantize(Site& site, const ops::Dequantize& /*op*/) {
  const Expr x = site.in();
  const Expr zero = site.in(2);
  // ONNX has int32 too, with no zero point but 0.
  const auto is_zero = [&] {
    const std::vector<int64_t> values = zero.integers();
    return values == std::vector<int64_t>(values.size());
  };
  const bool is_sum = x.dtype() == DType::Int32 && site.dtype() != DType::Float64 &&
                      (!zero || (zero.is_constant() && is_zero()));
  if (is_sum || has_operator(site, x.dtype())) {
    need_types(site, x.dtype());
    if (const std::optional<Parameters> given = in_onnx_form(site, zero)) {
      return site.emit("DequantizeLinear", {x, given->scale, given->zero}, given->attributes);
    }
  }
  const Expr scale = site.in(1).widened();
  // An ONNX node is never folded, so a weight stays quantised.
  const Expr wide = site.emit(Type{scale.dtype(), x.shape()}, "Cast", {x}, {{"to", code_of(scale.dtype())}});
  return {((zero ? wide - zero.cast(scale.dtype()) : wide) * scale).cast(site.dtype())};
}

/// In standard operators, a runtime would unpack all the weights in every run.
Values packed_product(Site& site, const ops::PackedMatMul& op) {
  return site.emit("com.microsoft.MatMulNBits", site.inputs(),
                   {{"K", site.in().fixed_dim(-1)},
                    {"N", site.in(1).fixed_dim(0)},
                    {"bits", op.bits},
                    {"block_size", op.block},
                    {"accuracy_level", op.rounded_group > 0 ? 4 : 0}});
}

constexpr Rule kQuantizationRules[] = {rule<quantize>(), rule<dequantize>(), rule<packed_product>()};

}  // namespace

std::span<const Rule> quantization_rules() { return kQuantizationRules; }

}  // namespace axil::onnx
