#include "cpu/lower.h"

#include "cpu/fast/common.h"
#include "kernels/target.h"

namespace axil::cpu {

void lower(ir::Graph& graph, simplify::Journal& journal) {
  using simplify::cleanup_rules;
  using simplify::joined;
  kernels::apply_target_limit();
  // Each pass needs the one before to be complete: layout decides what is adjacent, and only what no product
  // has taken into its epilogue is left for chains.
  static const std::array kPasses{
      joined({cleanup_rules(), quantized_rules()}),
      joined({cleanup_rules(), conv_transpose_rules(), convolution_rules(), pool_rules(), integer_rules(),
              attention_rules(), simplify::slice_rules(),
              simplify::transpose_rules(simplify::Sinking::ChannelsLast)}),
      joined({cleanup_rules(), gemm_rules(), coded_gemm_rules(), recurrent_rules(), axis_rules(),
              code_sum_rules(), integer_epilogue_rules(), epilogue_rules()}),
      joined({band_rules(), pointwise_rules(), mask_rules(), run_rules(), gather_rules()}),
  };
  // Tables of indices and masks that are the same in every run are worth a megabyte or two each.
  constexpr int64_t kMaxGrowth = 1 << 18;
  for (const Rules& rules : kPasses) Rewriter::run(graph, rules, journal, kMaxGrowth);
  simplify::rewrite_bodies(graph, [&](ir::Graph& body) { lower(body, journal); });
}

}  // namespace axil::cpu
