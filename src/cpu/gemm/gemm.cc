#include "kernels/gemm/gemm.h"

#include "cpu/gemm/operators.h"
#include "ops/matmul.h"

namespace axil::cpu {
namespace {

Replacement lower_product(Rewriter& r, const Node& node, const ops::MatMul& /*op*/) {
  if (!is_float32(r, node.outputs[0])) return {};
  return r.add(Gemm{r.shape(node.outputs[0])}, {node.inputs[0], PackedWeights{}.pack(r, node.inputs[1])});
}

}  // namespace

Types Gemm::infer(Inference& in) const {
  weights.expect(in, kWeights);
  in.require(Condition::equal(in.shape(kData).back(), in.shape(kWeights).end()[-2]), "a row of weights for each column");
  return float32_of(shape);
}

void Gemm::run(const Call& call) const {
  const Tensor& a = call.in(kData);
  const Tensor& b = call.in(kWeights);
  const Tensor& c = call.out();
  const int64_t depth = a.dim(-1);
  const int64_t columns = c.dim(-1);
  // With one B for the whole batch, the rows of all its items are one matrix.
  const bool shared = element_count(std::span(b.shape()).first(b.rank() - 3)) == 1;
  const std::span<const int64_t> batch = std::span(c.shape()).first(shared ? 0 : c.rank() - 2);
  const int64_t items = element_count(batch);
  const int64_t rows = c.size() / columns / items;

  const auto run_block = [&](const kernels::GemmPartition::Block& part) {
    const int64_t item = part.item;
    const int64_t start = item * rows * columns;
    const kernels::GemmBlock whole{.depth = depth,
                                   .a = a.data<float>() + (shared ? 0 : item_offset(a, 2, batch, item)),
                                   .a_stride = depth,
                                   .b = b.data<float>() + (shared ? 0 : item_offset(b, 3, batch, item)),
                                   .panel_stride = depth * b.shape().back(),
                                   .c = c.data<float>() + start,
                                   .c_stride = columns,
                                   .bias = floats(call, kBias),
                                   .addend = call.has(kAddend) ? floats(call, kAddend) + start : nullptr,
                                   .addend_stride = columns,
                                   .activation = epilogue.activation};
    kernels::multiply_in_slices(kernels::part_of(whole, part));
  };
  kernels::for_each_block({items, rows, columns, depth}, call.threads, run_block);
}

Rules gemm_rules() { return {rule<lower_product>("packed product")}; }

}  // namespace axil::cpu
