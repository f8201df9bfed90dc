// Patterns of quantised layers. Their scales are powers of two, so that no step before a Quantize rounds, and
// the same codes must come of them in integers as in floats.
#include <cmath>

#include "formats/onnx/operators/quantization.h"
#include "ops/elementwise/quantize.h"
#include "ops/layers/matmul.h"
#include "random_graphs/generator.h"

namespace axil::random_graphs {
namespace {

constexpr double kWeightCodes = 32;  // their deviation

/// A tensor between a Quantize and a Dequantize.
struct Coded {
  Expr codes;
  double scale;
  Expr zero;

  Expr unit() const { return {codes.builder(), ops::scalar(codes.builder(), scale, DType::Float32)}; }
  Expr real() const { return codes.apply(ops::Dequantize{}, {unit(), zero}); }
};

Coded coded(Workshop& shop, const Expr& x, DType dtype) {
  const int middle = dtype == DType::UInt8 ? 128 : 0;
  const int zero = middle + shop.one_of({-128, 0, shop.between(-128, 127), shop.between(-30, 30)});
  Coded y{x, std::ldexp(1, -shop.between(4, 6)), shop.constant(Tensor::scalar(zero, dtype))};
  y.codes = x.apply(ops::Quantize{dtype}, {y.unit(), y.zero});
  return y;
}

Coded coded_input(Workshop& shop, const Expr& x) {
  check(shop.is_exact(x) && x.rank() >= 2, "rounding could decide the result");
  return coded(shop, x, shop.one_of({DType::UInt8, DType::UInt8, DType::Int8}));
}

/// Codes with a scale and a zero point for all or for each of `axis`. Signed ones for an integer operator
/// have 7 bits, since ONNX Runtime, which also runs these graphs, saturates with more on some CPUs.
onnx::Quantized coded_weights(Workshop& shop, const Shape& shape, int axis, bool is_qdq) {
  Shape each;
  if (shop.chance(0.6)) (each = Shape(shape.size() - axis, 1))[0] = shape[axis];
  const int usual = std::ilogb(kWeightCodes * std::sqrt(element_count(shape) / shape[axis]));
  std::vector<double> scales(element_count(each));
  for (double& scale : scales) scale = std::ldexp(1, -usual - shop.between(0, 2));

  const DType dtype = shop.chance(0.8) ? DType::Int8 : DType::UInt8;
  const double limit = is_qdq || dtype == DType::UInt8 ? 128 : 64;
  const auto codes = [&](const Shape& sizes, double deviation) {
    std::vector<double> values = shop.numbers(sizes, deviation).to_vector<double>();
    for (double& value : values)
      value = std::clamp(value, -limit, limit - 1) + (dtype == DType::UInt8 ? 128 : 0);
    return shop.constant(Tensor::of(sizes, values, dtype));
  };
  return {codes(shape, shop.chance(0.2) ? 4 * kWeightCodes : kWeightCodes),
          shop.constant(Tensor::of(each, scales, DType::Float32)), codes(each, shop.chance(0.2) ? 4 : 0)};
}

Expr real(const onnx::Quantized& w) { return w.codes.apply(ops::Dequantize{}, {w.scale, w.zero}); }

/// A convolution or a product with a bias, in the QDQ form or in that of integer operators.
Expr quantized_layer(Workshop& shop, const Coded& x, bool keeps_shape) {
  const bool is_conv = x.codes.rank() > 2 && shop.chance(x.codes.rank() == 3 ? 0.3 : 0.9);
  const int64_t depth = x.codes.fixed_dim(is_conv ? 1 : -1);
  check(depth > 0, "the axis is empty");
  int64_t width = keeps_shape ? depth : shop.width();
  ops::Conv conv;
  Shape shape{depth, width};
  if (is_conv) {
    conv.window = keeps_shape ? centred(x.codes, shop.one_of({1, 3})) : window_for(shop, x.codes);
    if (shop.chance(0.25)) width = conv.groups = depth;
    shape = {width, depth / conv.groups};
    shape.insert(shape.end(), conv.window.kernel.begin(), conv.window.kernel.end());
  }
  const bool is_qdq = shop.chance(0.6);
  const onnx::Quantized w = coded_weights(shop, shape, is_conv ? 0 : 1, is_qdq);
  const Expr unit = w.scale.reshape(w.scale.rank() > 0 ? Dims{width} : Dims{}) * x.scale;
  const Expr bias = shop.chance(0.7) ? shop.constant(shop.numbers({width}, 900).cast(DType::Int32)) : Expr();

  if (is_qdq) {
    const Expr offset = bias ? bias.apply(ops::Dequantize{}, {unit}) : bias;
    if (is_conv) return x.real().apply(conv, {real(w), offset});
    return bias ? matmul(x.real(), real(w)) + offset : matmul(x.real(), real(w));
  }
  if (is_conv) {
    const Expr sums = x.codes.apply(conv, {w.codes, bias, x.zero, w.zero});
    return sums.apply(ops::Dequantize{}, {onnx::quantization_parameter(unit, 1, sums.rank())});
  }
  const Expr sums = x.codes.apply(ops::MatMul{}, {w.codes, x.zero, w.zero});
  return (bias ? sums + bias : sums).apply(ops::Dequantize{}, {unit});
}

Expr step(Workshop& shop, const Coded& x) {
  const auto branch = [&] { return coded(shop, quantized_layer(shop, x, true), x.codes.dtype()).real(); };
  switch (shop.between(0, 7)) {
    case 0:
    case 1: return branch() + x.real();
    case 2: return shop.chance(0.5) ? branch() * x.real() : concat({branch(), x.real()}, 1);
    case 3:
      for (int axis = 2; axis < x.codes.rank(); ++axis) shop.require_elements(x.codes, axis);
      return x.real().apply(ops::Pool{ops::Pool::Kind::Max, centred(x.codes, 3)});
    default: return quantized_layer(shop, x, false);
  }
}

Expr static_chain(Workshop& shop, const Expr& x) {
  Coded last = coded_input(shop, x);
  for (int left = shop.between(1, 3); left > 0; --left) {
    Expr y = step(shop, last);
    if (shop.chance(0.3)) y = shop.chance(0.5) ? y.apply(UnaryKind::Relu) : y.apply(UnaryKind::Clip, 0, 6);
    if (left == 1 && shop.chance(0.3)) return y;
    last = coded(shop, y, last.codes.dtype());
  }
  return last.real();
}

Expr dynamic_product(Workshop& shop, const Expr& x) {
  check(shop.is_exact(x) && x.rank() >= 2 && x.fixed_dim(-1) > 0, "rounding could decide the result");
  for (int axis = 0; axis < x.rank(); ++axis) shop.require_elements(x, axis);
  const int64_t width = shop.width();
  const Expr y = onnx::scaled_matmul(onnx::quantize_dynamically(x),
                                     coded_weights(shop, {x.fixed_dim(-1), width}, 1, false));
  return shop.chance(0.5) ? activation(shop, y + shop.weights({width})) : y;
}

constexpr Pattern kQuantizedPatterns[] = {{10, static_chain}, {3, dynamic_product}};

}  // namespace

std::span<const Pattern> quantized_patterns() { return kQuantizedPatterns; }

}  // namespace axil::random_graphs
