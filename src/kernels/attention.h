#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/transpose.h"

namespace axil::kernels {

/// A position among the keys for each query. Null for none.
struct KeyBound {
  const int64_t* data = nullptr;
  int64_t stride = 0;
};

/// One head of ops::Attention, which explains the operands.
struct AttentionHead {
  int64_t queries;
  int64_t keys;
  int64_t depth;  ///< Of q and k.
  int64_t width;  ///< Of v and y.
  float scale;
  float softcap;
  float fill;
  float sink;  ///< Minus infinity for none.
  bool zero_nan_rows;
  Matrix q, k, v;
  Matrix bias;  ///< Null for none.
  Matrix keep;  ///< Ones and zeros, or null.
  KeyBound first, end;
  float* y;
  int64_t y_stride;

  int64_t first_key(int64_t query) const { return position(first, query, 0); }
  int64_t end_key(int64_t query) const { return position(end, query, keys); }
  int64_t position(KeyBound bound, int64_t query, int64_t otherwise) const {
    return bound.data != nullptr ? std::clamp<int64_t>(bound.data[query * bound.stride], 0, keys) : otherwise;
  }
};

/// Flash attention: scores exist only one cache-sized block at a time. Computes one of several shares of the
/// queries, on one thread.
void attend(const AttentionHead& head, int64_t share, int64_t shares);

/// One query, as the operator is defined. It is slow, and right for any values.
void attend_step_by_step(const AttentionHead& head, int64_t query);

}  // namespace axil::kernels
