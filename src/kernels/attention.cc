#include "kernels/attention.h"

#include <algorithm>
#include <cmath>

#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/gemm/block.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"
#include "kernels/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// The keys whose scores stay in L1.
constexpr int64_t kMaxKeys = 128;
/// The most floats of keys and values that are worth a copy, and that a thread may keep room for.
constexpr int64_t kMostGathered = 1 << 20;
/// A mask this low leaves a key no weight, unless its score is huge or no key fares better.
constexpr float kHidden = -1e30F;

/// Whether `test` holds for every element.
HWY_INLINE bool all_of(Matrix matrix, int64_t rows, int64_t columns, auto test) {
  for (int64_t row = 0; row < (matrix.stride == 0 ? 1 : rows); ++row) {
    auto fails = hn::FirstN(kFloats, 0);
    for_each_vector(columns, [&](int64_t i, int64_t n) HWY_ATTR {
      fails = hn::Or(fails, hn::AndNot(test(load(matrix.row(row) + i, n)), hn::FirstN(kFloats, n)));
    });
    if (!hn::AllFalse(kFloats, fails)) return false;
  }
  return true;
}

HWY_INLINE bool all_equal(Matrix matrix, int64_t rows, int64_t columns, float value) {
  return all_of(matrix, rows, columns, [&](Vec x) HWY_ATTR { return hn::Eq(x, splat(value)); });
}

HWY_INLINE Matrix from_column(Matrix matrix, int64_t column) {
  return {matrix.data != nullptr ? matrix.data + column : nullptr, matrix.stride};
}

/// The columns up to the last in which some row is above `floor`, and at least one.
HWY_INLINE int64_t columns_above(Matrix matrix, int64_t rows, int64_t columns, float floor) {
  int64_t found = 1;
  for (int64_t row = matrix.stride == 0 ? 0 : rows - 1; row >= 0; --row) {
    const float* x = matrix.row(row);
    int64_t end = columns;
    while (end > kLanes && hn::AllTrue(kFloats, hn::Le(load(x + end - kLanes), splat(floor)))) end -= kLanes;
    while (end > 1 && x[end - 1] <= floor) --end;
    found = std::max(found, end);
  }
  return found;
}

/// The keys up to the last that the masks show to some query. Padding and causal masks hide those after it.
HWY_INLINE int64_t visible_keys(const AttentionHead& head) {
  const bool has_bias = head.bias.data != nullptr;
  const int64_t by_bias = has_bias ? columns_above(head.bias, head.queries, head.keys, kHidden) : head.keys;
  if (head.keep.data == nullptr || !(head.fill <= kHidden)) return by_bias;
  const int64_t kept = std::min(by_bias, columns_above(head.keep, head.queries, head.keys, 0));
  const auto is_low = [](Vec x) HWY_ATTR { return hn::Le(x, splat(0)); };
  return !has_bias || all_of(from_column(head.bias, kept), head.queries, by_bias - kept, is_low) ? kept
                                                                                                 : by_bias;
}

/// Whether a head has no NaN, infinity or huge number that could get through a mask. Found out on first use.
class Tameness {
 public:
  explicit Tameness(const AttentionHead& head) : head_(head) {}

  HWY_INLINE bool holds() {
    if (!is_examined_) holds_ = examine();
    is_examined_ = true;
    return holds_;
  }

 private:
  HWY_NOINLINE HWY_FLATTEN bool examine() const {
    // No score can then pass 1e28.
    const auto is_moderate = [](Vec x) HWY_ATTR { return hn::Le(hn::Abs(x), splat(1e10F)); };
    return std::abs(head_.scale) * static_cast<float>(head_.depth) <= 1e8F &&
           all_of(head_.q, head_.queries, head_.depth, is_moderate) &&
           all_of(head_.k, head_.keys, head_.depth, is_moderate) &&
           all_of(head_.v, head_.keys, head_.width, is_moderate);
  }

  const AttentionHead& head_;
  bool is_examined_ = false;
  bool holds_ = false;
};

HWY_INLINE Matrix gather(Matrix from, int64_t rows, int64_t columns, float* to) {
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](int64_t i, int64_t n)
                                 HWY_ATTR { store(load(from.row(row) + i, n), to + row * columns + i, n); });
  }
  return {to, columns};
}

HWY_INLINE void prefetch(Matrix matrix, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) prefetch(matrix.row(row), columns);
}

HWY_INLINE float score_of(const AttentionHead& head, int64_t query, int64_t key) {
  Vec dot = splat(0);
  for_each_vector(head.depth, [&](int64_t i, int64_t n) HWY_ATTR {
    const Vec q = hn::Mul(load(head.q.row(query) + i, n), splat(head.scale));
    dot = hn::MulAdd(q, load(head.k.row(key) + i, n), dot);
  });
  float score = sum_of(dot);
  if (head.softcap > 0) score = head.softcap * std::tanh(score / head.softcap);
  if (head.keep.data != nullptr && head.keep.row(query)[key] == 0) score = head.fill;
  return head.bias.data != nullptr ? score + head.bias.row(query)[key] : score;
}

/// One query, step by step as the operator is defined. Vectors run along the keys' rows.
HWY_NOINLINE HWY_FLATTEN void attend_singly(const AttentionHead& head, int64_t query) {
  checkpoint();
  const int64_t first = head.first_key(query);
  const int64_t count = std::max<int64_t>(head.end_key(query) - first, 0);
  float* weights = scratch<float>(Scratch::Task, count + 1);
  for (int64_t i = 0; i < count; ++i) weights[i] = score_of(head, query, first + i);
  weights[count] = head.sink;
  const float sum = exponentiate(weights, largest_of(weights, count + 1), weights, count + 1);
  const bool is_void = head.zero_nan_rows && !(sum > 0);
  for_each_vector(count, [&](int64_t i, int64_t n) HWY_ATTR {
    store(is_void ? splat(0) : hn::Div(load(weights + i, n), splat(sum)), weights + i, n);
  });

  for_each_vector(head.width, [&](int64_t column, int64_t n) HWY_ATTR {
    Vec y = splat(0);
    for (int64_t i = 0; i < count; ++i)
      y = hn::MulAdd(splat(weights[i]), load(head.v.row(first + i) + column, n), y);
    store(y, head.y + query * head.y_stride + column, n);
  });
}

/// A panel of queries, one in each lane. The softmax then needs no sums across lanes, both products have
/// whole tiles however narrow the head, and keys and values need no packing.
class QueryPanel {
 public:
  explicit QueryPanel(const AttentionHead& head)
      : head_(head),
        columns_(round_up(head.queries, kLanes)),
        q_(scratch<float>(Scratch::Task, (head.depth + head.width + 2 * kMaxKeys) * kPanelWidth)),
        y_(q_ + head.depth * kPanelWidth),
        scores_(y_ + head.width * kPanelWidth),
        mask_(scores_ + kMaxKeys * kPanelWidth),
        first_key_(head.keys) {
    std::fill_n(tops_, kPanelWidth, head.sink);
    std::fill_n(sums_, kPanelWidth, head.sink == -kInfinity ? 0.0F : 1.0F);
    take_columns(head.q, head.depth, q_);
    for (int64_t i = 0; i < columns_; i += kLanes) scale_lanes(q_ + i, head.depth, splat(head.scale));
    for (int64_t query = 0; query < head.queries; ++query) {
      first_key_ = std::min(first_key_, head.first_key(query));
      end_key_ = std::max(end_key_, head.end_key(query));
    }
  }

  /// Those of these keys that some query reads.
  HWY_INLINE void add_keys(int64_t begin, int64_t end) {
    // Blocks end at the same keys whichever are skipped, so a query's sums do not depend on its neighbours.
    const int64_t block = divide_up(head_.keys, divide_up(head_.keys, kMaxKeys));
    const int64_t last = std::min(end, end_key_);
    for (int64_t key = std::max(begin, first_key_); key < last; key = round_up(key + 1, block))
      add_block(key, std::min(round_up(key + 1, block), last) - key);
  }

  /// Whether each query has met a score that leaves no weight to a hidden key.
  HWY_INLINE bool outweighs_hidden_keys() const {
    return std::all_of(tops_, tops_ + head_.queries, [](float top) { return top > kHidden / 2; });
  }

  /// Stores the results. One that is not finite may have overflowed before it was divided, or may have met a
  /// value that only its neighbours read, so it is computed again alone.
  HWY_INLINE void finish(Tameness& tameness) {
    if (is_first_block_) std::fill_n(y_, head_.width * kPanelWidth, 0.0F);
    float flaws[kPanelWidth];
    for (int64_t i = 0; i < columns_; i += kLanes)
      store(scale_lanes(y_ + i, head_.width, hn::Div(splat(1), load(sums_ + i))), flaws + i);
    transpose({y_, kPanelWidth}, head_.width, head_.queries, head_.y, head_.y_stride);
    for (int64_t query = 0; query < head_.queries; ++query) {
      if (flaws[query] == 0) continue;
      if (sums_[query] == 0 && head_.zero_nan_rows && tameness.holds()) {
        std::fill_n(head_.y + query * head_.y_stride, head_.width, 0.0F);
      } else {
        attend_singly(head_, query);
      }
    }
  }

 private:
  HWY_INLINE void score_block(int64_t first, int64_t count) {
    // Most blocks of a mask hide nothing.
    const Matrix bias = from_column(head_.bias, first);
    const Matrix keep = from_column(head_.keep, first);
    const bool has_bias = bias.data != nullptr && !all_equal(bias, head_.queries, count, 0);
    const bool has_fill = keep.data != nullptr && !all_equal(keep, head_.queries, count, 1);
    const bool adds_bias_at_once = has_bias && !has_fill && head_.softcap == 0;
    if (adds_bias_at_once) take_columns(bias, count, scores_);
    multiply({.rows = count,
              .columns = columns_,
              .depth = head_.depth,
              .a = head_.k.row(first),
              .a_stride = head_.k.stride,
              .b = q_,
              .c = scores_,
              .c_stride = kPanelWidth,
              .addend = adds_bias_at_once ? scores_ : nullptr,
              .addend_stride = kPanelWidth});

    if (head_.softcap > 0) {
      const Vec cap = splat(head_.softcap);
      change_scores(
          count, [&](Vec score, int64_t /*at*/) HWY_ATTR { return hn::Mul(cap, tanh(hn::Div(score, cap))); });
    }
    if (has_fill) {
      take_columns(keep, count, mask_);
      change_scores(count, [&](Vec score, int64_t at) HWY_ATTR {
        return hn::IfThenElse(hn::Eq(load(mask_ + at), splat(0)), splat(head_.fill), score);
      });
    }
    if (has_bias && !adds_bias_at_once) {
      take_columns(bias, count, mask_);
      change_scores(count, [&](Vec score, int64_t at) HWY_ATTR { return hn::Add(score, load(mask_ + at)); });
    }
    if (head_.first.data != nullptr || head_.end.data != nullptr) hide_unread_keys(first, count);
  }

  HWY_INLINE void hide_unread_keys(int64_t first, int64_t count) {
    // Counted from the block's first key, and held to the block, where floats are exact.
    float begins[kPanelWidth] = {};
    float ends[kPanelWidth] = {};
    bool hides_any = false;
    for (int64_t query = 0; query < head_.queries; ++query) {
      const int64_t begin = std::clamp<int64_t>(head_.first_key(query) - first, 0, count);
      const int64_t end = std::clamp<int64_t>(head_.end_key(query) - first, 0, count);
      hides_any = hides_any || begin > 0 || end < count;
      begins[query] = static_cast<float>(begin);
      ends[query] = static_cast<float>(end);
    }
    if (!hides_any) return;
    change_scores(count, [&](Vec score, int64_t at) HWY_ATTR {
      const int64_t row = at / kPanelWidth;
      const Vec key = splat(static_cast<float>(row));
      const auto is_read =
          hn::And(hn::Ge(key, load(begins + at % kPanelWidth)), hn::Lt(key, load(ends + at % kPanelWidth)));
      return hn::IfThenElse(is_read, score, splat(-kInfinity));
    });
  }

  /// Replaces each vector of scores with `change(scores, offset in the panel)`.
  HWY_INLINE void change_scores(int64_t keys, auto change) {
    for (int64_t row = 0; row < keys * kPanelWidth; row += kPanelWidth) {
      for (int64_t at = row; at < row + columns_; at += kLanes)
        store(change(load(scores_ + at), at), scores_ + at);
    }
  }

  HWY_INLINE void add_block(int64_t first, int64_t count) {
    score_block(first, count);
    for (int64_t i = 0; i < columns_; i += kLanes) weigh(i, count);

    int64_t* steps = scratch<int64_t>(Scratch::Pointers, count);
    for (int64_t key = 0; key < count; ++key) steps[key] = key * head_.v.stride;
    multiply({.rows = head_.width,
              .columns = columns_,
              .depth = count,
              .a = head_.v.row(first),
              .a_stride = 1,
              .a_steps = steps,
              .b = scores_,
              .c = y_,
              .c_stride = kPanelWidth,
              .addend = is_first_block_ ? nullptr : y_,
              .addend_stride = kPanelWidth});
    is_first_block_ = false;
  }

  /// From a row for each query to a lane for each.
  HWY_INLINE void take_columns(Matrix from, int64_t count, float* panel) const {
    for (int64_t i = 0; i < count && head_.queries < columns_; ++i)
      store(splat(0), panel + i * kPanelWidth + columns_ - kLanes);
    transpose(from, head_.queries, count, panel, kPanelWidth);
  }

  /// Returns zero in the lanes whose results are all finite, and NaN in the others.
  static HWY_INLINE Vec scale_lanes(float* panel, int64_t rows, Vec factor) {
    Vec flaws = splat(0);
    for (; rows > 0; --rows, panel += kPanelWidth) {
      const Vec scaled = hn::Mul(load(panel), factor);
      store(scaled, panel);
      flaws = hn::Or(flaws, hn::Sub(scaled, scaled));
    }
    return flaws;
  }

  /// Turns one vector of queries' scores into weights, and rescales their sums to the new top score.
  HWY_INLINE void weigh(int64_t column, int64_t keys) {
    float* const scores = scores_ + column;
    const Vec old_top = load(tops_ + column);
    Vec top = old_top;
    for (int64_t key = 0; key < keys; key += 2) {
      const int64_t other = std::min(key + 1, keys - 1);
      top = hn::Max(top, hn::Max(load(scores + key * kPanelWidth), load(scores + other * kPanelWidth)));
    }
    store(top, tops_ + column);
    // While all is masked, the weights are zero and not the NaN of -inf less -inf.
    top = hn::IfThenZeroElse(hn::Eq(top, splat(-kInfinity)), top);

    Vec sum = splat(0);
    _Pragma("GCC unroll 4") for (float* at = scores, *end = at + keys * kPanelWidth; at != end;
                                 at += kPanelWidth) {
      const Vec weight = exp_below_overflow(hn::Sub(load(at), top));
      store(weight, at);
      sum = hn::Add(sum, weight);
    }
    const Vec factor = exp_below_overflow(hn::Sub(old_top, top));
    if (!is_first_block_) scale_lanes(y_ + column, head_.width, factor);
    store(hn::MulAdd(load(sums_ + column), factor, sum), sums_ + column);
  }

  const AttentionHead& head_;
  int64_t columns_;
  float* q_;
  float* y_;  ///< The sum of exp(score - top) * v so far.
  float* scores_;
  float* mask_;
  int64_t first_key_;
  int64_t end_key_ = 0;
  bool is_first_block_ = true;
  float tops_[kPanelWidth];
  float sums_[kPanelWidth];  ///< Of exp(score - top).
};

HWY_INLINE void attend_panel(AttentionHead head, int64_t begin, int64_t end, Tameness& tameness) {
  const int64_t later = std::min(head.queries - end, kPanelWidth);
  head.queries = end - begin;
  head.q.data = head.q.row(begin);
  head.bias.data = head.bias.row(begin);
  head.keep.data = head.keep.row(begin);
  head.first.data += begin * head.first.stride;
  head.end.data += begin * head.end.stride;
  head.y += begin * head.y_stride;
  QueryPanel panel(head);
  prefetch({head.y, head.y_stride}, head.queries, head.width);
  prefetch({head.q.row(head.queries), head.q.stride}, later, head.depth);
  int64_t visible = visible_keys(head);
  if (visible < head.keys && !tameness.holds()) visible = head.keys;
  panel.add_keys(0, visible);
  if (visible < head.keys && !panel.outweighs_hidden_keys()) panel.add_keys(visible, head.keys);
  panel.finish(tameness);
}

HWY_FLATTEN void attend_share(AttentionHead head, int64_t share, int64_t shares) {
  // Panels do not follow the shares, and so neither do the sums.
  const int64_t panels = divide_up(head.queries, kPanelWidth);
  const int64_t first = panels * share / shares;
  const int64_t last = panels * (share + 1) / shares;
  if (first == last) return;

  // The rows of a head lie far apart, where the tiles would wait for each in turn.
  const bool has_gaps = head.k.stride != head.depth || head.v.stride != head.width;
  if (const int64_t size = head.keys * (head.depth + head.width); has_gaps && size <= kMostGathered) {
    float* room = scratch<float>(Scratch::Handover, size);
    head.k = gather(head.k, head.keys, head.depth, room);
    head.v = gather(head.v, head.keys, head.width, room + head.keys * head.depth);
  }
  const auto start_of = [&](int64_t panel) {
    return std::min(divide_up(head.queries, kLanes) * panel / panels * kLanes, head.queries);
  };
  Tameness tameness(head);
  for (int64_t panel = first; panel < last; ++panel)
    attend_panel(head, start_of(panel), start_of(panel + 1), tameness);
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(attend_share);
HWY_EXPORT(attend_singly);

void attend_step_by_step(const AttentionHead& head, int64_t query) {
  HWY_DYNAMIC_DISPATCH(attend_singly)(head, query);
}

void attend(const AttentionHead& head, int64_t share, int64_t shares) {
  if (head.keys > 0) return HWY_DYNAMIC_DISPATCH(attend_share)(head, share, shares);
  for (int64_t i = share; i < head.queries; i += shares)
    std::fill_n(head.y + i * head.y_stride, head.width, 0.0F);
}

}  // namespace axil::kernels
#endif
