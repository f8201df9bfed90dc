#include "kernels/split_attention.h"

#include <cmath>

#include "base/rounding.h"
#include "kernels/scratch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/split_attention.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/panel-inl.h"
#include "kernels/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace axil::kernels::HWY_NAMESPACE {

// A partial result is the weighted sum of the values, and then these.
enum PartialField : uint8_t { kTop, kTotalWeight };

/// The keys that stay in L1 while each query takes its turn.
constexpr int64_t kKeysAtOnce = 16;

/// Lane i of the result is the sum of the lanes of vector i.
template <int kCount>
HWY_INLINE Vec sums_of(const Vec* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
#if HWY_TARGET == HWY_SCALAR
    return vectors[0];
#else
    const Vec low = sums_of<kCount / 2>(vectors);
    const Vec high = sums_of<kCount / 2>(vectors + kCount / 2);
    return hn::Add(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
#endif
  }
}

/// The products of a query with up to one key for each lane.
HWY_INLINE Vec dots_with_keys(const AttentionHead& head, int64_t query, int64_t first, int64_t count) {
  const float* q = head.q.row(query);
  const float* keys = head.k.row(first);
  Vec dots[kLanes];
  AXIL_UNROLL for (Vec& dot : dots) dot = splat(0);
  for_each_vector(head.depth, [&](int64_t i, int64_t n) HWY_ATTR AXIL_INLINE {
    const Vec scaled = hn::Mul(load(q + i, n), splat(head.scale));
    const float* key = keys + i;
    AXIL_UNROLL for (int64_t lane = 0; lane < kLanes; ++lane) {
      dots[lane] = hn::MulAdd(scaled, load(key, n), dots[lane]);
      if (lane + 1 < count) key = opaque(key + head.k.stride);
    }
  });
  return sums_of<kLanes>(dots);
}

HWY_INLINE Vec scores_of(const AttentionHead& head, int64_t query, int64_t first, int64_t count) {
  Vec scores = count == kLanes ? dots_with_keys(head, query, first, kLanes)
                               : dots_with_keys(head, query, first, count);
  if (head.softcap > 0) scores = hn::Mul(splat(head.softcap), tanh(hn::Div(scores, splat(head.softcap))));
  if (head.keep.data != nullptr) {
    const auto is_filled = hn::Eq(load(head.keep.row(query) + first, count), splat(0));
    scores = hn::IfThenElse(is_filled, splat(head.fill), scores);
  }
  return head.bias.data != nullptr ? hn::Add(scores, load(head.bias.row(query) + first, count)) : scores;
}

template <int kVectors>
HWY_INLINE void add_weighted_rows(const float* weights, Matrix values, int64_t rows, int64_t columns,
                                  float* y) {
  Vec sums[kVectors];
  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] = load(y + v * kLanes, columns);
  for (int64_t row = 0; row < rows; ++row) {
    AXIL_UNROLL for (int v = 0; v < kVectors; ++v) sums[v] =
        hn::MulAdd(splat(weights[row]), load(values.row(row) + v * kLanes, columns), sums[v]);
  }
  AXIL_UNROLL for (int v = 0; v < kVectors; ++v) store(sums[v], y + v * kLanes, columns);
}

HWY_INLINE void add_values(const AttentionHead& head, const float* weights, int64_t first, int64_t count,
                           float* y) {
  constexpr int kVectors = 4;
  const float* values = head.v.row(first);
  int64_t i = 0;
  for (; i + kVectors * kLanes <= head.width; i += kVectors * kLanes)
    add_weighted_rows<kVectors>(weights, {values + i, head.v.stride}, count, kLanes, y + i);
  for (; i < head.width; i += kLanes)
    add_weighted_rows<1>(weights, {values + i, head.v.stride}, count, head.width - i, y + i);
}

/// The keys from `begin` up to `end`.
struct KeyRange {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
  KeyRange within(int64_t first, int64_t last) const {
    return {std::clamp(first, begin, end), std::clamp(std::max(first, last), begin, end)};
  }
  KeyRange read_by(const AttentionHead& head, int64_t query) const {
    return within(head.first_key(query), head.end_key(query));
  }
  /// The part of a block for which one of several queries sends.
  KeyRange share(int64_t block, int64_t query, int64_t queries) const {
    return within(block + kKeysAtOnce * query / queries, block + kKeysAtOnce * (query + 1) / queries);
  }
};

HWY_INLINE void prefetch_rows(Matrix matrix, KeyRange rows, int64_t columns) {
  for (int64_t row = rows.begin; row < rows.end; ++row) prefetch(matrix.row(row), columns);
}

HWY_FLATTEN void attend_to_keys(const AttentionHead& head, int64_t part, float* partials) {
  const int64_t size = keys_per_part(head.keys);
  const KeyRange whole = KeyRange{0, head.keys}.within(part * size, (part + 1) * size);
  const int64_t stride = partial_size(head.width);
  float* const room = scratch<float>(Scratch::Task, head.queries * size);
  const auto weights_at = [&](int64_t query, int64_t key) { return room + query * size + key - whole.begin; };

  // The values arrive while the keys are read, and the next part's keys while the values are.
  for (int64_t block = whole.begin; block < whole.end; block += kKeysAtOnce) {
    for (int64_t query = 0; query < head.queries; ++query) {
      const KeyRange keys = whole.within(block, block + kKeysAtOnce).read_by(head, query);
      if (keys.size() > 0) prefetch_rows(head.v, whole.share(block, query, head.queries), head.width);
      for (int64_t key = keys.begin; key < keys.end; key += kLanes) {
        const int64_t count = std::min(kLanes, keys.end - key);
        store(scores_of(head, query, key, count), weights_at(query, key), count);
      }
    }
  }
  for (int64_t query = 0; query < head.queries; ++query) {
    const KeyRange keys = whole.read_by(head, query);
    float* weights = weights_at(query, keys.begin);
    float* partial = partials + query * stride;
    const float top = largest_of(weights, keys.size());
    std::fill_n(partial, head.width, 0.0F);
    partial[head.width + kTop] = top;
    // While all is masked, the weights are zero and not the NaN of -inf less -inf.
    partial[head.width + kTotalWeight] =
        exponentiate(weights, top == -kInfinity ? 0 : top, weights, keys.size());
  }
  for (int64_t block = whole.begin; block < whole.end; block += kKeysAtOnce) {
    for (int64_t query = 0; query < head.queries; ++query) {
      const KeyRange keys = whole.within(block, block + kKeysAtOnce).read_by(head, query);
      if (keys.size() == 0) continue;
      prefetch_rows(head.k, KeyRange{0, head.keys}.share(block + size, query, head.queries), head.depth);
      add_values(head, weights_at(query, keys.begin), keys.begin, keys.size(), partials + query * stride);
    }
  }
}

/// Returns whether the result is finite.
HWY_FLATTEN bool merge_partials(const AttentionHead& head, int64_t query, const float* partials) {
  const int64_t parts = divide_up(head.keys, keys_per_part(head.keys));
  const int64_t stride = head.queries * partial_size(head.width);
  const Matrix own{partials + query * partial_size(head.width), stride};
  float* factors = scratch<float>(Scratch::Task, parts + 1);
  for (int64_t part = 0; part < parts; ++part) factors[part] = own.row(part)[head.width + kTop];
  factors[parts] = head.sink;
  exponentiate(factors, largest_of(factors, parts + 1), factors, parts + 1);
  float total = factors[parts];
  for (int64_t part = 0; part < parts; ++part)
    total += factors[part] * own.row(part)[head.width + kTotalWeight];

  float* y = head.y + query * head.y_stride;
  Vec flaws = splat(0);
  for_each_vector(head.width, [&](int64_t i, int64_t n) HWY_ATTR {
    Vec sum = splat(0);
    for (int64_t part = 0; part < parts; ++part)
      sum = hn::MulAdd(splat(factors[part]), load(own.row(part) + i, n), sum);
    sum = hn::Div(sum, splat(total));
    store(sum, y + i, n);
    flaws = hn::Add(flaws, hn::Sub(sum, sum));
  });
  return sum_of(flaws) == 0;
}

}  // namespace axil::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace axil::kernels {

HWY_EXPORT(attend_to_keys);
HWY_EXPORT(merge_partials);

int64_t keys_per_part(int64_t keys) {
  constexpr int64_t kGranule = 32;
  constexpr int64_t kMost = 256;
  constexpr int64_t kWantedParts = 8;
  return std::clamp(round_up(keys / kWantedParts, kGranule), kGranule, kMost);
}

// Whole cache lines, as different threads write them.
int64_t partial_size(int64_t width) { return round_up(width + 2, 16); }

void attend_to_part(const AttentionHead& head, int64_t part, float* partials) {
  HWY_DYNAMIC_DISPATCH(attend_to_keys)(head, part, partials);
}

void merge_parts(const AttentionHead& head, int64_t query, const float* partials) {
  // A sum may have overflowed before it was divided, or every key may be hidden.
  if (!HWY_DYNAMIC_DISPATCH(merge_partials)(head, query, partials)) attend_step_by_step(head, query);
}

}  // namespace axil::kernels
#endif
