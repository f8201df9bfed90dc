// Tensor arrays. The first input of each operator is the array as it is at that point: see flow.cc.
#include <algorithm>
#include <array>

#include "formats/nd4j/samediff/operators.h"
#include "ops/movement/indexing.h"
#include "ops/movement/sizes.h"

namespace axil::nd4j::samediff {
namespace {

/// Each operator has a name of ND4J's and one of TensorFlow's.
using Names = std::array<std::string_view, 2>;

constexpr Names kCreate{"create_list", "tensorarrayv3"};
constexpr Names kWrite{"write_list", "tensorarraywritev3"};
constexpr Names kScatter{"scatter_list", "tensorarrayscatterv3"};
constexpr Names kRead{"read_list", "tensorarrayreadv3"};
constexpr Names kGather{"gather_list", "tensorarraygatherv3"};
constexpr Names kConcatenate{"stack_list", "tensorarrayconcatv3"};
constexpr Names kSize{"size_list", "tensorarraysizev3"};

bool is(const Node& node, const Names& names) { return std::ranges::count(names, node.op) > 0; }

/// SameDiff asks for all positions with the one position -1.
bool means_all(const Expr& positions) {
  return positions.is_constant() && positions.integers() == Integers{-1};
}

Exprs create(const SameDiffOp& op) {
  const Expr array = op.number(0, DType::Float32).expand({op.count() > 0 ? op.in().only_dim() : 0, 0});
  return {array, array};
}

/// The array grows as far as it must.
Expr store(const Expr& array, const Expr& positions, const Expr& elements) {
  const Expr rows = positions.cast(DType::Int64).flat();
  const Dim last =
      (rows.size() == 1
           ? rows
           : rows.pad(0, 0, 1, ops::scalar(rows.builder(), -1, DType::Int64)).reduce(ReduceKind::Max, {0}))
          .only_dim(true);
  const Expr shaped =
      with_elements(array, sizes_between(elements.shape(), 1, elements.rank()), elements.dtype());
  return shaped.pad(0, 0, max(last + 1 - shaped.dim(0), 0))
      .apply(ops::ScatterND{}, {rows.unsqueeze({1}), elements});
}

Expr scatter(const SameDiffOp& op) {
  return store(op.in(), means_all(op.in(1)) ? iota(op.b, op.in(2).dim(0)) : op.in(1), op.in(2));
}

Expr concatenate(const SameDiffOp& op) {
  const Expr array = op.in();
  if (array.rank() < 2) return array;
  return array.reshape(joined({array.dim(0) * array.dim(1)}, sizes_between(array.shape(), 2, array.rank())));
}

}  // namespace

bool makes_tensor_array(const Node& node) {
  return is(node, kCreate) || is(node, kWrite) || is(node, kScatter);
}

bool uses_tensor_array(const Node& node) {
  return std::ranges::any_of(std::array{kWrite, kScatter, kRead, kGather, kConcatenate, kSize},
                             [&](const Names& names) { return is(node, names); });
}

Expr with_elements(const Expr& array, const Dims& shape, DType dtype) {
  if (array.rank() != 2 || array.dim(1) != 0) return array;
  return full(array.builder(), joined({array.dim(0)}, shape), 0, dtype);
}

void add_tensor_arrays(Translations& t) {
  const auto add = [&](const Names& names, Expr (*translation)(const SameDiffOp&)) {
    for (const std::string_view name : names) t.add(name, translation);
  };
  for (const std::string_view name : kCreate) t.add(name, create);
  add(kWrite, [](const SameDiffOp& op) { return store(op.in(), op.in(1), op.in(2).unsqueeze({0})); });
  add(kScatter, scatter);
  add(kRead, [](const SameDiffOp& op) { return op.in().gather(op.in(1).cast(DType::Int64).reshape({}), 0); });
  add(kGather, [](const SameDiffOp& op) {
    return means_all(op.in(1)) ? op.in() : op.in().gather(op.in(1).cast(DType::Int64), 0);
  });
  add(kConcatenate, concatenate);
  add(kSize, [](const SameDiffOp& op) { return size_scalar(op.b, op.in().dim(0), DType::Int32); });
}

}  // namespace axil::nd4j::samediff
