#include "kernels/attention.h"

#include <algorithm>

#include "base/rounding.h"
#include "kernels/gemm_block.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/panel-inl.h"
#include "kernels/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// The keys whose scores stay in L1.
constexpr int64_t kMaxKeys = 128;
/// The most floats of keys and values that are worth a copy, and that a thread may keep room for.
constexpr int64_t kMostGathered = 1 << 20;
constexpr float kHidden = -1e30F;

/// The keys up to the last that the mask shows to some query. Padding and causal masks hide those after it.
HWY_INLINE int64_t visible_keys(const AttentionHead& head) {
  if (head.bias.data == nullptr) return head.keys;
  int64_t visible = 1;
  for (int64_t query = head.bias.stride == 0 ? 0 : head.queries - 1; query >= 0; --query) {
    const float* bias = head.bias.row(query);
    int64_t end = head.keys;
    while (end > kLanes && hn::AllTrue(kFloats, hn::Le(load(bias + end - kLanes), splat(kHidden))))
      end -= kLanes;
    while (end > 1 && bias[end - 1] <= kHidden) --end;
    visible = std::max(visible, end);
  }
  return visible;
}

HWY_INLINE bool is_zero(Matrix matrix, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < (matrix.stride == 0 ? 1 : rows); ++row) {
    Vec bits = splat(0);
    for_each_vector(
        columns, [&](int64_t i, int64_t n) HWY_ATTR { bits = hn::Or(bits, load(matrix.row(row) + i, n)); });
    if (!hn::AllTrue(kFloats, hn::Eq(bits, splat(0)))) return false;
  }
  return true;
}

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

/// For so few queries that most lanes of a panel would be idle. Vectors run along the keys' rows.
HWY_NOINLINE HWY_FLATTEN void attend_singly(const AttentionHead& head) {
  float* scores = scratch<float>(Scratch::Task, head.keys);
  for (int64_t query = 0; query < head.queries; ++query) {
    const float* q = head.q.row(query);
    for (int64_t key = 0; key < head.keys; ++key) {
      Vec dot = splat(0);
      for_each_vector(head.depth, [&](int64_t i, int64_t n) HWY_ATTR {
        dot = hn::MulAdd(hn::Mul(load(q + i, n), splat(head.scale)), load(head.k.row(key) + i, n), dot);
      });
      scores[key] = sum_of(dot) + (head.bias.data != nullptr ? head.bias.row(query)[key] : 0);
    }
    const float sum = exponentiate(scores, largest_of(scores, head.keys), scores, head.keys);
    for_each_vector(head.width, [&](int64_t i, int64_t n) HWY_ATTR {
      Vec y = splat(0);
      for (int64_t key = 0; key < head.keys; ++key)
        y = hn::MulAdd(splat(scores[key]), load(head.v.row(key) + i, n), y);
      store(head.zero_nan_rows && !(sum > 0) ? splat(0) : hn::Div(y, splat(sum)),
            head.y + query * head.y_stride + i, n);
    });
  }
}

/// A panel of queries, one in each lane. The softmax then needs no sums across lanes, both products have
/// whole tiles however narrow the head, and keys and values need no packing.
class QueryPanel {
 public:
  explicit QueryPanel(const AttentionHead& head)
      : head_(head),
        columns_(round_up(head.queries, kLanes)),
        q_(scratch<float>(Scratch::Task, (head.depth + head.width + kMaxKeys) * kPanelWidth)),
        y_(q_ + head.depth * kPanelWidth),
        scores_(y_ + head.width * kPanelWidth) {
    std::fill_n(tops_, kPanelWidth, -kInfinity);
    take_columns(head.q, head.depth, q_);
    for (int64_t i = 0; i < columns_; i += kLanes) scale_lanes(q_ + i, head.depth, splat(head.scale));
  }

  HWY_INLINE void add_keys(int64_t begin, int64_t end) {
    const int64_t block = divide_up(end - begin, divide_up(end - begin, kMaxKeys));
    for (int64_t key = begin; key < end; key += block) add_block(key, std::min(block, end - key));
  }

  /// Whether each query has met a score that leaves no weight to a hidden key.
  HWY_INLINE bool outweighs_hidden_keys() const {
    return std::all_of(tops_, tops_ + head_.queries, [](float top) { return top > kHidden / 2; });
  }

  HWY_INLINE void finish() {
    for (int64_t i = 0; i < columns_; i += kLanes)
      scale_lanes(y_ + i, head_.width, hn::Div(splat(1), load(sums_ + i)));
    transpose({y_, kPanelWidth}, head_.width, head_.queries, head_.y, head_.y_stride);
    for (int64_t i = 0; i < head_.queries && head_.zero_nan_rows; ++i) {
      if (!(sums_[i] > 0)) std::fill_n(head_.y + i * head_.y_stride, head_.width, 0.0F);
    }
  }

 private:
  HWY_INLINE void add_block(int64_t first, int64_t count) {
    const Matrix bias{head_.bias.data != nullptr ? head_.bias.data + first : nullptr, head_.bias.stride};
    // Most blocks of a mask hide nothing.
    const bool has_bias = bias.data != nullptr && !is_zero(bias, head_.queries, count);
    if (has_bias) take_columns(bias, count, scores_);
    multiply({.rows = count,
              .columns = columns_,
              .depth = head_.depth,
              .a = head_.k.row(first),
              .a_stride = head_.k.stride,
              .b = q_,
              .c = scores_,
              .c_stride = kPanelWidth,
              .addend = has_bias ? scores_ : nullptr,
              .addend_stride = kPanelWidth});
    for (int64_t i = 0; i < columns_; i += kLanes) weigh(i, count, first == 0);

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
              .addend = first > 0 ? y_ : nullptr,
              .addend_stride = kPanelWidth});
  }

  /// From a row for each query to a lane for each.
  HWY_INLINE void take_columns(Matrix from, int64_t count, float* panel) const {
    for (int64_t i = 0; i < count && head_.queries < columns_; ++i)
      store(splat(0), panel + i * kPanelWidth + columns_ - kLanes);
    transpose(from, head_.queries, count, panel, kPanelWidth);
  }

  static HWY_INLINE void scale_lanes(float* panel, int64_t rows, Vec factor) {
    for (; rows > 0; --rows, panel += kPanelWidth) store(hn::Mul(load(panel), factor), panel);
  }

  /// Turns one vector of queries' scores into weights, and rescales their sums to the new top score.
  HWY_INLINE void weigh(int64_t column, int64_t keys, bool is_first) {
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
    if (!is_first) {
      const Vec factor = exp_below_overflow(hn::Sub(old_top, top));
      scale_lanes(y_ + column, head_.width, factor);
      sum = hn::MulAdd(load(sums_ + column), factor, sum);
    }
    store(sum, sums_ + column);
  }

  const AttentionHead& head_;
  int64_t columns_;
  float* q_;
  float* y_;  ///< The sum of exp(score - top) * v so far.
  float* scores_;
  float tops_[kPanelWidth];
  float sums_[kPanelWidth];  ///< Of exp(score - top).
};

HWY_INLINE void attend_panel(AttentionHead head, int64_t begin, int64_t end) {
  const int64_t later = std::min(head.queries - end, kPanelWidth);
  head.queries = end - begin;
  head.q.data = head.q.row(begin);
  head.bias.data = head.bias.row(begin);
  head.y += begin * head.y_stride;
  QueryPanel panel(head);
  prefetch({head.y, head.y_stride}, head.queries, head.width);
  prefetch({head.q.row(head.queries), head.q.stride}, later, head.depth);
  const int64_t visible = visible_keys(head);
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
  if (4 * head.queries <= kLanes) return attend_singly(head);

  // The rows of a head lie far apart, where the tiles would wait for each in turn.
  if (const int64_t size = head.keys * (head.depth + head.width); size <= kMostGathered) {
    float* room = scratch<float>(Scratch::Handover, size);
    head.k = gather(head.k, head.keys, head.depth, room);
    head.v = gather(head.v, head.keys, head.width, room + head.keys * head.depth);
  }
  const auto start_of = [&](int64_t panel) {
    return std::min(divide_up(head.queries, kLanes) * panel / panels * kLanes, head.queries);
  };
  for (int64_t panel = first; panel < last; ++panel) attend_panel(head, start_of(panel), start_of(panel + 1));
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(attend_share);

void attend(const AttentionHead& head, int64_t share, int64_t shares) {
  if (head.keys > 0) return HWY_DYNAMIC_DISPATCH(attend_share)(head, share, shares);
  for (int64_t i = share; i < head.queries; i += shares)
    std::fill_n(head.y + i * head.y_stride, head.width, 0.0F);
}

}  // namespace axil::kernels
#endif
