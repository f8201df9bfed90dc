#include "kernels/attention.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/rounding.h"
#include "base/watch.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/attention_masks-inl.h"
#include "kernels/attention_tiles-inl.h"
#include "kernels/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// The keys whose scores stay in L1, in whole tiles.
constexpr int64_t kMaxKeys = kPanelWidth <= 16 ? 132 : 66;
/// The most floats of keys and values that are worth a copy, and that a thread may keep room for.
constexpr int64_t kMostGathered = 1 << 20;

/// A head's keys or values. Its rows often lie far apart, where they would push each other out of the cache,
/// so they are copied side by side when they are first read.
class HeadRows {
 public:
  /// With no `room`, they are read where they lie.
  HeadRows(Matrix source, int64_t rows, int64_t columns, float* room)
      : source_(source), rows_(rows), columns_(columns), room_(source.stride == columns ? nullptr : room) {}

  HWY_INLINE Matrix read(int64_t first, int64_t count) {
    if (first > end_) begin_ = end_ = first;
    const int64_t known = std::exchange(end_, std::max(end_, first + count));
    if (room_ == nullptr) return {source_.row(first), source_.stride};
    copy(first, begin_);
    copy(known, end_);
    begin_ = std::min(begin_, first);
    return {room_ + first * columns_, columns_};
  }

  /// Those rows, unless they have been read.
  HWY_INLINE Upcoming unread(int64_t first, int64_t count) const {
    return {
        {source_.row(first), source_.stride}, first < end_ ? 0 : std::min(count, rows_ - first), columns_};
  }

 private:
  HWY_INLINE void copy(int64_t begin, int64_t end) const {
    const int64_t columns = columns_;
    for (int64_t row = begin; row < end; ++row) {
      const float* from = source_.row(row);
      float* to = room_ + row * columns;
      for_each_vector(columns, [&](int64_t i, int64_t n) HWY_ATTR { store(load(from + i, n), to + i, n); });
    }
  }

  Matrix source_;
  int64_t rows_;
  int64_t columns_;
  float* room_;
  // The rows that have been read.
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

/// What the panels of one head share.
struct HeadState {
  HeadRows keys;
  HeadRows values;
  Tameness tameness;
};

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
  /// `later` is the count of queries in the next panel.
  QueryPanel(const AttentionHead& head, HeadState& state, int64_t later)
      : head_(head),
        state_(state),
        upcoming_{{{{head.y, head.y_stride}, head.queries, head.width},
                   {{head.q.row(head.queries), head.q.stride}, later, head.depth}}},
        columns_(round_up(head.queries, kLanes)),
        q_(scratch<float>(Scratch::Task,
                          (head.depth + head.width + 2 * (kMaxKeys + kSpareRows)) * kPanelWidth)),
        y_(q_ + head.depth * kPanelWidth),
        scores_(y_ + (head.width + kSpareRows) * kPanelWidth),
        mask_(scores_ + (kMaxKeys + kSpareRows) * kPanelWidth),
        first_key_(head.keys),
        common_end_key_(head.keys) {
    std::fill_n(tops_, kPanelWidth, head.sink);
    std::fill_n(sums_, kPanelWidth, head.sink == -kInfinity ? 0.0F : 1.0F);
    take_columns(head.q, head.depth, q_);
    for (int64_t i = 0; i < columns_; i += kLanes) scale_lanes(q_ + i, head.depth, splat(head.scale));
    const bool has_bounds = head.first.data != nullptr || head.end.data != nullptr;
    for (int64_t query = 0; query < (has_bounds ? head.queries : 1); ++query) {
      first_key_ = std::min(first_key_, head.first_key(query));
      end_key_ = std::max(end_key_, head.end_key(query));
      common_first_key_ = std::max(common_first_key_, head.first_key(query));
      common_end_key_ = std::min(common_end_key_, head.end_key(query));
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
  HWY_INLINE void finish() {
    if (is_first_block_) std::fill_n(y_, head_.width * kPanelWidth, 0.0F);
    float flaws[kPanelWidth];
    for (int64_t i = 0; i < columns_; i += kLanes)
      store(scale_lanes(y_ + i, head_.width, hn::Div(splat(1), load(sums_ + i))), flaws + i);
    transpose({y_, kPanelWidth}, head_.width, head_.queries, head_.y, head_.y_stride);
    for (int64_t query = 0; query < head_.queries; ++query) {
      if (flaws[query] == 0) continue;
      if (sums_[query] == 0 && head_.zero_nan_rows && state_.tameness.holds()) {
        std::fill_n(head_.y + query * head_.y_stride, head_.width, 0.0F);
      } else {
        attend_singly(head_, query);
      }
    }
  }

 private:
  /// Also raises `tops` to the largest score of each query.
  HWY_INLINE void score_block(int64_t first, int64_t count, float* tops) {
    // Most blocks of a mask hide nothing.
    const Matrix bias = from_column(head_.bias, first);
    const Matrix keep = from_column(head_.keep, first);
    const bool has_bias = bias.data != nullptr && !all_equal(bias, head_.queries, count, 0);
    const bool has_fill = keep.data != nullptr && !all_equal(keep, head_.queries, count, 1);
    const bool has_bounds = first < common_first_key_ || first + count > common_end_key_;
    const bool is_final = !has_bias && !has_fill && !has_bounds && head_.softcap == 0;
    const Matrix keys = state_.keys.read(first, count);
    multiply_panel(
        {.rows = count,
         .depth = head_.depth,
         .a = keys,
         .a_step = 1,
         .b = q_,
         .c = scores_,
         .tops = is_final ? tops : nullptr,
         .upcoming = {state_.values.unread(first, count), state_.keys.unread(first + count, count)}},
        columns_);
    if (is_final) return;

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
    if (has_bias) {
      take_columns(bias, count, mask_);
      const float* const terms = mask_;
      const auto biased = [terms](Vec score, int64_t at)
                              HWY_ATTR { return hn::Add(score, load(terms + at)); };
      if (!has_bounds) return change_scores_and_tops(count, tops, biased);
      change_scores(count, biased);
    }
    if (has_bounds) hide_unread_keys(first, count);
    change_scores_and_tops(count, tops, [](Vec score, int64_t /*at*/) HWY_ATTR { return score; });
  }

  /// As change_scores(), and raises `tops` to the new scores.
  HWY_INLINE void change_scores_and_tops(int64_t keys, float* tops, auto change) {
    float* const scores = scores_;
    with_vectors(columns_ / kLanes, [&]<int kVectors>() HWY_ATTR {
      Vec top[kVectors];
      AXIL_UNROLL for (int v = 0; v < kVectors; ++v) top[v] = load(tops + v * kLanes);
      for (int64_t row = 0; row < keys * kPanelWidth; row += kPanelWidth) {
        AXIL_UNROLL for (int v = 0; v < kVectors; ++v) {
          const int64_t at = row + v * kLanes;
          const Vec score = change(load(scores + at), at);
          store(score, scores + at);
          top[v] = hn::Max(top[v], score);
        }
      }
      AXIL_UNROLL for (int v = 0; v < kVectors; ++v) store(top[v], tops + v * kLanes);
    });
  }

  HWY_INLINE void hide_unread_keys(int64_t first, int64_t count) {
    // Counted from the block's first key, and held to the block, where floats are exact.
    float begins[kPanelWidth] = {};
    float ends[kPanelWidth] = {};
    for (int64_t query = 0; query < head_.queries; ++query) {
      const int64_t begin = std::clamp<int64_t>(head_.first_key(query) - first, 0, count);
      const int64_t end = std::clamp<int64_t>(head_.end_key(query) - first, 0, count);
      begins[query] = static_cast<float>(begin);
      ends[query] = static_cast<float>(end);
    }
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
    float* const scores = scores_;
    const int64_t columns = columns_;
    for (int64_t row = 0; row < keys * kPanelWidth; row += kPanelWidth) {
      for (int64_t at = row; at < row + columns; at += kLanes)
        store(change(load(scores + at), at), scores + at);
    }
  }

  HWY_INLINE void add_block(int64_t first, int64_t count) {
    alignas(64) float tops[kPanelWidth];
    alignas(64) float factors[kPanelWidth];
    std::copy_n(tops_, kPanelWidth, tops);
    score_block(first, count, tops);
    for (int64_t i = 0; i < columns_; i += kLanes) store(weigh(i, count, load(tops + i)), factors + i);

    const Matrix values = state_.values.read(first, count);
    multiply_panel({.rows = head_.width,
                    .depth = count,
                    .a = {values.data, 1},
                    .a_step = values.stride,
                    .b = scores_,
                    .c = y_,
                    .factors = is_first_block_ ? nullptr : factors,
                    .upcoming = upcoming_},
                   columns_);
    upcoming_ = {};
    is_first_block_ = false;
  }

  /// From a row for each query to a lane for each.
  HWY_INLINE void take_columns(Matrix from, int64_t count, float* panel) const {
    if (from.stride == 0) {
      for (int64_t i = 0; i < count; ++i) {
        AXIL_UNROLL for (int v = 0; v < kPanelVectors; ++v)
            store(splat(from.data[i]), panel + i * kPanelWidth + v * kLanes);
      }
      return;
    }
    if (head_.queries < columns_) {
      float* const last_vector = panel + columns_ - kLanes;
      for (int64_t i = 0; i < count; ++i) store(splat(0), last_vector + i * kPanelWidth);
    }
    transpose(from, head_.queries, count, panel, kPanelWidth);
  }

  /// Returns zero in the lanes whose results are all finite, and NaN in the others.
  static HWY_INLINE Vec scale_lanes(float* panel, int64_t rows, Vec factor) {
    Vec flaws = splat(0);
    _Pragma("GCC unroll 4") for (; rows > 0; --rows, panel += kPanelWidth) {
      const Vec scaled = hn::Mul(load(panel), factor);
      store(scaled, panel);
      flaws = hn::Or(flaws, hn::Sub(scaled, scaled));
    }
    return flaws;
  }

  /// Turns one vector of queries' scores into weights. Returns the factor that brings their earlier sums to
  /// the new top score.
  HWY_INLINE Vec weigh(int64_t column, int64_t keys, Vec top) {
    float* const scores = scores_ + column;
    const Vec old_top = load(tops_ + column);
    store(top, tops_ + column);
    // While all is masked, the weights are zero and not the NaN of -inf less -inf.
    top = hn::IfThenZeroElse(hn::Eq(top, splat(-kInfinity)), top);

    Vec sum = splat(0);
    _Pragma("GCC unroll 4") for (float* at = scores, *end = at + keys * kPanelWidth; at != end;
                                 at += kPanelWidth) {
      const Vec weight = exp_to_zero(hn::Sub(load(at), top));
      store(weight, at);
      sum = hn::Add(sum, weight);
    }
    const Vec factor = exp_to_zero(hn::Sub(old_top, top));
    store(hn::MulAdd(load(sums_ + column), factor, sum), sums_ + column);
    return factor;
  }

  const AttentionHead& head_;
  HeadState& state_;
  std::array<Upcoming, 2> upcoming_;  ///< The results, and the next queries.
  int64_t columns_;
  float* q_;
  float* y_;  ///< The sum of exp(score - top) * v so far.
  float* scores_;
  float* mask_;
  // The keys that some query reads, and those that all do.
  int64_t first_key_;
  int64_t end_key_ = 0;
  int64_t common_first_key_ = 0;
  int64_t common_end_key_;
  bool is_first_block_ = true;
  float tops_[kPanelWidth];
  float sums_[kPanelWidth];  ///< Of exp(score - top).
};

HWY_INLINE void attend_panel(AttentionHead head, int64_t begin, int64_t end, HeadState& state) {
  const int64_t later = std::min(head.queries - end, kPanelWidth);
  head.queries = end - begin;
  head.q.data = head.q.row(begin);
  head.bias.data = head.bias.row(begin);
  head.keep.data = head.keep.row(begin);
  head.first.data += begin * head.first.stride;
  head.end.data += begin * head.end.stride;
  head.y += begin * head.y_stride;
  QueryPanel panel(head, state, later);
  int64_t visible = visible_keys(head);
  if (visible < head.keys && !state.tameness.holds()) visible = head.keys;
  panel.add_keys(0, visible);
  if (visible < head.keys && !panel.outweighs_hidden_keys()) panel.add_keys(visible, head.keys);
  panel.finish();
}

HWY_FLATTEN void attend_share(AttentionHead head, int64_t share, int64_t shares) {
  // Panels do not follow the shares, and so neither do the sums.
  const int64_t panels = divide_up(head.queries, kPanelWidth);
  const int64_t first = panels * share / shares;
  const int64_t last = panels * (share + 1) / shares;
  if (first == last) return;

  const int64_t size = head.keys * (head.depth + head.width);
  const bool has_gaps = head.k.stride != head.depth || head.v.stride != head.width;
  float* key_room = has_gaps && size <= kMostGathered ? scratch<float>(Scratch::Handover, size) : nullptr;
  float* value_room = key_room != nullptr ? key_room + head.keys * head.depth : nullptr;
  // One panel reads each key just once.
  HeadState state{{head.k, head.keys, head.depth, last - first > 1 ? key_room : nullptr},
                  {head.v, head.keys, head.width, value_room},
                  Tameness(head)};
  const auto start_of = [&](int64_t panel) {
    return std::min(divide_up(head.queries, kLanes) * panel / panels * kLanes, head.queries);
  };
  for (int64_t panel = first; panel < last; ++panel)
    attend_panel(head, start_of(panel), start_of(panel + 1), state);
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
