#include "runtime/weight_store.h"

#include <algorithm>

#include "graph/folding.h"
#include "tensor/copy.h"

namespace axil::runtime {
namespace {

/// The largest constant behind `recipe` that is read from a file, which all imports of that share. Null if
/// there is none.
const ir::Constant* largest_ingredient(const ir::Constant& recipe) {
  const ir::Constant* largest = nullptr;
  ir::for_each_ingredient(recipe, [&](const ir::Constant& part) {
    if (part.effort() > 0 && (largest == nullptr || part.size() > largest->size())) largest = &part;
  });
  return largest;
}

bool same_recipe(const ir::Constant* a, const ir::Constant* b) {
  if (a == b) return true;
  if (a == nullptr || b == nullptr || a->dtype() != b->dtype() || a->shape() != b->shape()) return false;
  if (a->effort() == 0 && b->effort() == 0) return same_elements(a->load(), b->load());
  const ir::Folding* x = a->folding();
  const ir::Folding* y = b->folding();
  return x != nullptr && y != nullptr && x->output == y->output && x->op->equals(y->op) &&
         std::ranges::equal(x->inputs, y->inputs,
                            [](const auto& p, const auto& q) { return same_recipe(p.get(), q.get()); });
}

}  // namespace

void WeightStore::add(const ir::ConstantPtr& recipe, const Tensor& elements) {
  if (const ir::Constant* key = largest_ingredient(*recipe))
    by_largest_ingredient_.emplace(key, Entry{recipe, elements});
}

const Tensor* WeightStore::find(const ir::Constant& recipe) const {
  if (by_largest_ingredient_.empty()) return nullptr;
  const auto [begin, end] = by_largest_ingredient_.equal_range(largest_ingredient(recipe));
  for (auto found = begin; found != end; ++found) {
    if (same_recipe(found->second.recipe.get(), &recipe)) return &found->second.elements;
  }
  return nullptr;
}

Tensor WeightStore::load(const ir::Constant& recipe) const {
  if (by_largest_ingredient_.empty()) return recipe.load();
  if (const Tensor* known = find(recipe)) return *known;
  if (recipe.folding() == nullptr) return recipe.load();
  return recipe.folding()->compute([&](const ir::Constant& input) { return load(input); }).dense();
}

}  // namespace axil::runtime
