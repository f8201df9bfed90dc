// The operators of R-CNN: proposing regions, and pooling them.
#include <cmath>

#include "formats/mxnet/operators/boxes.h"
#include "ops/boxes.h"

namespace axil::mxnet {
namespace {

// Proposal counts whole pixels, so a box's last corner lies inside it.

/// Corners [1, H * W * A], cell by cell.
Boxes proposal_anchors(Site& s, const Dim& height, const Dim& width, DType dtype) {
  Builder& b = s.b;
  const auto stride = static_cast<double>(s.positive("feature_stride"));
  constexpr size_t kMostKinds = 1024;
  check(s.reals("ratios").size() * s.reals("scales").size() <= kMostKinds,
        "it has more kinds of anchor than the limit of {}", kMostKinds);
  std::vector<double> widths, heights;
  for (const double ratio : s.reals("ratios")) {
    const double side = std::floor(std::sqrt(std::floor(static_cast<float>(stride * stride / ratio))) + 0.5);
    for (const double scale : s.reals("scales")) {
      widths.push_back(side * scale - 1);
      heights.push_back(std::floor(side * ratio + 0.5) * scale - 1);
    }
  }
  const auto centres = [&](const Dim& cells, int axis) {
    return along_axis(b, add(b, mul(b, iota(b, cells, dtype), stride), (stride - 1) / 2), axis, 3);
  };
  const Boxes boxes{centres(width, 1), centres(height, 0), numbers(b, widths, dtype),
                    numbers(b, heights, dtype)};
  return fields(
      b, reshape(b, join_fields(b, to_corners(b, boxes)), {1, height * width * std::ssize(widths), 4}), 0, 4);
}

Boxes shift_last_corner(Builder& b, Boxes corners, double amount) {
  for (const int i : {2, 3}) corners[i] = add(b, corners[i], amount);
  return corners;
}

/// Whether each anchor's cell lies in the picture, as opposed to the padding of its batch: [N, H * W * A].
Value in_picture(Site& s, const Values& info, const Dim& anchors) {
  Builder& b = s.b;
  const Dims shape = s.shape();
  const auto inside = [&](int axis) {
    const Value cells =
        cast(b, div(b, info[axis], static_cast<double>(s.integer("feature_stride"))), DType::Int64);
    return binary(b, Less, along_axis(b, iota(b, shape[axis + 2]), axis + 1, 4), unsqueeze(b, cells, {2, 3}));
  };
  const Value rows = inside(0);
  return flatten(b, expand(b, binary(b, And, rows, inside(1)), {shape[0], shape[2], shape[3], anchors}), 1);
}

/// [N, H * W * A, 5]: corners and a score, which is -1 for a box that is too small or outside the picture.
Value candidates(Site& s) {
  Builder& b = s.b;
  const Dims shape = b.shape(s.in(0, 4));
  const Dim kinds = std::ssize(s.reals("ratios")) * std::ssize(s.reals("scales"));
  s.require_shape(s.in(0), {shape[0], kinds * 2, shape[2], shape[3]}, "cls_prob");
  s.require_shape(s.in(1), {shape[0], kinds * 4, shape[2], shape[3]}, "bbox_pred");
  s.require_shape(s.in(2), {shape[0], 3}, "im_info");
  const Values info = split(b, s.in(2), 1, {1, 1, 1});  // Height, width and scale.
  const Value scores = flatten(b, transpose(b, slice(b, s.in(0), 1, kinds, kinds), {0, 2, 3, 1}), 1);
  const Boxes offsets =
      fields(b, reshape(b, transpose(b, s.in(1), {0, 2, 3, 1}), {shape[0], b.dim(scores, 1), 4}), 0, 4);

  Boxes boxes = proposal_anchors(s, shape[2], shape[3], b.dtype(scores));
  if (s.flag("iou_loss")) {
    for (int i = 0; i < 4; ++i) boxes[i] = add(b, boxes[i], offsets[i]);
  } else {
    const Boxes anchors = to_centres(b, shift_last_corner(b, boxes, 1));
    boxes = shift_last_corner(b, apply_offsets(b, anchors, offsets, {1, 1, 1, 1}), -1);
  }
  for (int i = 0; i < 4; ++i)
    boxes[i] = binary(b, Max, binary(b, Min, boxes[i], sub(b, info[1 - i % 2], 1.0)), 0.0);

  const Value least = mul(b, info[2], static_cast<double>(s.integer("rpn_min_size")));
  const Boxes sizes = to_centres(b, shift_last_corner(b, boxes, 1));
  const Value small = binary(b, Less, binary(b, Min, sizes[2], sizes[3]), least);
  const Value growth = where_or(b, small, mul(b, least, 0.5), 0);
  for (int i = 0; i < 4; ++i) boxes[i] = binary(b, i < 2 ? Sub : Add, boxes[i], growth);
  const Value usable = binary(b, And, negate(b, small), in_picture(s, info, kinds));
  boxes.push_back(where_or(b, usable, scores, -1));
  return join_fields(b, boxes);
}

Values proposal(Site& s) {
  Builder& b = s.b;
  const Value all = candidates(s);
  const Dim pictures = b.dim(all, 0);
  const int64_t limit = s.integer("rpn_pre_nms_top_n");
  const int64_t wanted = s.positive("rpn_post_nms_top_n");
  const Dim considered = limit > 0 ? min(b.dim(all, 1), limit) : b.dim(all, 1);
  const Value rows = take_rows(b, all, top(b, fields(b, all, 4, 1)[0], 1, considered)[1]);
  const Value kept = survivors(b, {.corners = shift_last_corner(b, fields(b, rows, 0, 4), 1),
                                   .valid = full(b, {pictures, considered}, 1, DType::Bool),
                                   .threshold = s.real("threshold"),
                                   .enough = wanted});

  // If there are too few survivors, they repeat.
  const Values order = chosen_first(b, kept, min(considered, wanted));
  const Value found = reduce(b, ReduceKind::Sum, cast(b, order[0], DType::Int64), {1}, true);
  const Value chosen = take_rows(b, rows, take_along(b, order[1], binary(b, Mod, iota(b, wanted), found), 1));
  Values columns = fields(b, chosen, 0, 4);
  columns.insert(columns.begin(), unsqueeze(b, iota(b, pictures, b.dtype(all)), {1}));
  Values results{flatten(b, join_fields(b, columns), 2)};
  if (s.flag("output_score")) results.push_back(flatten(b, element(b, chosen, 2, 4), 2));
  return results;
}

/// Each region is a picture's number and four corners. A negative number marks one that is unused, and gives
/// zeros. If `centred`, pixel i lies at i + 0.5.
Value pool_regions(Site& s, BoxPool::Kind kind, int64_t samples = 0, bool centred = false) {
  Builder& b = s.b;
  const Shape bins = s.ints("pooled_size", 2);
  s.require_shape(s.in(1), {b.dim(s.in(1, 2), 0), 5}, "rois");
  const Value pictures = cast(b, fields(b, s.in(1), 0, 1)[0], DType::Int64);
  const Value boxes = mul(b, slice(b, s.in(1), 1, 1, 4), s.real("spatial_scale"));
  const Value y = b.add(BoxPool{kind, bins[0], bins[1], samples, !centred},
                        {s.in(), centred ? sub(b, boxes, 0.5) : boxes, binary(b, Max, pictures, 0.0)});
  return where_or(b, along_axis(b, greater(b, pictures, -1), 0, 4), y, 0);
}

Value roi_align(Site& s) {
  Builder& b = s.b;
  const int64_t samples = std::max<int64_t>(s.integer("sample_ratio"), 0);
  const Value y = pool_regions(s, BoxPool::Kind::Average, samples, s.flag("aligned"));
  if (!s.flag("position_sensitive")) return y;

  // Each bin has channels of its own, which form the diagonal of a square of bins.
  const Dims shape = b.shape(y);
  const Dim bins = shape[2] * shape[3];
  b.require(Condition::equal(mod(shape[1], bins), 0), "channels for each of {} bins", bins);
  const Dim channels = floor_div(shape[1], bins);
  const Value squares = reshape(b, y, {shape[0], channels, bins * bins});
  return reshape(b, slice(b, squares, 2, 0, bins, bins.value() + 1),
                 {shape[0], channels, shape[2], shape[3]});
}

}  // namespace

void add_regions(Translations& t) {
  t.many("_contrib_Proposal", proposal);
  t.many("_contrib_MultiProposal", proposal);
  t.one("ROIPooling", [](Site& s) { return pool_regions(s, BoxPool::Kind::Max); });
  t.one("_contrib_ROIAlign", roi_align);
}

}  // namespace axil::mxnet
