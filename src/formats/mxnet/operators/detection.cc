// The box operators that GluonCV's detectors are made of.
#include "formats/mxnet/operators/boxes.h"

namespace axil::mxnet {
namespace {

bool has_centres(const MxnetOp& op, std::string_view name) {
  return op.choice(name, {"corner", "center"}) == "center";
}

Boxes boxes_of(MxnetOp& op, size_t input) {
  op.b.require(Condition::equal(op.in(input).dim(-1), 4), "4 numbers for each box");
  return fields(op.in(input), 0, 4);
}

Expr box_iou(MxnetOp& op) {
  Dims shape;
  std::vector<Boxes> sides;
  for (const size_t input : {0, 1}) {
    Boxes boxes = boxes_of(op, input);
    shape = joined(shape, boxes[0].shape());
    for (Expr& field : boxes) field = field.flat();
    sides.push_back(has_centres(op, "format") ? to_corners(boxes) : boxes);
  }
  return at_least_vector(overlaps(sides[0], sides[1]).reshape(shape));
}

Expr box_decode(MxnetOp& op) {
  op.require_shape(op.in(1), {1, op.in(0, 3).dim(1), 4}, "anchors");
  const Boxes anchors = has_centres(op, "format") ? boxes_of(op, 1) : to_centres(boxes_of(op, 1));
  const std::vector deviations{op.real("std0"), op.real("std1"), op.real("std2"), op.real("std3")};
  return join_fields(apply_offsets(anchors, boxes_of(op, 0), deviations, op.real("clip")));
}

/// MXNet takes a box whose first number is negative for an unused row, and leaves it as it is.
Expr change_format(const Expr& rows, int64_t first, bool to_centre) {
  const Boxes boxes = fields(rows, first, 4);
  const Expr changed = join_fields(to_centre ? to_centres(boxes) : to_corners(boxes));
  const Expr rest = rows.slice(2, first + 4, rows.dim(2) - first - 4);
  const Expr unused = rows.slice(2, first, 1) < 0.0;
  return where(unused, rows, concat({rows.slice(2, 0, first), changed, rest}, 2));
}

Expr box_nms(MxnetOp& op) {
  const Dims shape = op.in_at_least(0, 2).shape();
  if (op.integer("topk") == 0) return op.in();
  const Dim count = shape.end()[-2];
  const Expr all = op.in().reshape({product(std::span(shape).first(shape.size() - 2)), count, shape.back()});
  const bool has_classes = op.integer("id_index") >= 0;
  const auto classes_of = [&](const Expr& rows) {
    return rows.pick(-1, op.integer("id_index")).cast(DType::Int32);
  };

  const Expr scores = all.pick(-1, op.integer("score_index"));
  Expr valid = scores > op.real("valid_thresh");
  if (has_classes) {
    const auto background = static_cast<double>(op.integer("background_id"));
    valid = valid & ~equal(classes_of(all), background);
  }
  const Dim considered = op.integer("topk") > 0 ? min(count, op.integer("topk")) : count;
  const Exprs best = top_k(where(valid, scores, -kInfinity), 1, considered);
  const Expr rows = take_rows(all, best[1]);

  const bool centres = has_centres(op, "in_format");
  const Boxes boxes = fields(rows, op.integer("coord_start"), 4);
  const Expr kept =
      survivors({.corners = centres ? to_corners(boxes) : boxes,
                 .valid = best[0] > -kInfinity,
                 .classes = has_classes && !op.flag("force_suppress") ? classes_of(rows) : Expr(),
                 .threshold = op.real("overlap_thresh")});
  const Exprs order = chosen_first(kept, considered);
  Expr result = where(order[0].unsqueeze({2}), take_rows(rows, order[1]), -1);
  if (has_centres(op, "out_format") != centres)
    result = change_format(result, op.integer("coord_start"), !centres);
  return result.pad(1, 0, count - considered, result.scalar_like(-1)).reshape(shape);
}

}  // namespace

void add_detection(Translations& t) {
  t.add("_contrib_box_iou", box_iou);
  t.add("_contrib_box_decode", box_decode);
  t.add("_contrib_box_nms", box_nms);
}

}  // namespace axil::mxnet
