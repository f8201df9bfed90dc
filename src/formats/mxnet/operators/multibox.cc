// The operators of the first SSD, which SageMaker's detector uses.
#include <cmath>

#include "formats/mxnet/operators/boxes.h"
#include "ops/movement/indexing.h"

namespace axil::mxnet {
namespace {

Expr clip_if_asked(MxnetOp& op, const Expr& boxes) {
  return op.flag("clip") ? boxes.apply(UnaryKind::Clip, 0, 1) : boxes;
}

Expr prior(MxnetOp& op) {
  const DType dtype = op.in(0, 4).dtype();
  const Dims shape = op.shape();
  const std::vector<double> sizes = op.reals("sizes");
  const std::vector<double> ratios = op.reals("ratios");
  check(!sizes.empty() && !ratios.empty(), "sizes and ratios must not be empty");
  std::vector<double> widths, heights;
  const auto add_anchor = [&](double size, double ratio) {
    widths.push_back(size * std::sqrt(ratio));
    heights.push_back(size / std::sqrt(ratio));
  };
  for (const double size : sizes) add_anchor(size, ratios[0]);
  for (const double ratio : std::span(ratios).subspan(1)) add_anchor(sizes[0], ratio);

  const std::vector<double> steps = op.reals("steps", 2);
  const auto centres = [&](int axis) {
    const Dim& cells = shape[axis + 2];
    const Expr positions = iota(op.b, cells, dtype) + op.reals("offsets", 2)[axis];
    const bool given = steps[0] > 0 && steps[1] > 0;
    return (given ? positions * steps[axis] : positions / size_scalar(op.b, cells, dtype))
        .along_axis(axis, 3);
  };
  const Expr aspect = size_scalar(op.b, shape[2], dtype) / size_scalar(op.b, shape[3], dtype);
  const Boxes boxes{centres(1), centres(0), numbers(op.b, widths, dtype) * aspect,
                    numbers(op.b, heights, dtype)};
  const Dims result{1, shape[2] * shape[3] * std::ssize(widths), 4};
  return clip_if_asked(op, join_fields(to_corners(boxes)).reshape(result));
}

Boxes anchors_of(MxnetOp& op, size_t input, const Dim& count) {
  op.require_shape(op.in(input), {1, count, 4}, "anchor");
  return fields(op.in(input), 0, 4);
}

/// Marks the rows that are not `kept` by their class alone.
Expr mark_unused(const Expr& rows, const Expr& kept) {
  return concat({where(kept, rows.slice(2, 0, 1), -1), rows.slice(2, 1, 5)}, 2);
}

Expr detection(MxnetOp& op) {
  const Dims shape = op.in(0, 3).shape();
  const Dim& count = shape[2];
  op.require_shape(op.in(1), {shape[0], count * 4}, "loc_pred");
  const Boxes offsets = fields(op.in(1).reshape({shape[0], count, 4}), 0, 4);
  const Boxes boxes = apply_offsets(to_centres(anchors_of(op, 2, count)), offsets, op.reals("variances", 4));

  const Exprs best = top_k(op.in(0).slice(1, 1, shape[1] - 1), 1, 1);
  const Expr scores = best[0].squeeze({1});
  const Expr classes = best[1].squeeze({1}).cast(scores.dtype());
  const Expr all = concat({join_fields({classes, scores}), clip_if_asked(op, join_fields(boxes))}, 2);
  const Expr valid = ~(scores < op.real("threshold"));
  const Exprs order = chosen_first(valid, count);
  const Expr packed = where(order[0].unsqueeze({2}), take_rows(all, order[1]), -1);
  const double threshold = op.real("nms_threshold");
  if (threshold <= 0 || threshold > 1) return packed;

  const Dim considered = op.integer("nms_topk") > 0 ? min(count, op.integer("nms_topk")) : count;
  const Expr rows = take_rows(packed, top_k(packed.pick(-1, 1), 1, considered)[1]);
  const Expr row_classes = rows.pick(-1, 0);
  const Expr kept = survivors({.corners = fields(rows, 2, 4),
                               .valid = row_classes > -1,
                               .classes = op.flag("force_suppress") ? Expr() : row_classes,
                               .threshold = threshold,
                               .inclusive = true});
  // Past nms_topk, MXNet leaves the rows as they were before it sorted them.
  const Expr rest = packed.slice(1, considered, count - considered);
  return concat({mark_unused(rows, kept.unsqueeze({2})), mark_unused(rest, scalar(op.b, 0, DType::Bool))}, 1);
}

/// Gives each object the anchor that overlaps it most, best pair first. [N, anchors, 1], or -1 for no object.
Expr match_pairs(const Expr& overlap) {
  const Dims shape = overlap.shape();
  const Exprs start{overlap, full(overlap.builder(), {shape[0], shape[1], 1}, -1, DType::Int64)};
  return for_loop(overlap.builder(), shape[2], start, [&](const Expr& /*iteration*/, const Exprs& state) {
    constexpr double kLeastOverlap = 1e-6;
    const Exprs best = top_k(state[0].reshape({shape[0], 1, shape[1] * shape[2]}), 2, 1);
    const Expr object = best[1] % shape[2];
    const Expr at_anchor = one_hot((best[1] / shape[2]).squeeze({1}), shape[1], 1);
    const Expr taken = at_anchor | one_hot(object.squeeze({2}), shape[2]);
    const Expr matched = at_anchor & (best[0] > kLeastOverlap);
    return Exprs{where(taken, -1, state[0]), where(matched, object, state[1])};
  })[1];
}

/// The `candidates` [N, anchors] that the network is least sure are background, in proportion to the
/// positives.
Expr hard_negatives(MxnetOp& op, const Expr& candidates, const Expr& positive) {
  const Dim count = positive.dim(1);
  const Expr background = softmax(op.in(2), 1).pick(1, 0);
  const Expr order = top_k(where(candidates, background, 2), 1, count, false)[1];
  const Expr place = top_k(order, 1, count, false)[1];
  const Expr positives = positive.cast(DType::Float32).sum({1});
  const Expr wanted = (positives * op.real("negative_mining_ratio")).cast(DType::Int64);
  return candidates & (place < wanted);
}

/// The reverse of apply_offsets().
Expr offsets_between(const Boxes& anchors, const Boxes& objects, const std::vector<double>& variances) {
  Boxes offsets(4);
  for (const int i : {0, 1}) {
    offsets[i] = (objects[i] - anchors[i]) / anchors[i + 2] / variances[i];
    offsets[i + 2] = (objects[i + 2] / anchors[i + 2]).apply(UnaryKind::Log) / variances[i + 2];
  }
  return join_fields(offsets);
}

Exprs target(MxnetOp& op) {
  const Expr labels = op.in(1, 3);
  const Dim count = op.in(2, 3).dim(2);
  const Boxes anchors = anchors_of(op, 0, count);
  // The objects end at the first row whose class is -1.
  const Expr ends = equal(labels.pick(-1, 0), -1.0).cast(DType::Float32);
  const Expr real = equal(ends.apply(ops::Accumulate{1}), 0.0);
  const Expr overlap = where(real.unsqueeze({1}), overlaps(anchors, fields(labels, 1, 4)), -1);

  const Expr paired = match_pairs(overlap).squeeze({2});
  const Exprs nearest = top_k(overlap, 2, 1);
  const Expr best_overlap = nearest[0].squeeze({2});
  Expr positive = paired > -1;
  const Expr objects = take_rows(labels, where(positive, paired, nearest[1].squeeze({2})));
  if (op.real("overlap_threshold") > 0) positive = positive | (best_overlap > op.real("overlap_threshold"));

  Expr negative = ~positive & real.slice(1, 0, 1);
  if (op.real("negative_mining_ratio") > 0) {
    const Expr far = best_overlap < op.real("negative_mining_thresh");
    negative = hard_negatives(op, negative & far, positive);
  }

  const Boxes wanted = to_centres(fields(objects, 1, 4));
  const Expr offsets = offsets_between(to_centres(anchors), wanted, op.reals("variances", 4));
  const Expr mask = positive.unsqueeze({2}).expand(offsets.shape());
  const Expr unmatched = where(negative, labels.scalar_like(0), op.real("ignore_label"));
  return {where(mask, offsets, 0).flatten(1), mask.cast(labels.dtype()).flatten(1),
          where(positive, objects.pick(-1, 0) + 1.0, unmatched)};
}

}  // namespace

void add_multibox(Translations& t) {
  t.add("_contrib_MultiBoxPrior", prior);
  t.add("_contrib_MultiBoxDetection", detection);
  t.add("_contrib_MultiBoxTarget", target);
}

}  // namespace axil::mxnet
