#include "cpu/conv/masked_kernel.h"

#include <algorithm>

#include "base/function_ref.h"
#include "cpu/lowering.h"
#include "graph/folding.h"
#include "ops/analysis/alignment.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// What the weights were before they were cast, or scaled by a factor that is the same for all taps. Null if
/// they are made in another way.
const ir::Constant* before_scaling(const ir::Constant& weights) {
  const ir::Folding* recipe = weights.folding();
  const ir::Constant* source =
      recipe != nullptr && !recipe->inputs.empty() ? recipe->inputs[0].get() : nullptr;
  if (source == nullptr || source->shape() != weights.shape()) return nullptr;
  const auto* binary = recipe->op.as<Binary>();
  if (binary != nullptr && (binary->kind == BinaryKind::Mul || binary->kind == BinaryKind::Div)) {
    const Shape& factors = recipe->inputs[1]->shape();
    const std::span along_taps =
        std::span(factors).last(std::min(factors.size(), weights.shape().size() - 2));
    return element_count(along_taps) == 1 ? source : nullptr;
  }
  const bool keeps_values = recipe->inputs.size() == 1 && (is_any<Cast>(recipe->op) || recipe->op->moves(0));
  return keeps_values ? source : nullptr;
}

/// Whether each tap has such a weight in one of the first kernels.
bool uses_every_tap(int64_t kernels, int64_t taps, FunctionRef<bool(int64_t)> is_nonzero) {
  for (int64_t tap = 0; tap < taps; ++tap) {
    int64_t kernel = 0;
    while (kernel < kernels && !is_nonzero(kernel * taps + tap)) ++kernel;
    if (kernel == kernels) return false;
  }
  return true;
}

}  // namespace

bool is_masked_kernel(const ir::Constant& weights) {
  const int64_t kernels = weights.shape()[0] * weights.shape()[1];
  const int64_t taps = weights.size() / kernels;

  constexpr int64_t kMostPeeks = 32;
  const ir::Constant* stored = &weights;
  while (const ir::Constant* source = before_scaling(*stored)) stored = source;
  const auto is_seen_nonzero = [&](int64_t i) { return stored->peek(i).value_or(0) != 0; };
  if (uses_every_tap(std::min(kernels, kMostPeeks), taps, is_seen_nonzero)) return false;

  const Tensor all = weights.load();
  return !uses_every_tap(kernels, taps, [x = all.data<float>()](int64_t i) { return x[i] != 0; });
}

}  // namespace axil::cpu
