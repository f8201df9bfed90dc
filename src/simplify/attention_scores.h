// What exporters put between the two products of attention: scales, a soft cap, any number of biases, a mask
// that is filled in, and reshapes that split or join the batch and the heads.
#pragma once

#include <optional>
#include <vector>

#include "ops/layers/matmul.h"
#include "simplify/rewriter.h"

namespace axil::simplify {

/// A tensor, and the batch axes that the scores have where it meets them.
struct Operand {
  Value value;
  Dims batch;
};

struct Bias {
  Operand term;
  double scale = 1;
  bool is_masked = false;  ///< It comes before the mask is filled in.
};

struct Scores {
  Operand query;
  Operand transposed_key;
  Operand query_factor;  ///< A scale for each head or query, such as a learnt temperature.
  ops::Attention attention{1};
  std::vector<Bias> biases;
  Operand condition;  ///< Of a Where that puts the fill in the place of some scores.
  bool keeps_where_true = true;
  std::vector<Dims> batches;  ///< Each that the scores have on their way.

  bool is_product_alone() const { return biases.empty() && !condition.value && attention.softcap == 0; }
};

/// The scores, if `weights` is their softmax and nothing else uses it. `values` is the count of the values.
std::optional<Scores> find_scores(const Rewriter& r, Value weights, const Dim& values);

/// The axes before the last two.
inline Dims batch_of(const Rewriter& r, Value matrices) {
  const Dims shape = r.shape(matrices);
  return {shape.begin(), shape.end() - 2};
}

}  // namespace axil::simplify
