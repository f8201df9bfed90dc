#include "formats/mxnet/op.h"

#include <algorithm>

#include "shape/bounds.h"

namespace axil::mxnet {

MxnetOp::MxnetOp(Builder& builder, const nd::Operator& op, const nd::Arguments& arguments, Values inputs,
                 std::span<const SymbolPtr> subgraphs)
    : Attributes(op, arguments), b(builder), inputs_(std::move(inputs)), subgraphs_(subgraphs) {
  const bool repeated = !op.inputs.empty() && op.inputs.back().repeated;
  check(repeated || count() <= op.inputs.size(), "there are {} inputs, but at most {} are taken", count(),
        op.inputs.size());
}

std::string_view MxnetOp::role(size_t index) const {
  return op().inputs[std::min(index, op().inputs.size() - 1)].name;
}

Expr MxnetOp::in(size_t index) {
  if (is_open(index)) throw ir::NotYetKnown("the shape of a weight is not known");
  check(index < count() && inputs_[index], "the input {} is missing", role(index));
  return {b, inputs_[index]};
}

Expr MxnetOp::in(size_t index, int rank) {
  check(this->rank(index) == rank, "{} is {}, but must have {} axes", role(index), shape(index), rank);
  return in(index);
}

Expr MxnetOp::in_at_least(size_t index, int rank) {
  check(this->rank(index) >= rank, "{} is {}, but must have {} axes or more", role(index), shape(index),
        rank);
  return in(index);
}

Exprs MxnetOp::all() {
  Exprs values{in(0)};
  for (size_t index = 1; index < count(); ++index) values.push_back(in(index));
  return values;
}

const SymbolPtr& MxnetOp::subgraph(size_t index) const {
  check(index < subgraphs_.size(), "a subgraph is missing: this operator occurs only in models");
  return subgraphs_[index];
}

Expr MxnetOp::weight(size_t index, const Dims& expected, DType dtype) {
  if (is_open(index)) inputs_[index] = substitute(index, {}, expected);
  Expr value = in(index);
  if (!std::ranges::equal(value.shape(), expected, std::not_fn(provably_differ)))
    value = {b, substitute(index, value, expected)};
  if (dtype == DType::Undefined) dtype = in(0).dtype();
  return is_float(dtype) && is_float(value.dtype()) ? value.cast(dtype) : value;
}

Expr MxnetOp::per_channel(size_t index, const Dim& channels) {
  const Expr vector = weight(index, {channels});
  b.require(Condition::equal(channels, vector.dim(0)), "{} channels", vector.dim(0));
  return vector;
}

void MxnetOp::require_shape(Value value, const Dims& expected, std::string_view role) {
  const Dims actual = b.shape(value);
  const bool possible = std::ranges::equal(actual, expected, std::not_fn(provably_differ));
  check(possible, "{} is {}, but must be {}", role, actual, expected);
  for (size_t axis = 0; axis < actual.size(); ++axis) {
    b.require(Condition::equal(actual[axis], expected[axis]), "{} to be {}", role, expected);
  }
}

Value MxnetOp::substitute(size_t index, Value found, const Dims& expected) {
  fail("the input {} does not fit {}, which is {} and would have to be {}", shape(0), role(index),
       b.shape(found), expected);
}

}  // namespace axil::mxnet
