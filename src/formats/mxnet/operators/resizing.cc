// Operators that give pictures another size.
#include <cmath>

#include "formats/mxnet/operators/families.h"
#include "ops/layers/conv.h"
#include "ops/layers/resize.h"

namespace axil::mxnet {
namespace {

using ops::Resize;

/// A transposed convolution of each channel, with weights that training may have changed.
Expr learned_upsampling(MxnetOp& op, int64_t scale) {
  const int64_t kernel = 2 * scale - scale % 2;
  ops::Window window = ops::Window::of({kernel, kernel});
  window.strides = {scale, scale};
  window.pads_before = window.pads_after = {scale / 2, scale / 2};
  const int64_t channels = op.positive("num_filter");
  return op.in(0, 4).apply(ops::ConvTranspose{window, channels},
                           {op.weight(1, {channels, 1, kernel, kernel})});
}

Expr upsampling(MxnetOp& op) {
  const int64_t scale = op.positive("scale");
  if (op.choice("sample_type", {"nearest", "bilinear"}) == "bilinear") return learned_upsampling(op, scale);

  const Dims first = op.in(0, 4).shape();
  Exprs parts;
  for (size_t index = 0; index < op.count(); ++index) {
    const Expr x = op.in(index, 4);
    Resize resize{.mapping = Resize::Mapping::Asymmetric, .rounding = Resize::Rounding::Floor};
    for (const int axis : {2, 3}) {
      const Dim size = first[axis] * scale;
      resize.axes.push_back({axis, size, index == 0 ? static_cast<double>(scale) : 0});
      if (index > 0)
        op.b.require(Condition::equal(mod(size, x.dim(axis)), 0), "sizes that divide the result's");
    }
    parts.push_back(x.apply(resize));
  }
  if (op.choice("multi_input_mode", {"concat", "sum"}) == "concat") return concat(parts, 1);
  Expr total = parts[0];
  for (size_t index = 1; index < parts.size(); ++index) total = total + parts[index];
  return total;
}

/// size * factor, computed in float32 and truncated.
Dim scaled_size(Builder& b, const Dim& size, double factor) {
  constexpr int64_t kDenominator = 64;
  check(factor > 0 && factor <= Dim::kMaxSymbol, "the scale {} is out of range", factor);
  const double numerator = factor * kDenominator;
  if (numerator == std::floor(numerator))
    return floor_div(size * static_cast<int64_t>(numerator), kDenominator);
  // No formula rounds as this product does.
  return (size_vector(b, {size}, DType::Float32) * factor).cast(DType::Int64).dims()[0];
}

Dim resized(MxnetOp& op, int axis) {
  const std::string_view mode = op.choice(
      "mode", {"size", "like", "odd_scale", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"});
  const Dim size = op.shape()[axis];
  const Dim odd = mod(size, 2);
  if (mode == "like") return op.in(1, 4).dim(axis);
  if (mode == "to_even_down") return size - odd;
  if (mode == "to_even_up") return size + odd;
  if (mode == "to_odd_down") return size + odd - 1;
  if (mode == "to_odd_up") return size - odd + 1;

  const char* scale = axis == 2 ? "scale_height" : "scale_width";
  if (mode == "odd_scale") return scaled_size(op.b, size - odd, op.real(scale)) + odd;
  // MXNet looks at scale_height to decide for both axes.
  if (op.has("scale_height")) return scaled_size(op.b, size, op.real(scale));
  return op.positive(axis == 2 ? "height" : "width");
}

Expr bilinear_resize(MxnetOp& op) {
  const Expr x = op.in(0, 4);
  const Resize resize{
      .axes = {{2, resized(op, 2)}, {3, resized(op, 3)}},
      .filter = Resize::Filter::Linear,
      .mapping = op.flag("align_corners") ? Resize::Mapping::AlignCorners : Resize::Mapping::HalfPixelOrZero,
  };
  return x.apply(resize);
}

/// [size, bins]: bin j averages the elements from floor(j * size / bins) up to ceil((j + 1) * size / bins).
Expr averaging_matrix(Builder& b, const Dim& size, int64_t bins, DType dtype) {
  const Expr length = size_scalar(b, size);
  const Expr begin = iota(b, bins) * length;
  const Expr position = iota(b, size).unsqueeze({1}) * static_cast<double>(bins);
  const Expr inside = (begin < position + static_cast<double>(bins)) & (position < begin + length);
  const Expr members = inside.cast(dtype);
  return members / members.sum({0});
}

Expr adaptive_average_pool(MxnetOp& op) {
  const Expr x = op.in(0, 4);
  Shape bins = op.ints("output_size");
  if (bins.size() < 2) bins.assign(2, bins.empty() ? 1 : bins[0]);
  check(bins.size() == 2 && bins[0] > 0 && bins[1] > 0,
        "output_size is {}, but must be one or two positive sizes", bins);
  if (bins == Shape{1, 1}) return x.mean({2, 3});

  const Expr columns = matmul(x, averaging_matrix(op.b, x.dim(3), bins[1], x.dtype()));
  const Expr rows = averaging_matrix(op.b, x.dim(2), bins[0], x.dtype());
  return matmul(columns.swapaxes(2, 3), rows).swapaxes(2, 3);
}

}  // namespace

void add_resizing(Translations& t) {
  t.add("UpSampling", upsampling);
  t.add("_contrib_BilinearResize2D", bilinear_resize);
  t.add("_contrib_AdaptiveAvgPooling2D", adaptive_average_pool);
}

}  // namespace axil::mxnet
