#include "kernels/attention.h"

#include <cmath>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/lowering.h"
#include "kernels/scratch.h"
#include "kernels/split_attention.h"
#include "kernels/target.h"
#include "ops/attention_steps.h"
#include "ops/layers/matmul.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Finds the operands of each head in one call.
class Heads {
 public:
  /// The last `head_axes` of the batch lie behind the queries in the result.
  Heads(const Call& call, const Attention& op, int head_axes)
      : call_(call), op_(op), rank_(call.out().rank() - 2) {
    const Shape& stored = call.out().shape();
    const auto queries = stored.end() - 2 - head_axes;
    std::copy(queries + 1, stored.end() - 1, std::copy(stored.begin(), queries, sizes_.begin()));
    per_row_ = element_count(batch().last(head_axes));
  }

  int64_t count() const { return element_count(batch()); }
  /// How many neighbouring heads have the same keys and values.
  int64_t group() const {
    const auto is_shared = [&](size_t input) { return head_stride(input) == 0; };
    return rank_ > 0 && is_shared(Attention::K) && is_shared(Attention::V) ? batch().back() : 1;
  }

  kernels::AttentionHead operator[](int64_t index) const {
    const int64_t queries = call_.in(Attention::Q).dim(-2);
    const int64_t width = call_.out().shape().back();
    return {
        .queries = queries,
        .keys = call_.in(Attention::K).dim(-2),
        .depth = call_.in(Attention::Q).shape().back(),
        .width = width,
        .scale = static_cast<float>(op_.scale),
        .softcap = static_cast<float>(op_.softcap),
        .fill = static_cast<float>(op_.fill),
        .sink = sink(index),
        .zero_nan_rows = op_.zero_nan_rows,
        .q = matrix(Attention::Q, index),
        .k = matrix(Attention::K, index),
        .v = matrix(Attention::V, index),
        .bias = matrix(Attention::Bias, index),
        .keep = matrix(Attention::Keep, index),
        .first = bound(Attention::First, index),
        .end = bound(Attention::End, index),
        .y = call_.out().data<float>() + (index / per_row_ * queries * per_row_ + index % per_row_) * width,
        .y_stride = per_row_ * width};
  }

  /// A group of heads of one query each, as one head with a query for each of them.
  kernels::AttentionHead as_one(int64_t first, int64_t count) const {
    kernels::AttentionHead head = (*this)[first];
    if (count == 1) return head;
    head.queries = count;
    head.q.stride = head_stride(Attention::Q);
    head.bias.stride = head_stride(Attention::Bias);
    head.keep.stride = head_stride(Attention::Keep);
    head.first.stride = head_stride(Attention::First);
    head.end.stride = head_stride(Attention::End);
    head.y_stride = head.width;
    return head;
  }

  float sink(int64_t index) const {
    return call_.has(Attention::Sink) ? *matrix(Attention::Sink, index).data : -HUGE_VALF;
  }

 private:
  std::span<const int64_t> batch() const { return std::span(sizes_).first(rank_); }

  int64_t head_stride(size_t input) const {
    if (!call_.has(input) || call_.in(input).rank() < 3) return 0;
    return call_.in(input).dim(-3) == 1 ? 0 : call_.in(input).strides().end()[-3];
  }
  kernels::Matrix matrix(size_t input, int64_t index) const {
    return call_.has(input) ? item_matrix(call_.in(input), batch(), index) : kernels::Matrix{};
  }
  kernels::KeyBound bound(size_t input, int64_t index) const {
    if (!call_.has(input)) return {};
    const Tensor& tensor = call_.in(input);
    return {tensor.data<int64_t>() + item_offset(tensor, 2, batch(), index), row_stride(tensor)};
  }

  const Call& call_;
  const Attention& op_;
  int rank_;
  std::array<int64_t, kMaxRank> sizes_{};
  int64_t per_row_;
};

/// For many queries: threads share the heads and their queries.
void attend_by_queries(const Heads& heads, int threads) {
  const kernels::AttentionHead first = heads[0];
  const double work = static_cast<double>(heads.count() * std::max<int64_t>(first.queries, 8)) *
                      static_cast<double>((first.keys + 16) * (first.depth + first.width + 32));
  threads = threads_worth(kernels::cycles_for(work), threads);
  const int64_t shares = shares_of_each(heads.count(), first.queries, threads);
  parallel_for(heads.count() * shares, threads,
               [&](int64_t index) { kernels::attend(heads[index / shares], index % shares, shares); });
}

/// For a few: threads share the keys, whose reading takes the time.
void attend_by_keys(const Heads& heads, int threads) {
  const kernels::AttentionHead first = heads[0];
  const int64_t group = first.queries == 1 ? heads.group() : 1;
  const int64_t queries = first.queries * group;
  const int64_t parts = divide_up(first.keys, kernels::keys_per_part(first.keys));
  const int64_t part_size = queries * kernels::partial_size(first.width);
  const int64_t tasks = heads.count() / group * parts;
  float* const partials = kernels::scratch<float>(kernels::Scratch::Shared, tasks * part_size);
  const int64_t cost = kernels::keys_per_part(first.keys) * (first.depth + first.width) * (queries + 8) / 16;
  parallel_ranges(tasks, cost, threads, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task)
      kernels::attend_to_part(heads.as_one(task / parts * group, group), task % parts,
                              partials + task * part_size);
  });
  parallel_ranges(heads.count() / group, parts * part_size / 4, threads, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      kernels::AttentionHead head = heads.as_one(index * group, group);
      for (int64_t query = 0; query < queries; ++query) {
        if (group > 1) head.sink = heads.sink(index * group + query);
        kernels::merge_parts(head, query, partials + index * parts * part_size);
      }
    }
  });
}

/// Reads its inputs where the projections left them, through the strides of their transposes. With heads, it
/// writes [..., T, heads, E], which is what the next projection wants.
struct FlashAttention {
  static constexpr std::string_view kName = "FlashAttention";
  static bool is_tuned() { return true; }

  Dims shape;  ///< Of the core operator's result.
  Attention attention;
  int head_axes;  ///< Two if the heads come in groups that share their keys.

  Axes stored_order() const {
    const int rank = static_cast<int>(shape.size());
    return moving_axis(rank, rank - 2, rank - 2 - head_axes);
  }

  Types infer(Inference& /*in*/) const { return float32_of(permuted(shape, stored_order())); }
  Dim flops(const Signature& in, const Dims& /*output*/) const { return Attention::flops(in, shape); }
  static Access access(size_t /*input*/) { return Access::DenseRows; }

  void run(const Call& call) const {
    // With so few queries, most lanes of a panel would be idle.
    constexpr int64_t kMostQueriesByKeys = 4;
    const Heads heads(call, attention, head_axes);
    const bool is_by_keys =
        call.in(Attention::Q).dim(-2) <= kMostQueriesByKeys && call.in(Attention::K).dim(-2) > 0;
    return is_by_keys ? attend_by_keys(heads, call.threads) : attend_by_queries(heads, call.threads);
  }
};

int count_head_axes(const Rewriter& r, const Node& node) {
  const int rank = r.rank(node.outputs[0]);
  if (rank < 4) return 0;
  const ir::Value keys = node.inputs[Attention::K];
  return rank > 4 && r.rank(keys) == rank && r.dim(keys, -3) == 1 ? 2 : 1;
}

ir::Value as_ones_and_zeros(Rewriter& r, ir::Value mask) {
  const ir::Value one = scalar(r, 1, DType::Float32);
  const ir::Value zero = scalar(r, 0, DType::Float32);
  const auto negation = r.find<Unary>(mask);
  return negation && negation->kind == UnaryKind::Not ? where(r, negation.input(), zero, one)
                                                      : where(r, mask, one, zero);
}

Replacement lower_attention(Rewriter& r, const Node& node, const Attention& op) {
  // Steps cannot leave keys unread.
  if (r.dtype(node.inputs[0]) == DType::Float64 && !node.input(Attention::First) &&
      !node.input(Attention::End))
    return ir::Value(expr::spelt_out(op, r, node.inputs));
  if (!is_float32(r, node.inputs[0])) return {};
  ir::Values inputs = node.inputs;
  inputs.resize(Attention::kInputs);
  if (inputs[Attention::Keep]) inputs[Attention::Keep] = as_ones_and_zeros(r, inputs[Attention::Keep]);
  for (size_t i = Attention::Bias; i < inputs.size(); ++i) {
    if (!inputs[i]) continue;
    Dims shape = r.shape(inputs[i]);
    shape.insert(shape.begin(), shape.size() < 2 ? 2 - shape.size() : 0, 1);
    inputs[i] = reshape(r, inputs[i], shape);
    const bool has_column_for_each_key = i == Attention::Bias || i == Attention::Keep;
    if (has_column_for_each_key) shape.back() = r.dim(inputs[Attention::K], -2);
    inputs[i] = expand(r, inputs[i], shape);
  }
  const FlashAttention lowered{r.shape(node.outputs[0]), op, count_head_axes(r, node)};
  return transpose(r, r.add(lowered, inputs), inverse(lowered.stored_order()));
}

}  // namespace

Rules attention_rules() { return {rule<lower_attention>("tiled attention")}; }

}  // namespace axil::cpu
