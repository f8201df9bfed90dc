// Attention with relative positions multiplies each query by a table of all distances, and then picks those
// to its keys. A block of queries needs only a stretch of the table, and its products can stay in the cache.
#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/gemm/packing.h"
#include "cpu/indexing/slices.h"
#include "kernels/gemm/block.h"
#include "kernels/scratch.h"
#include "kernels/target.h"
#include "ops/layers/matmul.h"
#include "ops/movement/views.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// The columns that some rows pick, which the heads of a model share.
class PickedColumns {
 public:
  PickedColumns(int64_t most_picks, int64_t columns)
      : offsets_(kernels::scratch<int64_t>(kernels::Scratch::Pointers, most_picks)), columns_(columns) {}

  void read(const int64_t* indices, int64_t stride, int64_t rows, int64_t picks) {
    if (indices == indices_ && rows * picks == count_) return;
    indices_ = indices;
    count_ = rows * picks;
    int64_t lowest = columns_;
    int64_t highest = 0;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < picks; ++i) {
        const int64_t column = position_for(indices[row * stride + i], columns_);
        lowest = std::min(lowest, column);
        highest = std::max(highest, column);
        offsets_[row * picks + i] = row * columns_ + column;
      }
    }
    begin_ = lowest;
    end_ = highest + 1;
  }

  int64_t begin() const { return begin_; }
  int64_t end() const { return end_; }

  void pick(const float* products, float* y) const {
    const int64_t* offsets = offsets_;
    const int64_t count = count_;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) y[i] = products[offsets[i]];
  }

 private:
  int64_t* offsets_;
  int64_t columns_;
  const int64_t* indices_ = nullptr;
  int64_t count_ = 0;
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

/// (a [items, M, K], packed tables, indices [items, M, N]) -> y, with y[i, m, n] = (a[i] table)[m, indices[i,
/// m, n]]. The items take the tables in turn.
struct GatheredProduct {
  static constexpr std::string_view kName = "GatheredProduct";
  static bool is_tuned() { return true; }

  enum Input : uint8_t { Data, Tables, Indices };

  Dim columns;  ///< Of a table.

  static Types infer(Inference& in) { return float32_of(in.shape(Indices)); }
  Dims dims() const { return {columns}; }
  static Dim flops(const Signature& in, const Dims& output) {
    return 2 * product(output) * in.shape(Data).back();
  }
  static Access access(size_t input) { return input == Tables ? Access::Dense : Access::DenseRows; }

  void run(const Call& call) const {
    constexpr int64_t kBlockRows = 6 * kernels::kTileRows;
    const Tensor& a = call.in(Data);
    const Tensor& tables = call.in(Tables);
    const Tensor& indices = call.in(Indices);
    const int64_t items = indices.dim(0);
    const int64_t rows = indices.dim(1);
    const int64_t picks = indices.dim(2);
    const int64_t width = columns.evaluate(call.sizes);
    const int64_t panel_width = tables.dim(-1);
    const int64_t panel_size = a.dim(2) * panel_width;
    const int64_t block_rows = std::min(rows, kBlockRows);
    const auto cost =
        static_cast<int64_t>(kernels::cycles_for(static_cast<double>(a.dim(2) * width))) + picks;

    parallel_ranges(
        divide_up(rows, kBlockRows) * items, block_rows * cost, call.threads,
        [&](int64_t begin, int64_t end) {
          PickedColumns picked(block_rows * picks, width);
          float* products = kernels::scratch<float>(kernels::Scratch::Task, block_rows * width);
          for (int64_t task = begin; task < end; ++task) {
            const int64_t item = task % items;
            const int64_t row = task / items * kBlockRows;
            const int64_t count = std::min(kBlockRows, rows - row);
            picked.read(indices.data<int64_t>() + item * indices.strides()[0] + row * indices.strides()[1],
                        indices.strides()[1], count, picks);
            const int64_t panel = picked.begin() / panel_width;
            kernels::multiply(
                {.rows = count,
                 .columns = picked.end() - panel * panel_width,
                 .depth = a.dim(2),
                 .a = a.data<float>() + item * a.strides()[0] + row * a.strides()[1],
                 .a_stride = a.strides()[1],
                 .b = tables.data<float>() + (item % tables.dim(0) * tables.dim(1) + panel) * panel_size,
                 .panel_stride = panel_size,
                 .c = products + panel * panel_width,
                 .c_stride = width});
            picked.pick(products, call.out().data<float>() + (item * rows + row) * picks);
          }
        });
  }
};

/// The same stack of tables without its repeats, if it is one for each head that was tiled over the batch.
ir::Value without_repeats(Rewriter& r, ir::Value tables) {
  const auto turned = r.find<Transpose>(tables);
  const auto joined =
      turned && turned->order[0] == 0 ? r.find<Reshape>(turned.input()) : simplify::Found<Reshape>{};
  const auto repeated = joined ? r.find<Expand>(joined.input()) : simplify::Found<Expand>{};
  if (!repeated) return tables;
  const Dims once = r.shape(repeated.input());
  if (once.size() != 4 || once != Dims{1, repeated->shape[1], joined->shape[1], joined->shape[2]} ||
      !std::equal(once.begin() + 1, once.end(), repeated->shape.begin() + 1, repeated->shape.end()))
    return tables;
  return transpose(r, squeeze(r, repeated.input(), {0}), turned->order);
}

Replacement gather_from_product(Rewriter& r, const Node& node, const GatherElements& op) {
  const auto all = r.find_unshared<MatMul>(node.inputs[0]);
  if (!all || !is_float32(r, node.inputs[0]) || op.axis < 2 || op.axis != r.rank(node.inputs[0]) - 1)
    return {};
  const Dims shape = r.shape(node.outputs[0]);
  const Dims a = r.shape(all.input(0));
  const Dims b = r.shape(all.input(1));
  const Dims batch(shape.begin(), shape.end() - 2);
  // Tables that the items take in turn: their axes are the last of the batch.
  const auto table_axes = std::find_if(b.begin(), b.end() - 2, [](const Dim& size) { return size != 1; });
  const Dims table_batch(table_axes, b.end() - 2);
  if (!std::equal(a.begin(), a.end() - 1, shape.begin(), shape.end() - 1) || a.back() == 0 ||
      !std::equal(table_batch.rbegin(), table_batch.rend(), batch.rbegin()))
    return {};

  const auto as_stack = [&](ir::Value x) {
    const Dims sizes = r.shape(x);
    return reshape(r, x, {product(std::span(sizes).first(sizes.size() - 2)), sizes.end()[-2], sizes.back()});
  };
  const ir::Value tables = b.size() == 3 ? without_repeats(r, all.input(1)) : as_stack(all.input(1));
  const ir::Value indices = as_stack(cast(r, node.inputs[1], DType::Int64));
  return reshape(
      r, r.add(GatheredProduct{b.back()}, {as_stack(all.input(0)), PackedWeights{}.pack(r, tables), indices}),
      shape);
}

}  // namespace

Rules gathered_product_rules() { return {rule<gather_from_product>("gathered product")}; }

}  // namespace axil::cpu
