// TensorFlow and JAX write an embedding as a product with one-hot rows.
#include <algorithm>

#include "ops/compose.h"
#include "ops/layers/matmul.h"
#include "ops/movement/indexing.h"
#include "ops/movement/joining.h"
#include "simplify/rules.h"

namespace axil::simplify {
namespace {

using namespace ops;

/// Whether a constant is 0, 1, 2, ... along its last axis, and has no other elements.
bool counts_up(const Rewriter& r, Value value, const Dim& count) {
  if (!r.is_constant(value) || product(r.shape(value)) != count || r.rank(value) == 0 ||
      r.dim(value, -1) != count)
    return false;
  const Shape numbers = r.load(value).to_vector<int64_t>();
  return std::ranges::all_of(numbers,
                             [next = int64_t{0}](int64_t number) mutable { return number == next++; });
}

/// cast(x == [0, 1, ...]) w is row x of w, or zeros if it has no such row.
Replacement recognize_lookup(Rewriter& r, const Node& node, const MatMul& /*op*/) {
  const Value table = node.inputs[1];
  const auto hot = r.find<Cast>(node.inputs[0]);
  const auto equal = hot ? r.find<Binary>(hot.input()) : Found<Binary>{};
  if (!equal || equal->kind != BinaryKind::Equal || !is_integer(r.dtype(equal.input())) ||
      !is_float(hot->to) || !r.is_constant(table) || r.rank(table) != 2)
    return {};
  const Dim rows = r.dim(table, 0);
  const size_t counter = counts_up(r, equal.input(0), rows) ? 0 : 1;
  const Value x = equal.input(1 - counter);
  if (!counts_up(r, equal.input(counter), rows) || r.rank(x) != r.rank(node.outputs[0]) || r.dim(x, -1) != 1)
    return {};

  // With a row of zeros at either end, and counting from the first of those.
  const Value index = cast(r, squeeze(r, x, {-1}), DType::Int64);
  const Value held =
      binary(r, BinaryKind::Min, binary(r, BinaryKind::Max, index, -1.0), static_cast<double>(rows.value()));
  return r.add(Gather{}, {r.add_folded(Pad{{1, 0}, {1, 0}}, {table}), add(r, held, 1.0)});
}

}  // namespace

Rules lookup_rules() { return {rule<recognize_lookup>("one-hot lookup")}; }

}  // namespace axil::simplify
