#include "cpu/lower.h"

#include "cpu/gemm/half_weights.h"
#include "cpu/lowering.h"
#include "kernels/target.h"

namespace axil::cpu {
namespace {

std::array<Rules, 4> passes(bool tidy) {
  using simplify::joined;
  const Rules cleanup = tidy ? simplify::cleanup_rules() : Rules();
  // A norm over the channels is recognised only once they are last.
  const Rules motion =
      tidy ? joined({simplify::slice_rules(), simplify::transpose_rules(simplify::Sinking::ChannelsLast),
                     simplify::norm_rules()})
           : Rules();
  // Each pass needs the one before to be complete: layout decides what is adjacent, and only what no product
  // has taken into its epilogue is left for chains.
  return {
      joined({cleanup, cache_rules(), decoder_idiom_rules(), quantized_rules(), weight_only_rules(),
              upsampled_part_rules(), upsampled_convolution_rules(), pixel_shuffle_rules()}),
      joined({cleanup, dequantized_weight_rules(), conv_transpose_rules(), convolution_rules(),
              byte_pool_rules(), pool_rules(), arg_max_pool_rules(), integer_convolution_rules(),
              unrolled_window_rules(), attention_rules(), sampling_rules(), gathered_product_rules(),
              product_softmax_rules(), broadcast_rules(), group_norm_layout_rules(), motion}),
      joined({cleanup, integer_product_rules(), typed_gemm_rules(), gemm_rules(), int8_block_rules(),
              block_quantized_rules(), recurrent_rules(), normalization_rules(), group_norm_fusion_rules(),
              rotary_rules(), reduction_rules(), resize_rules(), ordering_rules(), fourier_rules(),
              quantized_add_rules(), integer_epilogue_rules(), epilogue_rules(), resize_sum_rules()}),
      joined({joined_channel_rules(), band_rules(), resize_layout_rules(), pointwise_rules(), run_rules(),
              gather_rules()}),
  };
}

}  // namespace

void lower(ir::Graph& graph, simplify::Journal& journal, bool tidy) {
  static const std::array kTidy = passes(true);
  static const std::array kKernelsOnly = passes(false);
  kernels::apply_target_limit();
  // Tables of indices and masks that are the same in every run are worth a megabyte or two each.
  constexpr int64_t kMaxGrowth = 1 << 18;
  note_half_weights(graph);
  const std::span all(tidy ? kTidy : kKernelsOnly);
  Rewriter::run(graph, all.front(), journal, kMaxGrowth);
  // Quantised convolutions have been taken by now, and the rest are not yet channels-last.
  join_narrow_siblings(graph, journal);
  for (const Rules& rules : all.subspan(1, all.size() - 2)) Rewriter::run(graph, rules, journal, kMaxGrowth);
  // A gate's multiplication must not have gone into a chain yet.
  join_sibling_products(graph, journal);
  Rewriter::run(graph, simplify::joined({channel_rules(), excitation_rules()}), journal, kMaxGrowth);
  Rewriter::run(graph, all.back(), journal, kMaxGrowth);
  simplify::rewrite_bodies(graph, [&](ir::Graph& body) { lower(body, journal, tidy); });
}

}  // namespace axil::cpu
