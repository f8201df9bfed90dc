#include "ops/layers/resize.h"

#include <algorithm>
#include <cmath>

#include "formats/onnx/operators.h"

namespace axil::onnx {
namespace {

using ops::Resize;

/// floor(size * scale). The float 0.7 is a little under 7/10, yet is meant to make 7 of 10, and does in float
/// arithmetic. So the formula has the simplest fraction that rounds to the scale.
Dim scaled_size(const Dim& size, float scale) {
  constexpr float kLimit = 1 << 24;
  check(scale > 1 / kLimit && scale < kLimit, "scale {} is out of range", scale);
  // The convergents of the continued fraction.
  int64_t numerator[] = {0, 1};
  int64_t denominator[] = {1, 0};
  for (double rest = scale;; rest = 1 / (rest - std::floor(rest))) {
    for (int64_t* terms : {numerator, denominator}) {
      const int64_t next = static_cast<int64_t>(rest) * terms[1] + terms[0];
      terms[0] = terms[1];
      terms[1] = next;
    }
    if (static_cast<float>(static_cast<double>(numerator[1]) / static_cast<double>(denominator[1])) ==
        scale) {
      return floor_div(size * numerator[1], denominator[1]);
    }
  }
}

/// Leaves out the axes that stay as they are.
Expr apply_resize(const Expr& x, Resize op) {
  std::erase_if(op.axes, [&](const Resize::Axis& axis) {
    return axis.size == x.dim(axis.axis) && (axis.scale == 0 || axis.scale == 1) && axis.region_begin == 0 &&
           axis.region_end == 1;
  });
  std::sort(op.axes.begin(), op.axes.end(), [](const auto& a, const auto& b) { return a.axis < b.axis; });
  return op.axes.empty() ? x : x.apply(op);
}

void set_scales(const Expr& x, std::vector<Resize::Axis>& axes, const std::vector<float>& scales) {
  check(scales.size() == axes.size(), "it has {} scales for {} axes", scales.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].size = scaled_size(x.dim(axes[i].axis), scales[i]);
    axes[i].scale = scales[i];
  }
}

void set_sizes(OnnxNode& node, std::vector<Resize::Axis>& axes, const Expr& given) {
  enum class Fit : uint8_t { Stretch, Inside, Around };
  const auto fit = node.choice<Fit>(
      "keep_aspect_ratio_policy",
      {{"stretch", Fit::Stretch}, {"not_larger", Fit::Inside}, {"not_smaller", Fit::Around}});
  const Dims sizes = fit == Fit::Stretch ? given.dims() : to_dims(given.integers());
  check(sizes.size() == axes.size(), "it has {} sizes for {} axes", sizes.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) axes[i].size = sizes[i];
  if (fit == Fit::Stretch) return;

  const auto input_size = [&](const Resize::Axis& axis) {
    return static_cast<double>(node.in().fixed_dim(axis.axis));
  };
  double scale = fit == Fit::Inside ? static_cast<double>(Dim::kMaxSymbol) : 0;
  for (const Resize::Axis& axis : axes) {
    const double ratio = static_cast<double>(axis.size.value()) / std::max(input_size(axis), 1.0);
    scale = fit == Fit::Inside ? std::min(scale, ratio) : std::max(scale, ratio);
  }
  for (Resize::Axis& axis : axes) {
    axis.size = std::llround(scale * input_size(axis));
    axis.scale = scale;
  }
}

Resize with_axes(OnnxNode& node) {
  using enum Resize::Filter;
  Resize op;
  const int rank = node.in().rank();
  for (const int64_t axis : node.integers("axes", axes_between(0, rank)))
    op.axes.push_back({normalize_axis(axis, rank)});
  op.filter = node.choice<Resize::Filter>(
      "mode", {{"nearest", Nearest}, {"linear", Linear}, {"bilinear", Linear}, {"cubic", Cubic}});
  return op;
}

/// Upsample, and Resize before opset 11.
Values upsample(OnnxNode& node) {
  const Expr x = node.in();
  Resize op = with_axes(node);
  op.mapping = Resize::Mapping::Asymmetric;
  op.rounding = Resize::Rounding::Floor;
  std::vector<float> scales = node.optional(1) ? node.in(1).load().to_vector<float>() : node.reals("scales");
  if (node.has("height_scale")) {
    scales = {1, 1, static_cast<float>(node.real("height_scale")),
              static_cast<float>(node.real("width_scale"))};
  }
  set_scales(x, op.axes, scales);
  if (op.filter != Resize::Filter::Nearest) return {apply_resize(x, op)};

  // Along an axis that shrinks, positions round up.
  Resize shrink = op;
  shrink.rounding = Resize::Rounding::Ceil;
  std::erase_if(shrink.axes, [](const Resize::Axis& axis) { return axis.scale >= 1; });
  std::erase_if(op.axes, [](const Resize::Axis& axis) { return axis.scale < 1; });
  return {apply_resize(apply_resize(x, shrink), op)};
}

Values resize(OnnxNode& node) {
  if (node.opset() < 11) return upsample(node);
  using enum Resize::Mapping;
  using enum Resize::Rounding;
  Resize op = with_axes(node);
  op.mapping = node.choice<Resize::Mapping>("coordinate_transformation_mode",
                                            {{"half_pixel", HalfPixel},
                                             {"half_pixel_symmetric", HalfPixelSymmetric},
                                             {"pytorch_half_pixel", HalfPixelOrZero},
                                             {"tf_half_pixel_for_nn", HalfPixelUnshifted},
                                             {"align_corners", AlignCorners},
                                             {"asymmetric", Asymmetric},
                                             {"tf_crop_and_resize", Crop}});
  op.rounding = node.choice<Resize::Rounding>(
      "nearest_mode",
      {{"round_prefer_floor", HalfDown}, {"round_prefer_ceil", HalfUp}, {"floor", Floor}, {"ceil", Ceil}});
  op.cubic_a = node.real("cubic_coeff_a", -0.75F);
  op.antialias = node.flag("antialias");
  op.exclude_outside = node.flag("exclude_outside");
  op.outside_value = node.real("extrapolation_value", 0);

  check(!node.given(2) != !node.given(3), "it needs either scales or sizes");
  if (node.given(2)) {
    node.ignore({"keep_aspect_ratio_policy"});
    set_scales(node.in(), op.axes, node.in(2).load().to_vector<float>());
  } else {
    set_sizes(node, op.axes, node.in(3));
  }
  if (node.given(1) && op.mapping == Crop) {
    const std::vector<double> region = node.in(1).load().to_vector<double>();
    check(region.size() == 2 * op.axes.size(), "its roi has {} values for {} axes", region.size(),
          op.axes.size());
    for (size_t i = 0; i < op.axes.size(); ++i) {
      op.axes[i].region_begin = region[i];
      op.axes[i].region_end = region[op.axes.size() + i];
    }
  }
  return {apply_resize(node.in(), op)};
}

}  // namespace

void add_resize_operators(Operators& operators) {
  operators.add({
      {"Resize", resize, Keeps::Rank},
      {"Upsample", upsample, Keeps::Rank},
  });
}

}  // namespace axil::onnx
