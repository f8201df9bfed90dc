#include "ops/layers/resize.h"

#include <algorithm>
#include <cmath>

#include "formats/onnx/export/site.h"

namespace axil::onnx {
namespace {

using ops::Resize;

AttributeList resize_attributes(Site& site, const Resize& op) {
  constexpr const char* kFilters[] = {"nearest", "linear", "cubic"};
  constexpr const char* kMappings[] = {"half_pixel",           "half_pixel_symmetric", "pytorch_half_pixel",
                                       "tf_half_pixel_for_nn", "align_corners",        "asymmetric",
                                       "tf_crop_and_resize"};
  constexpr const char* kRoundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};
  AttributeList attributes{{"mode", kFilters[static_cast<int>(op.filter)]},
                           {"coordinate_transformation_mode", kMappings[static_cast<int>(op.mapping)]}};
  if (op.mapping == Resize::Mapping::HalfPixelSymmetric) site.need(19, "Resize with half_pixel_symmetric");
  if (op.mapping == Resize::Mapping::Crop) attributes.emplace_back("extrapolation_value", op.outside_value);
  if (op.filter == Resize::Filter::Nearest) {
    attributes.emplace_back("nearest_mode", kRoundings[static_cast<int>(op.rounding)]);
    return attributes;
  }
  if (op.filter == Resize::Filter::Cubic) attributes.emplace_back("cubic_coeff_a", op.cubic_a);
  if (op.exclude_outside && (op.antialias || op.filter == Resize::Filter::Cubic))
    attributes.emplace_back("exclude_outside", 1);
  if (op.antialias) {
    site.need(18, "Resize with antialias");
    attributes.emplace_back("antialias", 1);
  }
  return attributes;
}

/// The scale from which ONNX works out both this size and these positions, or zero if there is none.
float scale_for(const Resize::Axis& axis, const Dim& input) {
  if (axis.scale == 0) {
    const Dim factor = input == 0 || input.is_constant() ? Dim(0) : floor_div(axis.size, input);
    return factor.is_constant() && factor * input == axis.size ? static_cast<float>(factor.value()) : 0;
  }
  const auto scale = static_cast<float>(axis.scale);
  if (!input.is_constant()) return scale;
  // Runtimes multiply in float, and shape inference in double.
  const auto length = static_cast<float>(input.value());
  const auto is_size = [&](double product) { return axis.size == static_cast<int64_t>(product); };
  return is_size(length * scale) && is_size(static_cast<double>(length) * scale) ? scale : 0;
}

bool is_ratio_of_sizes(const Resize::Axis& axis, const Dim& input) {
  if (axis.scale == 0 || !input.is_constant() || !axis.size.is_constant()) return axis.scale == 0;
  return static_cast<float>(axis.size.value()) / static_cast<float>(input.value()) ==
         static_cast<float>(axis.scale);
}

/// One axis of fixed size, as a table of positions and weights.
Expr from_taps(Site& site, const Resize& op, const Resize::Axis& axis) {
  const Expr x = site.in();
  const int64_t count = axis.size.value();
  const Resize::Taps taps = op.taps(axis, x.dim(axis.axis).value(), count);
  const auto constant = [&](const Tensor& tensor) { return site.wrap(site.builder().constant(tensor)); };
  const DType working = x.dtype() == DType::Float64 ? DType::Float64 : DType::Float32;
  Expr y;
  if (op.filter == Resize::Filter::Nearest) {
    y = x.gather(constant(Tensor::of({count}, taps.indices)), axis.axis);
  } else {
    check(is_float(x.dtype()),
          "ONNX cannot interpolate {} with a scale that differs from the ratio of the sizes", x.dtype());
    const Dims along = joined({count, taps.width}, Dims(x.rank() - axis.axis - 1, 1));
    const Expr weights = constant(Tensor::of({count, taps.width}, taps.weights, working)).reshape(along);
    const Expr taken =
        x.cast(working).gather(constant(Tensor::of({count, taps.width}, taps.indices)), axis.axis);
    y = (taken * weights).sum({axis.axis + 1}).squeeze({axis.axis + 1}).cast(x.dtype());
  }
  if (op.mapping != Resize::Mapping::Crop) return y;
  const std::vector<uint8_t> outside(taps.outside.begin(), taps.outside.end());
  return where(constant(Tensor::of({count}, outside, DType::Bool)).along_axis(axis.axis, y.rank()),
               op.outside_value, y);
}

Values resize(Site& site, const Resize& op) {
  const Expr x = site.in();
  const int rank = x.rank();
  std::vector<float> scales(rank, 1);
  std::vector<float> region(rank, 0);
  region.resize(2 * static_cast<size_t>(rank), 1);
  bool by_sizes = true;
  bool is_fixed = true;
  bool is_spatial = true;
  for (const Resize::Axis& axis : op.axes) {
    scales[axis.axis] = scale_for(axis, x.dim(axis.axis));
    region[axis.axis] = static_cast<float>(axis.region_begin);
    region[rank + axis.axis] = static_cast<float>(axis.region_end);
    by_sizes &= is_ratio_of_sizes(axis, x.dim(axis.axis));
    is_fixed &= axis.size.is_constant() && x.dim(axis.axis).is_constant();
    is_spatial &= axis.axis >= (rank > 3 ? 2 : 0);
  }
  const bool by_scales = std::ranges::count(scales, 0.0F) == 0;
  // Opset 13 dropped one mapping, and runtimes interpolate only the last axes.
  const bool is_portable = op.mapping != Resize::Mapping::HalfPixelUnshifted &&
                           (is_spatial || op.filter == Resize::Filter::Nearest);
  if ((by_scales || by_sizes) && (is_portable || !is_fixed)) {
    const auto floats = [&](const std::vector<float>& values) {
      return site.builder().constant(Tensor::of({std::ssize(values)}, values));
    };
    return site.emit("Resize",
                     {x, op.mapping == Resize::Mapping::Crop ? floats(region) : Value{},
                      by_scales ? floats(scales) : Value{}, by_scales ? Expr() : site.sizes(site.shape())},
                     resize_attributes(site, op));
  }
  if (op.axes.size() == 1) {
    check(is_fixed, "ONNX cannot resize from {} to {} with scale {}", x.shape(), site.shape(),
          op.axes[0].scale);
    return {from_taps(site, op, op.axes[0])};
  }
  Expr y = x;
  for (const Resize::Axis& axis : op.axes) {
    Resize single = op;
    single.axes = {axis};
    y = y.apply(single);
  }
  return {y};
}

constexpr Rule kResizeRules[] = {rule<resize>()};

}  // namespace

std::span<const Rule> resize_rules() { return kResizeRules; }

}  // namespace axil::onnx
