// Sampling at positions and in boxes that data gives.
#include "formats/onnx/export/site.h"
#include "ops/layers/boxes.h"
#include "ops/layers/sample.h"

namespace axil::onnx {
namespace {

using ops::BoxPool;
using ops::Sample;

Values suppress_overlaps(Site& site, const ops::SuppressOverlaps& /*op*/) {
  const auto one = [](const Expr& x, DType dtype) { return x ? x.cast(dtype).reshape({1}) : x; };
  // Runtimes refuse a threshold above 1, which no overlap reaches.
  return site.emit(
      "NonMaxSuppression",
      {site.in(0).cast(DType::Float32), site.in(1).cast(DType::Float32), one(site.in(2), DType::Int64),
       minimum(one(site.in(3), DType::Float32), 1), one(site.in(4), DType::Float32)});
}

Values pool_boxes(Site& site, const BoxPool& op) {
  // Narrow floats would round the corners.
  if (bits_of(site.dtype()) < 32) return site.computed_in(DType::Float32);
  const Expr boxes = site.in(1).cast(site.dtype());
  if (op.kind == BoxPool::Kind::Max) {
    const Expr rois = concat({site.in(2).cast(site.dtype()).unsqueeze({1}), boxes}, 1);
    return site.emit("MaxRoiPool", {site.in(), rois}, {{"pooled_shape", Integers{op.height, op.width}}});
  }
  AttributeList attributes{{"mode", op.kind == BoxPool::Kind::Average ? "avg" : "max"},
                           {"output_height", op.height},
                           {"output_width", op.width},
                           {"sampling_ratio", std::max<int64_t>(op.samples, 0)}};
  // ONNX leaves narrow boxes as they are only in the mode that also moves them by half an element.
  if (!op.at_least_one) site.need(16, "RoiAlign with half_pixel");
  if (site.opset() >= 16) {
    attributes.emplace_back("coordinate_transformation_mode",
                            op.at_least_one ? "output_half_pixel" : "half_pixel");
  }
  return site.emit("RoiAlign",
                   {site.in(), op.at_least_one ? boxes : boxes + 0.5, site.in(2).cast(DType::Int64)},
                   attributes);
}

Values sample(Site& site, const Sample& op) {
  using enum ops::Resize::Filter;
  using enum Sample::Border;
  const Expr x = site.in();
  if (bits_of(x.dtype()) < 32) return site.computed_in(DType::Float32);
  const int axes = x.rank() - 2;
  if (axes == 1) return {x.unsqueeze({3}).apply(op, {site.in(1).pad(2, 0, 1)})};
  site.need(axes == 2 ? 16 : 20, "GridSample of this rank");

  // A position that is rounded first cannot be tipped over a half on its way to the grid and back.
  const Expr given = site.in(1).cast(x.dtype());
  const Expr positions = op.filter == Nearest ? given.apply(UnaryKind::Round) : given;
  const Expr sizes = site.sizes(sizes_between(x.shape(), 2, x.rank())).cast(x.dtype());
  const bool aligns_corners = op.border == Reflect;
  const Expr unit = aligns_corners ? positions * 2 / maximum(sizes - 1, 1) : (positions * 2 + 1) / sizes;
  const Dims points = joined({positions.dim(1)}, Dims(axes - 1, 1));
  const Expr grid = (unit - 1).reversed(-1).reshape(joined(joined({x.dim(0)}, points), {axes}));

  const std::string prefix = site.opset() < 20 ? "bi" : "";
  const Expr y = site.emit(
      Type{x.dtype(), joined({x.dim(0), x.dim(1)}, points)}, "GridSample", {x, grid},
      {{"mode", op.filter == Nearest ? "nearest" : prefix + (op.filter == Linear ? "linear" : "cubic")},
       {"padding_mode", op.border == Zero   ? "zeros"
                        : op.border == Edge ? "border"
                                            : "reflection"},
       {"align_corners", aligns_corners ? 1 : 0}});
  return {y.reshape(site.shape())};
}

constexpr Rule kVisionRules[] = {rule<suppress_overlaps>(), rule<pool_boxes>(), rule<sample>()};

}  // namespace

std::span<const Rule> vision_rules() { return kVisionRules; }

}  // namespace axil::onnx
