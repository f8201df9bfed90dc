// Large weights stay in 16 bits where that loses nothing, which halves their memory and the time to read
// them.
#include "cpu/gemm/half_weights.h"

#include <algorithm>
#include <bit>

#include "graph/folding.h"
#include "kernels/elementwise/loops.h"
#include "ops/analysis/alignment.h"
#include "ops/layers/conv.h"
#include "ops/layers/matmul.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Smaller weights stay in the cache, where widening them would only cost time.
constexpr int64_t kFewestHalfWeights = 1 << 16;

/// (x) -> x. In a constant's recipe, it records that the float32 elements are exact in a 16-bit type.
struct ExactIn {
  static constexpr std::string_view kName = "ExactIn";

  DType dtype;

  static Types infer(Inference& in) { return {in.type(0)}; }
  static std::optional<Geometry> view(const Geometry& input, const Shape& /*output*/,
                                      const Bindings& /*sizes*/) {
    return input;
  }
  bool operator==(const ExactIn&) const = default;
};

/// What the recipe tells, without loading it.
DType known_exact_type(const ir::Constant& constant) {
  const ir::Folding* recipe = constant.folding();
  if (recipe == nullptr) return DType::Float32;
  if (const auto* note = recipe->op.as<ExactIn>()) return note->dtype;
  const auto given =
      std::ranges::count_if(recipe->inputs, [](const auto& input) { return input != nullptr; });
  if (given != 1 || !recipe->inputs[0]) return DType::Float32;
  const ir::Constant& source = *recipe->inputs[0];
  if (is_any<Cast>(recipe->op)) return is_half(source.dtype()) ? source.dtype() : DType::Float32;
  return recipe->op->moves(0) ? known_exact_type(source) : DType::Float32;
}

/// The large float32 weights of products and convolutions, the smallest first.
ir::Values large_weights(const ir::Graph& graph) {
  ir::Values found;
  for (const Node& node : graph.nodes) {
    if (!is_any<MatMul, Conv>(node.op)) continue;
    const ir::ConstantPtr& weights = graph[node.inputs[1]].constant;
    if (weights && weights->dtype() == DType::Float32 && weights->size() >= kFewestHalfWeights)
      found.push_back(node.inputs[1]);
  }
  std::ranges::stable_sort(found, {}, [&](ir::Value value) { return graph[value].constant->size(); });
  return found;
}

}  // namespace

bool is_exact_in(const Tensor& weights, DType half) {
  constexpr int64_t kBlock = 1024;
  const kernels::UnaryLoop narrow = kernels::cast_loop(DType::Float32, half);
  const kernels::UnaryLoop widen = kernels::cast_loop(half, DType::Float32);
  std::array<uint16_t, kBlock> halves{};
  std::array<float, kBlock> restored{};
  for (int64_t start = 0; start < weights.size(); start += kBlock) {
    const int64_t count = std::min(kBlock, weights.size() - start);
    const float* original = weights.data<float>() + start;
    narrow(original, halves.data(), count);
    widen(halves.data(), restored.data(), count);
    if (!std::equal(original, original + count, restored.begin())) return false;
  }
  return true;
}

DType measured_exact_type(const ir::Constant& constant) {
  const Tensor weights = constant.load();
  for (const DType half : {DType::BFloat16, DType::Float16}) {
    if (is_exact_in(weights, half)) return half;
  }
  return DType::Float32;
}

void note_half_weights(ir::Graph& graph) {
  // Looking reads a weight once more. A model was trained in 16 bits or it was not, so a few misses settle
  // it.
  int patience = 2;
  for (const ir::Value value : large_weights(graph)) {
    ir::ConstantPtr& weights = graph[value].constant;
    if (known_exact_type(*weights) != DType::Float32) continue;
    const DType exact = measured_exact_type(*weights);
    patience += exact == DType::Float32 ? -1 : 1;
    if (patience == 0) return;
    if (exact != DType::Float32)
      weights = ir::Constant::folded({ExactIn{exact}, {weights}, {graph[value].type}, 0, {}});
  }
}

DType narrowest_exact_type(const Rewriter& r, ir::Value weights) {
  const ir::ConstantPtr& constant = r.graph()[weights].constant;
  return constant && constant->size() >= kFewestHalfWeights ? known_exact_type(*constant) : DType::Float32;
}

}  // namespace axil::cpu
