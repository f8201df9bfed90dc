#include "kernels/gemm/gemm.h"

#include "cpu/gemm/half_weights.h"
#include "cpu/gemm/operators.h"
#include "kernels/gemm/paired.h"
#include "ops/layers/matmul.h"

namespace axil::cpu {
namespace {

/// Whether the graph takes the keys and values of earlier tokens, and so mostly runs on one token at a time.
bool has_token_caches(const ir::Graph& graph) {
  const auto is_cache = [&](const ir::NamedValue& input) {
    const Type& type = graph[input.value].type;
    return type.shape && type.shape->size() == 4 && !type.shape->at(2).is_constant();
  };
  constexpr int64_t kTwoLayers = 4;
  return std::ranges::count_if(graph.inputs, is_cache) >= kTwoLayers;
}

/// Weights are packed before any input has come. An open batch is usually one sample, and a sequence long.
bool expects_many_rows(const Rewriter& r, ir::Value x) {
  Dims rows = r.shape(x);
  rows.pop_back();
  Dim known = 1;
  for (const Dim& size : rows) known = known * (size.is_constant() ? size : 1);
  if (known.value() >= kernels::kFewestPairedRows) return true;
  const Dim count = product(rows);
  const bool is_batch = count.as_symbol() != nullptr && count == rows.front();
  return !count.is_constant() && !is_batch && !has_token_caches(r.graph());
}

bool suits_pairs(const Rewriter& r, ir::Value x, ir::Value weights) {
  return r.is_constant(weights) &&
         kernels::pairs_pay(r.dim(weights, -2).value(), r.dim(weights, -1).value()) &&
         expects_many_rows(r, x);
}

Replacement lower_product(Rewriter& r, const Node& node, const ops::MatMul& /*op*/) {
  if (!is_float32(r, node.outputs[0])) return {};
  const PackedWeights weights{narrowest_exact_type(r, node.inputs[1]),
                              suits_pairs(r, node.inputs[0], node.inputs[1])};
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
  if (!weights.is_paired) {
    in.require(Condition::equal(in.shape(kData).back(), in.shape(kWeights).end()[-2]),
               "a row of weights for each column");
  }
  return float32_of(shape);
}

void Gemm::for_each_part(const Call& call, int64_t columns, int64_t products, PartTask task) const {
  kernels::GemmShape joint = GemmOperands(call).shape;
  joint.columns = columns;
  joint.depth *= products;
  joint.is_paired = weights.is_paired;
  kernels::for_each_block(joint, call.threads,
                          [&](const kernels::GemmPartition::Block& block) { task({block}); });
}

void Gemm::multiply(const Call& call, const ProductPart& part) const {
  const GemmOperands operands(call);
  const int64_t depth = operands.shape.depth;
  const int64_t columns = operands.shape.columns;
  const int64_t item = part.block.item;
  const int64_t start = operands.c_offset(item);
  kernels::GemmBlock whole{.depth = depth,
                           .a = floats(call, kData) + operands.a_offset(item),
                           .a_stride = depth,
                           .c = call.out().data<float>() + start,
                           .c_stride = columns,
                           .bias = floats(call, kBias),
                           .addend = call.has(kAddend) ? floats(call, kAddend) + start : nullptr,
                           .addend_stride = columns,
                           .activation = epilogue.activation};
  const kernels::MatrixLayout layout{depth, columns, weights.element, weights.is_paired};
  layout.aim(whole, weights_of(call, kWeights) + operands.b_offset(item));
  kernels::multiply_in_slices(kernels::part_of(whole, part.block));
}

void Gemm::run(const Call& call) const {
  for_each_part(call, call.out().dim(-1), 1, [&](const ProductPart& part) { multiply(call, part); });
}

Rules gemm_rules() { return {rule<lower_product>("packed product")}; }

}  // namespace axil::cpu
