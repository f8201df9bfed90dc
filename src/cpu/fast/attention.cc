#include "kernels/attention.h"

#include "base/parallel.h"
#include "cpu/fast/common.h"
#include "kernels/target.h"
#include "ops/matmul.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Reads its inputs where the projections left them, through the strides of their transposes. With heads, it
/// writes [..., T, heads, E], which is what the next projection wants.
struct TiledAttention {
  static constexpr std::string_view kName = "Attention";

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
        return {tensor.data<float>() + item_offset(tensor, 2, batch, item),
                tensor.dim(-2) == 1 ? 0 : tensor.strides().end()[-2]};
      };
      kernels::attend({.queries = queries,
                       .keys = keys,
                       .depth = depth,
                       .width = width,
                       .scale = static_cast<float>(attention.scale),
                       .zero_nan_rows = attention.zero_nan_rows,
                       .q = matrix(0),
                       .k = matrix(1),
                       .v = matrix(2),
                       .bias = matrix(3),
                       .y = out.data<float>() + (item / heads * queries * heads + item % heads) * width,
                       .y_stride = heads * width},
                      index % shares, shares);
    });
  }
};

Replacement lower_attention(Rewriter& r, const Node& node, const Attention& op) {
  if (!is_float32(r, node.inputs[0])) return {};
  ir::Values inputs = node.inputs;
  if (node.input(3)) {
    Dims rows = r.shape(inputs[3]);
    rows.insert(rows.begin(), rows.size() < 2 ? 2 - rows.size() : 0, 1);
    inputs[3] = reshape(r, inputs[3], rows);
    rows.back() = r.dim(inputs[1], -2);
    inputs[3] = expand(r, inputs[3], rows);
  }
  const TiledAttention lowered{r.shape(node.outputs[0]), op};
  return transpose(r, r.add(lowered, inputs), lowered.stored_order());
}

}  // namespace

Rules attention_rules() { return {rule<lower_attention>("tiled attention")}; }

}  // namespace axil::cpu
