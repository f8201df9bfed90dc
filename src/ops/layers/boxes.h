// Operators on the boxes of object detectors. A box is two opposite corners.
#pragma once

#include "base/budget.h"
#include "ops/common.h"

namespace axil::ops {

/// (boxes [B, N, 4], scores [B, C, N], limit, max_overlap, min_score?) -> int64 [count, 3]
///
/// For each item and class, takes boxes from the best score down, up to `limit` of them, but none whose
/// intersection over union with one taken is above `max_overlap`, and none whose score is not above
/// `min_score`. Each row of the result is an item, a class and a box.
struct SuppressOverlaps {
  static constexpr std::string_view kName = "SuppressOverlaps";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in);
  static std::vector<Datum> evaluate(DynamicCall& call);
};

/// (x [N, C, H, W], boxes [R, 4], items [R]) -> [R, C, height, width]: each box, as x1, y1, x2, y2 in one
/// item of the batch, is cut into cells, and each cell is pooled.
struct BoxPool {
  static constexpr std::string_view kName = "BoxPool";

  enum class Kind : uint8_t {
    Average,     ///< Of a grid of bilinear samples.
    LargestTap,  ///< Of the same samples' four weighted elements.
    Max,  ///< Of the whole elements that the cell touches, with corners rounded; zero if there are none.
  };

  Kind kind;
  int64_t height;
  int64_t width;
  int64_t samples = 0;        ///< Along each side of a cell. Zero for about one per element.
  bool at_least_one = false;  ///< A box that is narrower than one element is widened.

  struct Tap {
    int64_t index;
    double weight;
  };
  /// What one cell reads along one axis.
  struct Span {
    Elements<Tap> taps;
    double samples = 1;
  };
  struct Cells {
    Elements<Span> rows;
    Elements<Span> columns;
  };
  /// For one box in images of this shape. Throws if its item or its corners are out of range.
  Cells cells(const float* box, int64_t item, const Shape& shape) const;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  bool operator==(const BoxPool&) const = default;
};

}  // namespace axil::ops
