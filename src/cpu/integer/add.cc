// The sum of two quantised tensors, which ends every residual block, is dequantised, added and quantised in
// registers: those of the product that makes one of them, if there is one.
#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/gemm/operators.h"
#include "cpu/integer/quantization.h"
#include "ops/elementwise/quantize.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// (a, scale, zero point?, b, scale, zero point?, scale, zero point?)
struct QuantizedAdd {
  static constexpr std::string_view kName = "QuantizedAdd";
  static bool is_tuned() { return true; }

  Type type;

  Types infer(Inference& /*in*/) const { return {type}; }
  static Dim flops(const Signature& /*in*/, const Dims& output) { return product(output); }

  void run(const Call& call) const {
    const auto quantization = [&](DType dtype, size_t scale) {
      return quantization_of(dtype, &call.in(scale), given(call, scale + 1));
    };
    const Tensor& a = call.in(0);
    const Tensor& b = call.in(3);
    constexpr int64_t kBlock = 256;
    parallel_ranges(divide_up(a.size(), kBlock), kBlock / 2, call.threads, [&](int64_t begin, int64_t end) {
      const int64_t start = begin * kBlock;
      kernels::add_quantized(quantization(a.dtype(), 1), bytes_of(a) + start, quantization(b.dtype(), 4),
                             bytes_of(b) + start, quantization(type.dtype, 6),
                             reinterpret_cast<uint8_t*>(call.out().bytes()) + start,
                             std::min(end * kBlock, a.size()) - start);
    });
  }
};

Replacement add_quantized(Rewriter& r, const Node& node, const Quantize& op) {
  const auto sum = r.find_unshared<Binary>(node.inputs[0]);
  if (!sum || sum->kind != BinaryKind::Add ||
      !is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0]))
    return {};
  const Dims shape = r.shape(node.outputs[0]);
  ir::Values inputs;
  for (const ir::Value term : sum.node->inputs) {
    const auto quantized = r.find<Dequantize>(term);
    if (!quantized || !is_quantized_per_tensor(r, *quantized.node, term, quantized.input()) ||
        r.shape(quantized.input()) != shape)
      return {};
    inputs.insert(inputs.end(), {quantized.input(), quantized.input(1), quantized.input(2)});
  }
  inputs.insert(inputs.end(), {node.inputs[1], node.input(2)});
  return r.add(QuantizedAdd{{op.to, shape}}, inputs);
}

Replacement add_in_product(Rewriter& r, const Node& node, const QuantizedAdd& op) {
  constexpr size_t kInputsOfTerm = 3;
  for (const size_t own : {size_t{0}, kInputsOfTerm}) {
    const auto found = find_product<IntegerGemm>(r, node.inputs[own]);
    // It is dequantised as it was quantised, in all but odd files.
    if (!found || found->result != kernels::IntegerOutput::Kind::Quantized ||
        found->sum_type != DType::Undefined ||
        found.input(IntegerGemm::kResultScale) != node.input(own + 1) ||
        found.input(IntegerGemm::kResultZero) != node.input(own + 2))
      continue;
    const size_t other = kInputsOfTerm - own;
    IntegerGemm fused = *found.op;
    fused.sum_type = op.type.dtype;
    ir::Values inputs = found.node->inputs;
    inputs.resize(IntegerGemm::kResidual);
    inputs.insert(inputs.end(),
                  {reshape(r, node.inputs[other], fused.shape), node.input(other + 1), node.input(other + 2),
                   node.input(2 * kInputsOfTerm), node.input(2 * kInputsOfTerm + 1)});
    return reshape(r, r.add(fused, inputs), r.shape(node.outputs[0]));
  }
  return {};
}

}  // namespace

Rules quantized_add_rules() {
  return {rule<add_quantized>("quantised add"), rule<add_in_product>("quantised add into an integer GEMM")};
}

}  // namespace axil::cpu
