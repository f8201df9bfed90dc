// The transforms of Gluon's vision package. A picture is [H, W, C] or [N, H, W, C] until to_tensor.
#include <numbers>

#include "formats/mxnet/operators/families.h"
#include "formats/mxnet/operators/random/distributions.h"
#include "ops/layers/resize.h"

namespace axil::mxnet {
namespace {

constexpr int kRowAxis = -3;
constexpr int kColumnAxis = -2;

/// OpenCV's numbers.
enum Interpolation : uint8_t { Nearest, Bilinear, Bicubic, Area, Lanczos };

Expr pictures(MxnetOp& op) {
  check(op.rank() == 3 || op.rank() == 4, "data is {}, but must have 3 or 4 axes", op.shape());
  return op.in();
}

Expr pixel_values(MxnetOp& op) {
  return is_float(op.in().dtype()) ? pictures(op) : pictures(op).cast(DType::Float32);
}

/// In the input's type. Bytes saturate, and lose their fractions.
Expr as_pixels(MxnetOp& op, const Expr& y) {
  return (op.in().dtype() == DType::UInt8 ? clamp(y, 0, 255) : y).cast(op.in().dtype());
}

Expr to_tensor(MxnetOp& op) { return (pictures(op).cast(DType::Float32) / 255).move_axis(-1, -3); }

/// One number for all channels, or one for each.
Expr for_channels(MxnetOp& op, std::string_view name) {
  const Expr values = numbers(op.b, op.reals(name), op.in().dtype());
  if (values.dim(0) != 1)
    op.b.require(Condition::equal(op.in().dim(-3), values.dim(0)), "{} channels", values.dim(0));
  return values.along_axis(0, 3);
}

Expr normalize_channels(MxnetOp& op) {
  const Expr centred = pictures(op) - for_channels(op, "mean");
  return centred / for_channels(op, "std");
}

Expr crop_picture(MxnetOp& op) {
  const Expr rows = pictures(op).slice(kRowAxis, op.integer("y"), op.positive("height"));
  return rows.slice(kColumnAxis, op.integer("x"), op.positive("width"));
}

/// The height and the width. MXNet lists the width first.
Dims target_size(MxnetOp& op) {
  const Shape size = op.ints("size");
  check((size.size() == 1 || size.size() == 2) && size.front() > 0 && size.back() > 0,
        "size is {}, but must be one or two positive sizes", size);
  if (size.size() == 2 || !op.flag("keep_ratio")) return {size.back(), size.front()};
  const Dim height = op.in().dim(kRowAxis);
  const Dim width = op.in().dim(kColumnAxis);
  const Dim shorter = max(min(height, width), 1);
  return {floor_div(height * size[0], shorter), floor_div(width * size[0], shorter)};
}

/// [from, to]: how much of each result's extent each pixel covers. Unless the picture shrinks along both
/// axes, OpenCV lets the second pixel stand for all that follow it.
Expr area_weights(Builder& b, const Dim& from, const Dim& to, const Expr& shrinks) {
  const Expr begin = iota(b, to) * from;
  const Expr edges = iota(b, from + 1).unsqueeze({1}) * to;
  const Expr covered = clamp(edges - begin, 0, from);
  const Expr is_past_second = edges - begin > to;
  const Expr cumulative = where(is_past_second & ~shrinks, from, covered).cast(DType::Float32) / from;
  return cumulative.slice(0, 1, from) - cumulative.slice(0, 0, from);
}

/// [from, to]: eight taps of a windowed sinc. Those outside read the edge.
Expr lanczos_weights(Builder& b, const Dim& from, const Dim& to) {
  constexpr int64_t kRadius = 4;
  const Expr centres = (iota(b, to, DType::Float64) + 0.5) * from / to - 0.5;
  const Expr taps = centres.apply(UnaryKind::Floor) + iota(b, 2 * kRadius, DType::Float64).unsqueeze({1}) +
                    Dim(1 - kRadius);
  const Expr angle = maximum((taps - centres).apply(UnaryKind::Abs), 1e-9) * std::numbers::pi;
  const Expr kernel =
      angle.apply(UnaryKind::Sin) * (angle / Dim(kRadius)).apply(UnaryKind::Sin) / (angle * angle);
  const Expr reads = one_hot(clamp(taps, 0, from - 1).cast(DType::Int64), from, 0).cast(DType::Float32);
  return (reads * (kernel / kernel.sum({0})).cast(DType::Float32)).sum({1}).squeeze({1});
}

Expr resample_by_matrices(Expr x, const Dims& size, bool by_area) {
  Builder& b = x.builder();
  const Expr shrinks = size_scalar(b, min(x.dim(kRowAxis) - size[0], x.dim(kColumnAxis) - size[1])) >= 0;
  for (const int axis : {kRowAxis, kColumnAxis}) {
    const Dim& to = size[axis - kRowAxis];
    const Expr weights =
        by_area ? area_weights(b, x.dim(axis), to, shrinks) : lanczos_weights(b, x.dim(axis), to);
    x = matmul(x.swapaxes(axis, -1), weights.cast(x.dtype())).swapaxes(axis, -1);
  }
  return x;
}

Expr resample_by_filter(const Expr& x, const Dims& size, int64_t interpolation) {
  using ops::Resize;
  Resize resize{.axes = {{2, size[0]}, {3, size[1]}}};
  if (interpolation == Nearest) {
    resize.mapping = Resize::Mapping::Asymmetric;
    resize.rounding = Resize::Rounding::Floor;
  } else {
    resize.filter = interpolation == Bilinear ? Resize::Filter::Linear : Resize::Filter::Cubic;
  }
  // ONNX Runtime has cubic filters only for [N, C, H, W].
  const Expr y = (x.rank() == 4 ? x : x.unsqueeze({0})).move_axis(3, 1).apply(resize).move_axis(1, 3);
  return x.rank() == 4 ? y : y.squeeze({0});
}

constexpr double kFixedOne = 2048;

/// Along one axis: the two pixels that each result lies between, and the second one's weight in fixed point.
struct Neighbours {
  Expr first;
  Expr second;
  Expr weight;
};

Neighbours neighbours_along(const Expr& x, int axis, const Dim& size) {
  const Dim from = x.dim(axis);
  const Expr centres =
      ((iota(x.builder(), size, DType::Float64) + 0.5) * from / size - 0.5).cast(DType::Float32);
  const Expr before = centres.apply(UnaryKind::Floor);
  const auto index = [&](const Expr& position) { return clamp(position, 0, from - 1).cast(DType::Int64); };
  const Expr weight = ((centres - before) * kFixedOne).apply(UnaryKind::Round).cast(DType::Int32);
  return {index(before), index(before + 1), weight.along_axis(0, -axis)};
}

/// Gluon's default. It drops the same bits as OpenCV does, since a model may notice a difference of 1 in 255.
Expr resize_bytes_bilinearly(const Expr& x, const Dims& size) {
  const Neighbours rows = neighbours_along(x, kRowAxis, size[0]);
  const Neighbours columns = neighbours_along(x, kColumnAxis, size[1]);
  const auto share_of = [&](const Expr& row, const Expr& weight) {
    const Expr line = x.gather(row, x.rank() + kRowAxis);
    const Expr left = line.gather(columns.first, x.rank() + kColumnAxis).cast(DType::Int32);
    const Expr right = line.gather(columns.second, x.rank() + kColumnAxis).cast(DType::Int32);
    const Expr blended = left * kFixedOne + (right - left) * columns.weight;
    return blended / 0x1p4 * weight / 0x1p16;
  };
  const Expr quarters = share_of(rows.first, kFixedOne - rows.weight) + share_of(rows.second, rows.weight);
  return ((quarters + 2) / 4).cast(DType::UInt8);
}

Expr resize_picture(MxnetOp& op) {
  const int64_t interpolation = op.integer("interp");
  if (interpolation < Nearest || interpolation > Lanczos) op.refuse("interp");
  if (interpolation == Bilinear && op.in().dtype() == DType::UInt8)
    return resize_bytes_bilinearly(pictures(op), target_size(op));
  const Expr x = pixel_values(op);
  const Expr y = interpolation < Area ? resample_by_filter(x, target_size(op), interpolation)
                                      : resample_by_matrices(x, target_size(op), interpolation == Area);
  return is_float(op.in().dtype()) ? y : as_pixels(op, (y + 0.5).apply(UnaryKind::Floor));
}

Expr flip_at_random(MxnetOp& op, int axis) {
  return where(draw_uniform(op.b, {}) < 0.5, pictures(op).reversed(axis), op.in());
}

/// Moves each pixel away from `base`, by a random factor.
Expr stretch_from(MxnetOp& op, const Expr& base) {
  const double least = op.real("min_factor");
  const Expr factor = (draw_uniform(op.b, {}) * (op.real("max_factor") - least) + least).cast(base.dtype());
  const Expr stretched = pixel_values(op) * factor;
  return as_pixels(op, stretched + base * (1 - factor));
}

Expr luminance(MxnetOp& op) {
  const Expr x = pixel_values(op);
  return x.dim(-1) == 1 ? x : (x * numbers(op.b, {0.299, 0.587, 0.114}, x.dtype())).sum({-1});
}

/// Shifts the colours along the principal components of ImageNet's, as AlexNet's training did.
Expr shift_lighting(MxnetOp& op, const Expr& amounts) {
  const Expr x = pixel_values(op);
  const Expr deviations = numbers(op.b, {55.46, 4.794, 1.148}, x.dtype());
  const Expr components = numbers(
      op.b, {-0.5675, 0.7192, 0.4009, -0.5808, -0.0045, -0.8140, -0.5836, -0.6948, 0.4203}, x.dtype());
  if (x.dim(-1) == 1) return op.in();
  return as_pixels(op, x + matmul(components.reshape({3, 3}), deviations * amounts.cast(x.dtype())));
}

}  // namespace

void add_images(Translations& t) {
  t.add("_image_to_tensor", to_tensor);
  t.add("_image_normalize", normalize_channels);
  t.add("_image_crop", crop_picture);
  t.add("_image_resize", resize_picture);
  t.add("_image_flip_left_right", [](MxnetOp& op) { return pictures(op).reversed(kColumnAxis); });
  t.add("_image_flip_top_bottom", [](MxnetOp& op) { return pictures(op).reversed(kRowAxis); });
  t.add("_image_random_flip_left_right", [](MxnetOp& op) { return flip_at_random(op, kColumnAxis); });
  t.add("_image_random_flip_top_bottom", [](MxnetOp& op) { return flip_at_random(op, kRowAxis); });
  t.add("_image_random_brightness",
        [](MxnetOp& op) { return stretch_from(op, pixel_values(op).scalar_like(0)); });
  t.add("_image_random_contrast",
        [](MxnetOp& op) { return stretch_from(op, luminance(op).mean({kRowAxis, kColumnAxis})); });
  t.add("_image_adjust_lighting",
        [](MxnetOp& op) { return shift_lighting(op, numbers(op.b, op.reals("alpha", 3), DType::Float64)); });
  t.add("_image_random_lighting",
        [](MxnetOp& op) { return shift_lighting(op, draw_normal(op.b, {3}) * op.real("alpha_std")); });
}

}  // namespace axil::mxnet
