// The geometry that the detection operators share.
#pragma once

#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {

/// The positions on the last axis, each without that axis.
Exprs fields(const Expr& rows, int64_t first, int64_t count);
/// The reverse. The fields broadcast.
Expr join_fields(Exprs fields);

/// Boxes have four fields: x1, y1, x2, y2 as corners, or x, y, width, height around their centres.
using Boxes = Exprs;

Boxes to_centres(const Boxes& corners);
Boxes to_corners(const Boxes& centres);
/// Moves and scales `anchors` (centres) by a network's `offsets`, and gives corners. If `limit` is positive,
/// it bounds the logarithm of the scale.
Boxes apply_offsets(const Boxes& anchors, const Boxes& offsets, const std::vector<double>& variances,
                    double limit = 0);
/// The intersection over the union of each of `rows` [..., I] with each of `columns` [..., J]: [..., I, J].
Expr overlaps(Boxes rows, Boxes columns);

struct Suppression {
  Boxes corners;  ///< [N, K], the best first.
  Expr valid;     ///< bool [N, K]
  Expr classes;   ///< If given, only boxes of one class suppress each other.
  double threshold;
  bool inclusive = false;  ///< An overlap equal to the threshold suppresses too.
  int64_t enough = 0;      ///< If positive, survivors past this many may be missed.
};

/// Greedy non-maximum suppression: bool [N, K], true for the boxes that survive.
Expr survivors(const Suppression& task);

/// (whether it is chosen, its position) for the first `count` of [N, K], with the chosen ones moved to the
/// front.
Exprs chosen_first(const Expr& chosen, const Dim& count);
/// The rows of [N, K, F] at `positions` [N, M].
Expr take_rows(const Expr& rows, const Expr& positions);

}  // namespace axil::mxnet
