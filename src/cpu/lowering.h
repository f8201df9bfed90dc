// Shared by the operators that lowering makes. Most work on float32, and carry the shape that the core
// operator's rule has already worked out and checked.
#pragma once

#include <algorithm>
#include <numeric>

#include "graph/inference.h"
#include "kernels/elementwise/float32.h"
#include "kernels/transpose.h"
#include "ops/compose.h"
#include "simplify/rules.h"

namespace axil::cpu {

using ir::Access;
using ir::Call;
using ir::Inference;
using ir::Node;
using ir::Signature;
using ir::Types;
using simplify::Replacement;
using simplify::Rewriter;
using simplify::rule;
using simplify::Rules;

// In the order in which lower() applies them.
Rules cache_rules();
Rules decoder_idiom_rules();
Rules quantized_rules();
Rules weight_only_rules();
Rules upsampled_part_rules();
Rules upsampled_convolution_rules();
Rules pixel_shuffle_rules();
Rules dequantized_weight_rules();
Rules conv_transpose_rules();
Rules convolution_rules();
Rules byte_pool_rules();
Rules pool_rules();
Rules arg_max_pool_rules();
Rules integer_convolution_rules();
Rules unrolled_window_rules();
Rules attention_rules();
Rules sampling_rules();
Rules integer_product_rules();
Rules gathered_product_rules();
Rules product_softmax_rules();
Rules broadcast_rules();
Rules group_norm_layout_rules();
Rules typed_gemm_rules();
Rules gemm_rules();
Rules int8_block_rules();
Rules block_quantized_rules();
Rules recurrent_rules();
Rules normalization_rules();
Rules group_norm_fusion_rules();
Rules rotary_rules();
Rules reduction_rules();
Rules resize_rules();
Rules ordering_rules();
Rules fourier_rules();
Rules quantized_add_rules();
Rules integer_epilogue_rules();
Rules epilogue_rules();
Rules resize_sum_rules();
Rules channel_rules();
Rules excitation_rules();
Rules joined_channel_rules();
Rules band_rules();
Rules resize_layout_rules();
Rules pointwise_rules();
Rules run_rules();
Rules gather_rules();

/// Makes one convolution of those with few filters that share their image. See conv/narrow_siblings.cc.
void join_narrow_siblings(ir::Graph& graph, simplify::Journal& journal);
/// Makes one step of the products that share their data. See gemm/siblings.cc.
void join_sibling_products(ir::Graph& graph, simplify::Journal& journal);

inline bool is_float32(const Rewriter& r, ir::Value value) { return r.dtype(value) == DType::Float32; }

/// Left out, or of one element.
inline bool is_single(const Rewriter& r, ir::Value value) { return !value || product(r.shape(value)) == 1; }

/// Whether an operand varies along no axis but the last.
inline bool is_per_column(const Rewriter& r, ir::Value value, const Dim& columns) {
  return is_single(r, value) || (r.dim(value, -1) == columns && product(r.shape(value)) == columns);
}

inline Types float32_of(const Dims& shape) { return {{DType::Float32, shape}}; }

/// Null if the input is left out.
inline const float* floats(const Call& call, size_t index) {
  return call.has(index) ? call.in(index).data<float>() : nullptr;
}

/// The kernels' form of a function, if they have one.
std::optional<kernels::Activation> as_activation(const ops::Unary& op);

/// Into how many parts to split each item of `rows` rows. Each part repeats some work, so items are split
/// only to keep the threads even.
inline int64_t shares_of_each(int64_t items, int64_t rows, int threads) {
  return items >= 8 * threads ? 1 : std::min(threads / std::gcd<int64_t>(items, threads), rows);
}

/// Where item `index` of a batch starts in a tensor whose leading axes broadcast to that batch. The last
/// `item_rank` axes make up one item.
inline int64_t item_offset(const Tensor& tensor, int item_rank, std::span<const int64_t> batch,
                           int64_t index) {
  int64_t offset = 0;
  for (int axis = tensor.rank() - item_rank - 1; axis >= 0; --axis, batch = batch.first(batch.size() - 1)) {
    if (tensor.shape()[axis] != 1) offset += index % batch.back() * tensor.strides()[axis];
    index /= batch.back();
  }
  return offset;
}

/// Zero if one row stands for all.
inline int64_t row_stride(const Tensor& matrices) {
  return matrices.shape().end()[-2] == 1 ? 0 : matrices.strides().end()[-2];
}

/// That item of a stack of float32 matrices whose rows have no gaps.
inline kernels::Matrix item_matrix(const Tensor& tensor, std::span<const int64_t> batch, int64_t index) {
  return {tensor.data<float>() + item_offset(tensor, 2, batch, index), row_stride(tensor)};
}

}  // namespace axil::cpu
