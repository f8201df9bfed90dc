// Attention whose weights are read elsewhere, as Whisper's are for timestamps, has to store them. It need not
// store the scores too.
#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/gemm/packing.h"
#include "kernels/gemm/block.h"
#include "kernels/normalize.h"
#include "kernels/target.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// (a, packed b) -> the softmax of each row of a b.
struct ProductSoftmax {
  static constexpr std::string_view kName = "ProductSoftmax";
  static bool is_tuned() { return true; }
  static constexpr int64_t kBlockRows = 3 * kernels::kTileRows;

  Dims shape;

  Types infer(Inference& /*in*/) const { return float32_of(shape); }
  static Dim flops(const Signature& in, const Dims& output) {
    return MatMul::flops(in, output) + Softmax::flops(in, output);
  }
  static Access access(size_t input) { return input == 0 ? Access::DenseRows : Access::Dense; }

  static void run(const Call& call) {
    const Tensor& y = call.out();
    const std::span batch = std::span(y.shape()).first(y.rank() - 2);
    const int64_t rows = y.dim(-2);
    const int64_t columns = y.dim(-1);
    const int64_t depth = call.in(0).dim(-1);
    const int64_t blocks = divide_up(rows, kBlockRows);
    const auto cost =
        static_cast<int64_t>(kernels::cycles_for(static_cast<double>(kBlockRows * columns * (depth + 16))));
    parallel_ranges(element_count(batch) * blocks, cost, call.threads, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t item = task / blocks;
        const int64_t row = task % blocks * kBlockRows;
        const int64_t count = std::min(kBlockRows, rows - row);
        const kernels::Matrix a = item_matrix(call.in(0), batch, item);
        float* scores = y.data<float>() + (item * rows + row) * columns;
        kernels::multiply({.rows = count,
                           .columns = columns,
                           .depth = depth,
                           .a = a.row(row),
                           .a_stride = a.stride,
                           .b = floats(call, 1) + item_offset(call.in(1), 3, batch, item),
                           .panel_stride = depth * call.in(1).dim(-1),
                           .c = scores,
                           .c_stride = columns});
        kernels::softmax(scores, scores, count, columns, false, 1);
      }
    });
  }
};

Replacement fuse_product_softmax(Rewriter& r, const Node& node, const Softmax& op) {
  // Fewer scores stay in the cache anyway. Each block reads all of b, which must stay there too.
  constexpr int64_t kFewestColumns = 256;
  constexpr int64_t kMostDepth = 128;
  const auto scores = r.find_unshared<MatMul>(node.inputs[0]);
  if (!scores || op != Softmax{r.rank(node.inputs[0]) - 1} || !is_float32(r, node.inputs[0]) ||
      r.is_constant(scores.input(1)))
    return {};
  const Dims shape = r.shape(node.outputs[0]);
  const Dim depth = r.dim(scores.input(0), -1);
  const auto is_under = [](const Dim& size, int64_t bound) {
    return size.is_constant() && size.value() < bound;
  };
  if (is_under(shape.back(), kFewestColumns) || is_under(shape.end()[-2], ProductSoftmax::kBlockRows) ||
      !is_under(depth, kMostDepth + 1))
    return {};
  return r.add(ProductSoftmax{shape}, {scores.input(0), PackedWeights{}.pack(r, scores.input(1))});
}

}  // namespace

Rules product_softmax_rules() { return {rule<fuse_product_softmax>("softmax into a product")}; }

}  // namespace axil::cpu
