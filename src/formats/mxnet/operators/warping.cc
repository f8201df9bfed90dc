// Operators that sample pictures at positions that data gives.
#include "formats/mxnet/operators/families.h"
#include "ops/deformable.h"
#include "ops/layers/sample.h"

namespace axil::mxnet {
namespace {

/// [2, H, W]: the x and the y of each pixel.
Expr pixel_positions(Builder& b, const Dims& size, DType dtype) {
  return stack({iota(b, size[1], dtype).expand(size), iota(b, size[0], dtype).unsqueeze({1}).expand(size)},
               0);
}

/// [2, 1, 1]: the x and the y of the centre. A grid runs from -1 to 1 between the outermost pixels.
Expr picture_centre(Builder& b, const Dims& size, DType dtype) {
  return size_vector(b, {size[1] - 1, size[0] - 1}, dtype).reshape({2, 1, 1}) / 2;
}

Expr affine_grid(MxnetOp& op, size_t input) {
  const Expr theta = op.in(input, 2);
  op.require_shape(theta, {theta.dim(0), 6}, "the transformation");
  const Shape target = op.ints("target_shape", 2);
  check(target[0] > 0 && target[1] > 0, "target_shape is {}, but must be two positive sizes", target);
  const Dims size = to_dims(target);
  const DType dtype = theta.dtype();
  const Expr plain = pixel_positions(op.b, size, dtype) / picture_centre(op.b, size, dtype) - 1;
  const Expr homogeneous = plain.flatten(1).pad(0, 0, 1, theta.scalar_like(1));
  return matmul(theta.reshape({theta.dim(0), 2, 3}), homogeneous).reshape(joined({theta.dim(0), 2}, size));
}

Expr generate_grid(MxnetOp& op) {
  if (op.choice("transform_type", {"affine", "warp"}) == "affine") return affine_grid(op, 0);
  const Expr flow = op.in(0, 4);
  const Dims size = sizes_between(flow.shape(), 2, 4);
  op.require_shape(flow, joined({flow.dim(0), 2}, size), "the flow");
  return (flow + pixel_positions(op.b, size, flow.dtype())) / picture_centre(op.b, size, flow.dtype()) - 1;
}

Expr sample_grid(MxnetOp& op, const Expr& grid) {
  const Expr x = op.in(0, 4);
  const Dims size = sizes_between(grid.shape(), 2, 4);
  op.require_shape(grid, joined({x.dim(0), 2}, size), "the grid");
  const Expr pixels = (grid + 1) * picture_centre(op.b, sizes_between(x.shape(), 2, 4), grid.dtype());
  const Expr positions = pixels.reversed(1).reshape({x.dim(0), 2, product(size)}).swapaxes(1, 2);
  return x.apply(ops::Sample{}, {positions}).reshape(joined({x.dim(0), x.dim(1)}, size));
}

Expr spatial_transformer(MxnetOp& op) {
  op.choice("transform_type", {"affine"});
  op.choice("sampler_type", {"bilinear"});
  return sample_grid(op, affine_grid(op, 1));
}

Expr deformable_convolution(MxnetOp& op, bool modulated) {
  op.choice("layout", {"None", "NCHW"});
  const Expr x = op.in(0, 4);
  const ops::Conv conv{window_of(op, true), op.positive("num_group")};
  const size_t weight = modulated ? 3 : 2;
  const int64_t filters = op.positive("num_filter");
  const Expr weights =
      op.weight(weight, joined({filters, floor_div(x.dim(1), conv.groups)}, to_dims(conv.window.kernel)));
  const Expr y = deformable_conv(conv, x, weights,
                                 {.offsets = op.in(1, 4),
                                  .mask = modulated ? op.in(2, 4) : Expr(),
                                  .groups = op.positive("num_deformable_group"),
                                  .has_sharp_edges = !modulated});
  return op.flag("no_bias") ? y : y + op.weight(weight + 1, {filters}).along_axis(1, 4);
}

}  // namespace

void add_warping(Translations& t) {
  t.add("GridGenerator", generate_grid);
  t.add("BilinearSampler", [](MxnetOp& op) { return sample_grid(op, op.in(1, 4)); });
  t.add("SpatialTransformer", spatial_transformer);
  t.add("_contrib_DeformableConvolution", [](MxnetOp& op) { return deformable_convolution(op, false); });
  t.add("_contrib_ModulatedDeformableConvolution",
        [](MxnetOp& op) { return deformable_convolution(op, true); });
}

}  // namespace axil::mxnet
