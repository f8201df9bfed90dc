#include "kernels/attention.h"

#include <cmath>

#include "base/parallel.h"
#include "cpu/lowering.h"
#include "kernels/target.h"
#include "ops/attention_steps.h"
#include "ops/layers/matmul.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Zero if one row stands for all.
int64_t row_stride(const Tensor& matrices) {
  return matrices.dim(-2) == 1 ? 0 : matrices.strides().end()[-2];
}

/// Reads its inputs where the projections left them, through the strides of their transposes. With heads, it
/// writes [..., T, heads, E], which is what the next projection wants.
struct FlashAttention {
  static constexpr std::string_view kName = "FlashAttention";
  static bool is_tuned() { return true; }

  Dims shape;  ///< Of the core operator's result.
  Attention attention;

  bool has_heads() const { return shape.size() >= 4; }
  Axes stored_order() const {
    const int rank = static_cast<int>(shape.size());
    return swapping_axes(rank, rank - 2, rank - (has_heads() ? 3 : 2));
  }

  Types infer(Inference& /*in*/) const { return float32_of(permuted(shape, stored_order())); }
  Dim flops(const Signature& in, const Dims& /*output*/) const { return Attention::flops(in, shape); }
  static Access access(size_t /*input*/) { return Access::DenseRows; }

  void run(const Call& call) const {
    const Tensor& out = call.out();
    const int64_t queries = call.in(0).dim(-2);
    const int64_t keys = call.in(1).dim(-2);
    const int64_t depth = call.in(0).dim(-1);
    const int64_t width = out.dim(-1);
    const int64_t heads = has_heads() ? out.dim(-2) : 1;
    std::array<int64_t, kMaxRank> sizes{};
    const std::span<int64_t> batch = std::span(sizes).first(out.rank() - 2);
    std::copy_n(out.shape().begin(), batch.size(), batch.begin());
    if (has_heads()) batch.back() = heads;

    const int64_t items = element_count(batch);
    // Even a single query has to read all the keys and values.
    const double work = static_cast<double>(items * std::max<int64_t>(queries, 8)) *
                        static_cast<double>((keys + 16) * (depth + width + 32));
    const int threads = threads_worth(kernels::cycles_for(work), call.threads);
    const int64_t shares = shares_of_each(items, queries, threads);
    parallel_for(items * shares, threads, [&](int64_t index) {
      const int64_t item = index / shares;
      const auto matrix = [&](size_t input) -> kernels::Matrix {
        if (!call.has(input)) return {};
        const Tensor& tensor = call.in(input);
        return {tensor.data<float>() + item_offset(tensor, 2, batch, item), row_stride(tensor)};
      };
      const auto bound = [&](size_t input) -> kernels::KeyBound {
        if (!call.has(input)) return {};
        const Tensor& tensor = call.in(input);
        return {tensor.data<int64_t>() + item_offset(tensor, 2, batch, item), row_stride(tensor)};
      };
      kernels::attend({.queries = queries,
                       .keys = keys,
                       .depth = depth,
                       .width = width,
                       .scale = static_cast<float>(attention.scale),
                       .softcap = static_cast<float>(attention.softcap),
                       .fill = static_cast<float>(attention.fill),
                       .sink = call.has(Attention::Sink) ? *matrix(Attention::Sink).data : -HUGE_VALF,
                       .zero_nan_rows = attention.zero_nan_rows,
                       .q = matrix(Attention::Q),
                       .k = matrix(Attention::K),
                       .v = matrix(Attention::V),
                       .bias = matrix(Attention::Bias),
                       .keep = matrix(Attention::Keep),
                       .first = bound(Attention::First),
                       .end = bound(Attention::End),
                       .y = out.data<float>() + (item / heads * queries * heads + item % heads) * width,
                       .y_stride = heads * width},
                      index % shares, shares);
    });
  }
};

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
  const FlashAttention lowered{r.shape(node.outputs[0]), op};
  return transpose(r, r.add(lowered, inputs), lowered.stored_order());
}

}  // namespace

Rules attention_rules() { return {rule<lower_attention>("tiled attention")}; }

}  // namespace axil::cpu
