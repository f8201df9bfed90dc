#include "formats/nd4j/samediff/operators.h"

#include <algorithm>

namespace axil::nd4j::samediff {
namespace {

const Translations& translations() {
  static const Translations kAll{add_arithmetic,    add_functions,  add_indexing,   add_losses,
                                 add_products,      add_recurrence, add_reductions, add_shapes,
                                 add_tensor_arrays, add_windows};
  return kAll;
}

}  // namespace

bool is_supported(const Node& node) { return translations().find(node.op) != nullptr; }

Values translate(Builder& b, const Node& node, const Values& inputs) {
  const Exprs results = exprs_of(b, translations().find(node.op)->translate(SameDiffOp(b, node, inputs)));
  check(results.size() >= node.outputs.size(), "it has {} results, not {}", results.size(),
        node.outputs.size());
  // ND4J stores each result in the type that the graph declares for it.
  const bool is_typed = !makes_tensor_array(node) && !uses_tensor_array(node);
  Values outputs;
  for (const DType declared : node.output_types) {
    const Expr& result = results[outputs.size()];
    outputs.push_back(is_typed && declared != DType::Undefined ? result.cast(declared) : result);
  }
  return outputs;
}

Expr SameDiffOp::in(size_t index) const {
  check(index < count(), "it has {} inputs, but needs at least {}", count(), index + 1);
  return {b, inputs_[index]};
}

Exprs SameDiffOp::all() const {
  Exprs inputs{in()};
  while (inputs.size() < count()) inputs.push_back(in(inputs.size()));
  return inputs;
}

int64_t SameDiffOp::integer(size_t index, std::optional<int64_t> fallback) const {
  if (index < node.integers.size()) return node.integers[index];
  check(fallback.has_value(), "it has {} integer arguments, but needs at least {}", node.integers.size(),
        index + 1);
  return *fallback;
}

Integers SameDiffOp::integers(size_t first) const {
  return integers(first, std::max(node.integers.size(), first) - first);
}

Integers SameDiffOp::integers(size_t first, size_t count) const {
  Integers list;
  while (list.size() < count) list.push_back(integer(first + list.size()));
  return list;
}

Integers SameDiffOp::integers_in(size_t input, size_t first) const {
  return input < count() ? in(input).integers() : integers(first);
}

Dims SameDiffOp::sizes_in(size_t input, size_t first, bool is_signed) const {
  return input < count() ? in(input).cast(DType::Int64).flat().dims(is_signed) : to_dims(integers(first));
}

double SameDiffOp::real(size_t index, std::optional<double> fallback) const {
  if (index < node.reals.size()) return node.reals[index];
  check(fallback.has_value(), "it has {} real arguments, but needs at least {}", node.reals.size(),
        index + 1);
  return *fallback;
}

bool SameDiffOp::flag(std::string_view property) const {
  const auto found = node.flags.find(property);
  return found != node.flags.end() && found->second;
}

DType SameDiffOp::result_type() const {
  return node.output_types[0] == DType::Undefined ? DType::Float32 : node.output_types[0];
}

Expr SameDiffOp::operand() const {
  if (count() > 1) return in(1);
  if (node.scalar) return Expr(b, b.constant(node.scalar)).reshape({}).cast(in().dtype());
  return node.reals.empty() ? in(1) : number(real(0), in().dtype());
}

Expr as_float(const Expr& x) { return is_float(x.dtype()) ? x : x.cast(DType::Float32); }

std::pair<Expr, Expr> promoted(const Expr& x, const Expr& y) {
  const auto breadth = [](DType dtype) {
    return std::pair(is_float(dtype), dtype == DType::Bool ? 0 : bits_of(dtype));
  };
  const DType common = breadth(y.dtype()) > breadth(x.dtype()) ? y.dtype() : x.dtype();
  return {x.cast(common), y.cast(common)};
}

Integers axes_or_all(Integers axes, int rank) {
  if (axes.empty() || axes == Integers{INT32_MAX}) return axes_between(0, rank);
  for (int64_t& axis : axes) axis = normalize_axis(axis, rank);
  std::ranges::sort(axes);
  return axes;
}

}  // namespace axil::nd4j::samediff
