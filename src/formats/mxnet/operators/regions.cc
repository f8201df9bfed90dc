// The operators of R-CNN: proposing regions, and pooling them.
#include <cmath>

#include "formats/mxnet/operators/boxes.h"
#include "ops/layers/boxes.h"

namespace axil::mxnet {
namespace {

// Proposal counts whole pixels, so a box's last corner lies inside it.

/// Corners [1, H * W * A], cell by cell.
Boxes proposal_anchors(MxnetOp& op, const Dim& height, const Dim& width, DType dtype) {
  const auto stride = static_cast<double>(op.positive("feature_stride"));
  constexpr size_t kMostKinds = 1024;
  check(op.reals("ratios").size() * op.reals("scales").size() <= kMostKinds,
        "it has more kinds of anchor than the limit of {}", kMostKinds);
  std::vector<double> widths, heights;
  for (const double ratio : op.reals("ratios")) {
    const double side = std::floor(std::sqrt(std::floor(static_cast<float>(stride * stride / ratio))) + 0.5);
    for (const double scale : op.reals("scales")) {
      widths.push_back(side * scale - 1);
      heights.push_back(std::floor(side * ratio + 0.5) * scale - 1);
    }
  }
  const auto centres = [&](const Dim& cells, int axis) {
    return (iota(op.b, cells, dtype) * stride + (stride - 1) / 2).along_axis(axis, 3);
  };
  const Boxes boxes{centres(width, 1), centres(height, 0), numbers(op.b, widths, dtype),
                    numbers(op.b, heights, dtype)};
  return fields(join_fields(to_corners(boxes)).reshape({1, height * width * std::ssize(widths), 4}), 0, 4);
}

Boxes shift_last_corner(Boxes corners, double amount) {
  for (const int i : {2, 3}) corners[i] = corners[i] + amount;
  return corners;
}

/// Whether each anchor's cell lies in the picture, as opposed to the padding of its batch: [N, H * W * A].
Expr in_picture(MxnetOp& op, const Exprs& info, const Dim& anchors) {
  const Dims shape = op.shape();
  const auto inside = [&](int axis) {
    const Expr cells = (info[axis] / static_cast<double>(op.integer("feature_stride"))).cast(DType::Int64);
    return iota(op.b, shape[axis + 2]).along_axis(axis + 1, 4) < cells.unsqueeze({2, 3});
  };
  return (inside(0) & inside(1)).expand({shape[0], shape[2], shape[3], anchors}).flatten(1);
}

/// [N, H * W * A, 5]: corners and a score, which is -1 for a box that is too small or outside the picture.
Expr candidates(MxnetOp& op) {
  const Dims shape = op.in(0, 4).shape();
  const Dim kinds = std::ssize(op.reals("ratios")) * std::ssize(op.reals("scales"));
  op.require_shape(op.in(0), {shape[0], kinds * 2, shape[2], shape[3]}, "cls_prob");
  op.require_shape(op.in(1), {shape[0], kinds * 4, shape[2], shape[3]}, "bbox_pred");
  op.require_shape(op.in(2), {shape[0], 3}, "im_info");
  const Exprs info = op.in(2).split(1, {1, 1, 1});  // Height, width and scale.
  const Expr scores = op.in(0).slice(1, kinds, kinds).transpose({0, 2, 3, 1}).flatten(1);
  const Boxes offsets = fields(op.in(1).transpose({0, 2, 3, 1}).reshape({shape[0], scores.dim(1), 4}), 0, 4);

  Boxes boxes = proposal_anchors(op, shape[2], shape[3], scores.dtype());
  if (op.flag("iou_loss")) {
    for (int i = 0; i < 4; ++i) boxes[i] = boxes[i] + offsets[i];
  } else {
    const Boxes anchors = to_centres(shift_last_corner(boxes, 1));
    boxes = shift_last_corner(apply_offsets(anchors, offsets, {1, 1, 1, 1}), -1);
  }
  for (int i = 0; i < 4; ++i) boxes[i] = maximum(minimum(boxes[i], info[1 - i % 2] - 1.0), 0.0);

  const Expr least = info[2] * static_cast<double>(op.integer("rpn_min_size"));
  const Boxes sizes = to_centres(shift_last_corner(boxes, 1));
  const Expr small = minimum(sizes[2], sizes[3]) < least;
  const Expr growth = where(small, least * 0.5, 0);
  for (int i = 0; i < 4; ++i) boxes[i] = i < 2 ? boxes[i] - growth : boxes[i] + growth;
  const Expr usable = ~small & in_picture(op, info, kinds);
  boxes.push_back(where(usable, scores, -1));
  return join_fields(boxes);
}

Exprs proposal(MxnetOp& op) {
  const Expr all = candidates(op);
  const Dim pictures = all.dim(0);
  const int64_t limit = op.integer("rpn_pre_nms_top_n");
  const int64_t wanted = op.positive("rpn_post_nms_top_n");
  const Dim considered = limit > 0 ? min(all.dim(1), limit) : all.dim(1);
  const Expr rows = take_rows(all, top_k(all.pick(-1, 4), 1, considered)[1]);
  const Expr kept = survivors({.corners = shift_last_corner(fields(rows, 0, 4), 1),
                               .valid = full(op.b, {pictures, considered}, 1, DType::Bool),
                               .threshold = op.real("threshold"),
                               .enough = wanted});

  // If there are too few survivors, they repeat.
  const Exprs order = chosen_first(kept, min(considered, wanted));
  const Expr found = order[0].cast(DType::Int64).sum({1});
  const Expr chosen = take_rows(rows, take_along(order[1], iota(op.b, wanted) % found, 1));
  Exprs columns = fields(chosen, 0, 4);
  columns.insert(columns.begin(), iota(op.b, pictures, all.dtype()).unsqueeze({1}));
  Exprs results{join_fields(columns).flatten(2)};
  if (op.flag("output_score")) results.push_back(chosen.slice(2, 4, 1).flatten(2));
  return results;
}

/// Each region is a picture's number and four corners. A negative number marks one that is unused, and gives
/// zeros. If `centred`, pixel i lies at i + 0.5.
Expr pool_regions(MxnetOp& op, ops::BoxPool::Kind kind, int64_t samples = 0, bool centred = false) {
  const Shape bins = op.ints("pooled_size", 2);
  op.require_shape(op.in(1), {op.in(1, 2).dim(0), 5}, "rois");
  const Expr pictures = op.in(1).pick(-1, 0).cast(DType::Int64);
  const Expr boxes = op.in(1).slice(1, 1, 4) * op.real("spatial_scale");
  const Expr y = op.in().apply(ops::BoxPool{kind, bins[0], bins[1], samples, !centred},
                               {centred ? boxes - 0.5 : boxes, maximum(pictures, 0.0)});
  return where((pictures > -1).along_axis(0, 4), y, 0);
}

Expr roi_align(MxnetOp& op) {
  const int64_t samples = std::max<int64_t>(op.integer("sample_ratio"), 0);
  const Expr y = pool_regions(op, ops::BoxPool::Kind::Average, samples, op.flag("aligned"));
  if (!op.flag("position_sensitive")) return y;

  // Each bin has channels of its own, which form the diagonal of a square of bins.
  const Dims shape = y.shape();
  const Dim bins = shape[2] * shape[3];
  op.b.require(Condition::equal(mod(shape[1], bins), 0), "channels for each of {} bins", bins);
  const Dim channels = floor_div(shape[1], bins);
  const Expr squares = y.reshape({shape[0], channels, bins * bins});
  return squares.slice(2, 0, bins, bins.value() + 1).reshape({shape[0], channels, shape[2], shape[3]});
}

}  // namespace

void add_regions(Translations& t) {
  t.add("_contrib_Proposal _contrib_MultiProposal", proposal);
  t.add("ROIPooling", [](MxnetOp& op) { return pool_regions(op, ops::BoxPool::Kind::Max); });
  t.add("_contrib_ROIAlign", roi_align);
}

}  // namespace axil::mxnet
