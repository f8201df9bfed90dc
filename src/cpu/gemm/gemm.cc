#include "kernels/gemm/gemm.h"

#include "cpu/gemm/half_weights.h"
#include "cpu/gemm/operators.h"
#include "ops/layers/matmul.h"

namespace axil::cpu {
namespace {

Replacement lower_product(Rewriter& r, const Node& node, const ops::MatMul& /*op*/) {
  if (!is_float32(r, node.outputs[0])) return {};
  const PackedWeights weights{narrowest_exact_type(r, node.inputs[1])};
  return r.add(Gemm{r.shape(node.outputs[0]), weights}, {node.inputs[0], weights.pack(r, node.inputs[1])});
}

}  // namespace

GemmOperands::GemmOperands(const Call& call) : call_(call) {
  const Tensor& b = call.in(kWeights);
  const Tensor& c = call.out();
  // With one B for the whole batch, the rows of all its items are one matrix.
  const bool is_shared = element_count(std::span(b.shape()).first(b.rank() - 3)) == 1;
  batch_ = std::span(c.shape()).first(is_shared ? 0 : c.rank() - 2);
  const int64_t items = element_count(batch_);
  shape = {items, c.size() / c.dim(-1) / items, c.dim(-1), call.in(kData).dim(-1)};
}

Types Gemm::infer(Inference& in) const {
  weights.expect(in, kWeights);
  in.require(Condition::equal(in.shape(kData).back(), in.shape(kWeights).end()[-2]),
             "a row of weights for each column");
  return float32_of(shape);
}

void Gemm::for_each_part(const Call& call, int64_t columns, int64_t products, PartTask task) {
  kernels::GemmShape shape = GemmOperands(call).shape;
  shape.columns = columns;
  shape.depth *= products;
  kernels::for_each_block(shape, call.threads,
                          [&](const kernels::GemmPartition::Block& block) { task({block}); });
}

void Gemm::multiply(const Call& call, const ProductPart& part) const {
  const GemmOperands operands(call);
  const int64_t depth = operands.shape.depth;
  const int64_t columns = operands.shape.columns;
  const int64_t item = part.block.item;
  const int64_t start = operands.c_offset(item);
  const kernels::GemmBlock whole{.depth = depth,
                                 .a = floats(call, kData) + operands.a_offset(item),
                                 .a_stride = depth,
                                 .b = weights_of(call, kWeights) + operands.b_offset(item),
                                 .panel_stride = depth * call.in(kWeights).shape().back(),
                                 .c = call.out().data<float>() + start,
                                 .c_stride = columns,
                                 .bias = floats(call, kBias),
                                 .addend = call.has(kAddend) ? floats(call, kAddend) + start : nullptr,
                                 .addend_stride = columns,
                                 .activation = epilogue.activation};
  kernels::multiply_in_slices(kernels::part_of(whole, part.block));
}

void Gemm::run(const Call& call) const {
  for_each_part(call, call.out().dim(-1), 1, [&](const ProductPart& part) { multiply(call, part); });
}

Rules gemm_rules() { return {rule<lower_product>("packed product")}; }

}  // namespace axil::cpu
