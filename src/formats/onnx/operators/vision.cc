// Sampling pictures at positions and in boxes that data gives.
#include "formats/onnx/operators.h"
#include "formats/onnx/operators/windows.h"
#include "ops/deformable.h"
#include "ops/layers/boxes.h"
#include "ops/layers/sample.h"

namespace axil::onnx {
namespace {

using ops::BoxPool;
using ops::Sample;

Values grid_sample(OnnxNode& node) {
  using enum ops::Resize::Filter;
  using enum Sample::Border;
  const bool aligns_corners = node.flag("align_corners");
  const Sample op{
      node.choice<ops::Resize::Filter>("mode", {{"linear", Linear},
                                                {"bilinear", Linear},
                                                {"nearest", Nearest},
                                                {"cubic", Cubic},
                                                {"bicubic", Cubic}}),
      node.choice<Sample::Border>(
          "padding_mode",
          {{"zeros", Zero}, {"border", Edge}, {"reflection", aligns_corners ? Reflect : Symmetric}})};
  const Expr x = node.in();
  const int rank = x.rank();
  // The grid runs from -1 to 1, and lists the last axis first.
  const Expr grid = node.in(1).of_rank(rank, "the grid").widened().reversed(-1) + 1;
  const Expr sizes = node.sizes(sizes_between(x.shape(), 2, rank)).cast(grid.dtype());
  const Expr positions = aligns_corners ? grid / 2 * (sizes - 1) : (grid * sizes - 1) / 2;
  const Dims points = sizes_between(grid.shape(), 1, rank - 1);
  const Expr y = (is_float(x.dtype()) ? x : x.cast(DType::Float64))
                     .apply(op, {positions.reshape({x.dim(0), product(points), rank - 2})});
  return {y.reshape(joined({x.dim(0), x.dim(1)}, points)).cast(x.dtype())};
}

Values affine_grid(OnnxNode& node) {
  const Expr theta = node.in().of_rank(3, "theta").widened();
  const Dims shape = node.in(1).dims();
  const Dims points = sizes_between(shape, 2, static_cast<int>(shape.size()));
  const int rank = static_cast<int>(points.size());
  const bool aligns_corners = node.flag("align_corners");
  Exprs coordinates;
  for (int axis = rank; axis-- > 0;) {
    const Expr centred = node.iota(points[axis], theta.dtype()) * 2 + (1 - points[axis]);
    const Expr line = centred / (aligns_corners ? max(points[axis] - 1, 1) : points[axis]);
    coordinates.push_back(line.along_axis(axis, rank).expand(points).flat());
  }
  coordinates.push_back(node.scalar(1, theta.dtype()).expand({product(points)}));
  const Expr grid = matmul(stack(coordinates, 1), theta.swapaxes(1, 2));
  return {grid.reshape(joined(joined({theta.dim(0)}, points), {rank})).cast(node.in().dtype())};
}

Values deform_conv(OnnxNode& node) {
  const Expr x = node.in().widened();
  const Expr weights = node.in(1).of_rank(x.rank(), "W").widened();
  const Deformation deformation{.offsets = node.in(2).widened(),
                                .mask = node.optional(4) ? node.in(4).widened() : Expr(),
                                .groups = node.count("offset_group", 1)};
  const Expr y = deformable_conv(read_conv(node, weights), x, weights, deformation);
  return {(node.optional(3) ? y + node.in(3).widened().along_axis(1, y.rank()) : y).cast(node.in().dtype())};
}

Values roi_align(OnnxNode& node) {
  const bool is_centred =
      node.opset() >= 16 && node.choice<bool>("coordinate_transformation_mode",
                                              {{"half_pixel", true}, {"output_half_pixel", false}});
  const BoxPool op{node.choice<BoxPool::Kind>(
                       "mode", {{"avg", BoxPool::Kind::Average}, {"max", BoxPool::Kind::LargestTap}}),
                   node.count("output_height", 1), node.count("output_width", 1),
                   node.integer("sampling_ratio", 0), !is_centred};
  const Expr boxes = node.in(1).widened() * node.real("spatial_scale", 1);
  return {node.in().apply(op, {is_centred ? boxes - 0.5 : boxes, node.in(2)})};
}

Values max_roi_pool(OnnxNode& node) {
  const Integers cells = node.integers("pooled_shape");
  check(cells.size() == 2, "pooled_shape is {}, but must be a height and a width", cells);
  const Expr rois = node.in(1).of_rank(2, "the rois").widened();
  const Expr boxes = rois.slice(1, 1, rois.dim(1) - 1) * node.real("spatial_scale", 1);
  return {node.in().apply(BoxPool{BoxPool::Kind::Max, cells[0], cells[1]},
                          {boxes, rois.pick(1, 0).cast(DType::Int64)})};
}

Values non_max_suppression(OnnxNode& node) {
  Expr boxes = node.in();
  if (node.flag("center_point_box")) {
    const Expr centres = boxes.slice(-1, 0, 2);
    const Expr reach = boxes.slice(-1, 2, 2) / 2;
    boxes = concat({centres - reach, centres + reach}, -1);
  }
  const auto or_zero = [&](size_t index, DType dtype) {
    return node.given(index) ? node.in(index) : node.scalar(0, dtype);
  };
  return {boxes.apply(ops::SuppressOverlaps{},
                      {node.in(1), or_zero(2, DType::Int64), or_zero(3, DType::Float32), node.given(4)})};
}

}  // namespace

void add_vision_operators(Operators& operators) {
  operators.add({
      {"AffineGrid", affine_grid, Keeps::DType},
      {"DeformConv", deform_conv, Keeps::Rank},
      {"GridSample", grid_sample, Keeps::Rank},
      {"MaxRoiPool", max_roi_pool, Keeps::Rank},
      {"NonMaxSuppression", non_max_suppression},
      {"RoiAlign", roi_align, Keeps::Rank},
  });
}

}  // namespace axil::onnx
