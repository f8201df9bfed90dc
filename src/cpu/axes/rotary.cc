#include "kernels/rotary.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/lowering.h"
#include "ops/attention_steps.h"

namespace axil::cpu {
namespace {

/// Reads its rows where the projection left them.
struct RowRotary {
  static constexpr std::string_view kName = "RowRotary";
  static bool is_tuned() { return true; }

  ops::Rotary rotary;

  static Types infer(Inference& in) { return {in.type(0)}; }
  Dims dims() const { return rotary.dims(); }
  static Dim flops(const Signature& in, const Dims& output) { return ops::Rotary::flops(in, output); }
  static Access access(size_t /*input*/) { return Access::DenseRows; }

  void run(const Call& call) const {
    const Tensor& out = call.out();
    const int64_t width = out.dim(-1);
    const int64_t rows = out.dim(-2);
    const int64_t pairs = rotary.pairs.evaluate(call.sizes);
    const std::span<const int64_t> batch = std::span(out.shape()).first(out.rank() - 2);
    parallel_ranges(element_count(batch) * rows, width / 2, call.threads, [&](int64_t begin, int64_t end) {
      for (int64_t next = 0; begin < end; begin = next) {
        next = std::min(end, round_up(begin + 1, rows));
        const auto matrix = [&](size_t input) {
          const kernels::Matrix item = item_matrix(call.in(input), batch, begin / rows);
          return kernels::Matrix{item.row(begin % rows), item.stride};
        };
        kernels::rotate_pairs({next - begin, width, pairs, rotary.is_interleaved, call.in(1).dim(-1) != pairs,
                               matrix(0), matrix(1), matrix(2), out.data<float>() + begin * width});
      }
    });
  }
};

Replacement lower_rotary(Rewriter& r, const Node& node, const ops::Rotary& op) {
  const expr::Exprs in = expr::exprs_of(r, node.inputs);
  const bool has_matrices = std::ranges::all_of(in, [](const expr::Expr& x) { return x.rank() >= 2; });
  if (has_matrices && is_float32(r, in[0])) return r.add(RowRotary{op}, node.inputs);
  return ir::Value(expr::spelt_out(op, in[0], in[1], in[2]));
}

}  // namespace

Rules rotary_rules() { return {rule<lower_rotary>("rotation by rows")}; }

}  // namespace axil::cpu
