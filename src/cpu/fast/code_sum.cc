// The sum of two quantised tensors, which ends every residual block, goes from codes to codes in registers.
#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/fast/codes.h"
#include "ops/quantize.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// (a, scale, zero point?, b, scale, zero point?, scale, zero point?)
struct CodeSum {
  static constexpr std::string_view kName = "CodeSum";

  Type type;

  Types infer(Inference& /*in*/) const { return {type}; }
  static Dim flops(const Signature& /*in*/, const Dims& output) { return product(output); }

  void run(const Call& call) const {
    const auto coding = [&](DType dtype, size_t scale) {
      return coding_of(dtype, &call.in(scale), given(call, scale + 1));
    };
    const Tensor& a = call.in(0);
    const Tensor& b = call.in(3);
    constexpr int64_t kBlock = 256;
    parallel_ranges(divide_up(a.size(), kBlock), kBlock / 2, call.threads, [&](int64_t begin, int64_t end) {
      const int64_t start = begin * kBlock;
      kernels::add_codes(coding(a.dtype(), 1), codes(a) + start, coding(b.dtype(), 4), codes(b) + start,
                         coding(type.dtype, 6), reinterpret_cast<uint8_t*>(call.out().bytes()) + start,
                         std::min(end * kBlock, a.size()) - start);
    });
  }
};

Replacement add_codes(Rewriter& r, const Node& node, const Quantize& op) {
  const auto sum = r.find_unshared<Binary>(node.inputs[0]);
  if (!sum || sum->kind != BinaryKind::Add || !is_per_tensor_coding(r, node, node.inputs[0], node.outputs[0]))
    return {};
  const Dims shape = r.shape(node.outputs[0]);
  ir::Values inputs;
  for (const ir::Value term : sum.node->inputs) {
    const auto coded = r.find<Dequantize>(term);
    if (!coded || !is_per_tensor_coding(r, *coded.node, term, coded.input()) ||
        r.shape(coded.input()) != shape)
      return {};
    inputs.insert(inputs.end(), {coded.input(), coded.input(1), coded.input(2)});
  }
  inputs.insert(inputs.end(), {node.inputs[1], node.input(2)});
  return r.add(CodeSum{{op.to, shape}}, inputs);
}

}  // namespace

Rules code_sum_rules() { return {rule<add_codes>("sum of codes")}; }

}  // namespace axil::cpu
