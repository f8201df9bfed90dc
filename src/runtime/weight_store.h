#pragma once

#include <unordered_map>

#include "graph/constant.h"

namespace axil::runtime {

/// The weights that a program has loaded, by their recipes. Another program of the same model takes them from
/// here, so it needs neither a second copy nor the file.
class WeightStore {
 public:
  void add(const ir::ConstantPtr& recipe, const Tensor& elements);
  /// Null unless the whole recipe is here.
  const Tensor* find(const ir::Constant& recipe) const;
  /// As Constant::load(), but with no work for the parts of the recipe that are here.
  Tensor load(const ir::Constant& recipe) const;

 private:
  struct Entry {
    ir::ConstantPtr recipe;
    Tensor elements;
  };

  std::unordered_multimap<const ir::Constant*, Entry> by_largest_ingredient_;
};

}  // namespace axil::runtime
