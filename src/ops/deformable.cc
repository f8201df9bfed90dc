#include "ops/deformable.h"

#include "ops/layers/sample.h"

namespace axil::expr {
namespace {

Expr sample_with_sharp_edges(const Expr& planes, const Expr& positions) {
  const Expr sizes =
      size_vector(planes.builder(), sizes_between(planes.shape(), 2, planes.rank()), positions.dtype());
  const Expr within = ((positions >= 0) & (positions < sizes)).cast(planes.dtype());
  const Expr inside = within.reduce(ReduceKind::Min, {2}).swapaxes(1, 2);
  return planes.apply(ops::Sample{.border = ops::Sample::Border::Edge}, {positions}) * inside;
}

}  // namespace

Expr tap_positions(Builder& b, const ops::Window& window, int axis, const Dim& places) {
  const int rank = window.rank();
  return iota(b, window.kernel[axis]).along_axis(axis, 2 * rank) * Dim(window.dilations[axis]) +
         iota(b, places).along_axis(rank + axis, 2 * rank) * Dim(window.strides[axis]);
}

Expr deformable_conv(const ops::Conv& conv, const Expr& x, const Expr& weights,
                     const Deformation& deformation) {
  Builder& b = x.builder();
  const auto& [window, groups] = conv;
  const int rank = window.rank();
  const Dim batch = x.dim(0);
  const Dim planes_count = batch * deformation.groups;
  const Dim taps = element_count(window.kernel);
  b.require(Condition::equal(x.dim(1), weights.dim(1) * groups), "{} channels", weights.dim(1) * groups);

  Dims places;
  for (int axis = 0; axis < rank; ++axis) {
    const Dim padded = x.dim(axis + 2) + window.pads_before[axis] + window.pads_after[axis];
    places.push_back(floor_div(padded - window.span(axis), window.strides[axis]) + 1);
  }
  const Dim points = taps * product(places);
  Exprs regular;
  for (int axis = 0; axis < rank; ++axis) {
    const Expr at = tap_positions(b, window, axis, places[axis]) - Dim(window.pads_before[axis]);
    regular.push_back(at.expand(joined(to_dims(window.kernel), places)).flat().cast(x.dtype()));
  }
  const Expr offsets =
      deformation.offsets.reshape({planes_count, taps, rank, product(places)}).swapaxes(2, 3);
  const Expr positions = offsets.reshape({planes_count, points, rank}) + stack(regular, 1);
  const Expr planes = x.reshape(
      joined({planes_count, floor_div(x.dim(1), deformation.groups)}, sizes_between(x.shape(), 2, x.rank())));
  Expr samples = deformation.has_sharp_edges ? sample_with_sharp_edges(planes, positions)
                                             : planes.apply(ops::Sample{}, {positions});
  if (deformation.mask) samples = samples * deformation.mask.reshape({planes_count, 1, points});

  const Dim depth = weights.dim(1) * taps;
  const Expr sums = matmul(weights.reshape({groups, floor_div(weights.dim(0), groups), depth}),
                           samples.reshape({batch, groups, depth, product(places)}));
  return sums.reshape(joined({batch, weights.dim(0)}, places));
}

}  // namespace axil::expr
