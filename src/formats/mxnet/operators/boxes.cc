#include "formats/mxnet/operators/boxes.h"

#include "ops/movement/indexing.h"

namespace axil::mxnet {
namespace {

/// Boxes that one round of suppression settles. Memory grows with this times the number of boxes.
constexpr int64_t kRound = 64;

Expr area(const Boxes& box) { return (box[2] - box[0]) * (box[3] - box[1]); }

Expr any(const Expr& mask) { return mask.flat().reduce(ReduceKind::Max, {0}).reshape({}) > 0; }

/// Clears the places of `mask` [N, 1, J] that one of the `active` [N, 1, I] boxes `hits` [N, I, J].
Expr spare(const Expr& mask, const Expr& active, const Expr& hits) {
  return where(equal(matmul(active, hits), 0.0), mask, 0);
}

/// A box survives if no survivor hits it. Only earlier boxes can, so repeating that rule settles on the
/// answer.
Expr settle(const Expr& candidates, const Expr& hits) {
  return do_while({candidates}, [&](const Exprs& alive) {
    Builder& body = alive[0].builder();
    const Expr next = spare(candidates.captured_by(body), alive[0], hits.captured_by(body));
    return Exprs{any((next - alive[0]).apply(UnaryKind::Abs)), next};
  })[0];
}

/// [N, I, K]: whether the box at each of `positions` [N, I] would suppress each box.
Expr hits_of(const Suppression& task, const Expr& positions) {
  Boxes chosen;
  for (const Expr& field : task.corners) chosen.push_back(take_along(field, positions, 1));
  const Expr overlap = overlaps(chosen, task.corners);
  const Expr is_later = positions.unsqueeze({2}) < iota(overlap.builder(), overlap.dim(2));
  Expr hits = (task.inclusive ? overlap >= task.threshold : overlap > task.threshold) & is_later;
  if (task.classes) {
    const Expr own = take_along(task.classes, positions, 1).unsqueeze({2});
    hits = hits & equal(own, task.classes.unsqueeze({1}));
  }
  return hits.cast(DType::Float32);
}

/// Settles the first few `pending` boxes among themselves, and lets their survivors thin out the rest. The
/// masks are floats [N, 1, K]. Returns whether to go on, and both masks.
Exprs suppression_round(const Suppression& task, Expr pending, Expr kept) {
  const Exprs next = top_k(pending, 2, min(pending.dim(2), kRound));
  const Expr positions = next[1];
  const Expr hits = hits_of(task, positions.squeeze({1}));
  const Expr alive = settle(next[0], take_along(hits, positions, 2));

  const Expr zeros = pending.scalar_like(0).expand(pending.shape());
  const auto spread = [&](const Expr& mask) {
    return zeros.apply(ops::ScatterElements{2}, {positions, mask});
  };
  kept = kept + spread(alive);
  pending = spare(pending - spread(next[0]), alive, hits);
  if (task.enough > 0) pending = where(kept.sum({2}) < static_cast<double>(task.enough), pending, 0);
  return {any(pending), pending, kept};
}

}  // namespace

Exprs fields(const Expr& rows, int64_t first, int64_t count) {
  Exprs parts;
  for (int64_t i = first; i < first + count; ++i) parts.push_back(rows.pick(-1, i));
  return parts;
}

Expr join_fields(Exprs fields) {
  Dims shape;
  for (const Expr& field : fields) shape = field.builder().broadcast(shape, field.shape());
  for (Expr& field : fields) field = field.expand(shape);
  return stack(fields, -1);
}

Boxes to_centres(const Boxes& corners) {
  Boxes centres(4);
  for (const int i : {0, 1}) {
    centres[i] = (corners[i] + corners[i + 2]) * 0.5;
    centres[i + 2] = corners[i + 2] - corners[i];
  }
  return centres;
}

Boxes to_corners(const Boxes& centres) {
  Boxes corners(4);
  for (const int i : {0, 1}) {
    const Expr half = centres[i + 2] * 0.5;
    corners[i] = centres[i] - half;
    corners[i + 2] = centres[i] + half;
  }
  return corners;
}

Boxes apply_offsets(const Boxes& anchors, const Boxes& offsets, const std::vector<double>& variances,
                    double limit) {
  Boxes centres(4);
  for (const int i : {0, 1}) {
    centres[i] = offsets[i] * variances[i] * anchors[i + 2] + anchors[i];
    Expr growth = offsets[i + 2] * variances[i + 2];
    if (limit > 0) growth = minimum(growth, limit);
    centres[i + 2] = growth.apply(UnaryKind::Exp) * anchors[i + 2];
  }
  return to_corners(centres);
}

Expr overlaps(Boxes rows, Boxes columns) {
  for (Expr& field : rows) field = field.unsqueeze({-1});
  for (Expr& field : columns) field = field.unsqueeze({-2});
  const auto common_length = [&](int i) {
    return (minimum(rows[i + 2], columns[i + 2]) - maximum(rows[i], columns[i])).apply(UnaryKind::Relu);
  };
  const Expr common = common_length(0) * common_length(1);
  return where(common > 0, common / (area(rows) + area(columns) - common), 0);
}

Expr survivors(const Suppression& task) {
  const Expr pending = task.valid.cast(DType::Float32).unsqueeze({1});
  const Exprs start{pending, pending.scalar_like(0).expand(pending.shape())};
  const Exprs masks = do_while(start, [&](const Exprs& state) {
    Suppression inside = task;
    for (Expr& field : inside.corners) field = field.captured_by(state[0].builder());
    inside.classes = task.classes.captured_by(state[0].builder());
    return suppression_round(inside, state[0], state[1]);
  });
  return is_nonzero(masks[1].squeeze({1}));
}

Exprs chosen_first(const Expr& chosen, const Dim& count) {
  const Exprs sorted = top_k(chosen.cast(DType::Float32), 1, count);
  return {is_nonzero(sorted[0]), sorted[1]};
}

Expr take_rows(const Expr& rows, const Expr& positions) {
  return take_along(rows, positions.unsqueeze({2}), 1);
}

}  // namespace axil::mxnet
