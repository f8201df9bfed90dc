// What the masks of an attention head hide, and whether hidden keys may be left unread.
#if defined(AXIL_KERNELS_ATTENTION_MASKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef AXIL_KERNELS_ATTENTION_MASKS_INL_H
#undef AXIL_KERNELS_ATTENTION_MASKS_INL_H
#else
#define AXIL_KERNELS_ATTENTION_MASKS_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "kernels/attention.h"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

/// A mask this low leaves a key no weight, unless its score is huge or no key fares better.
inline constexpr float kHidden = -1e30F;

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

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
