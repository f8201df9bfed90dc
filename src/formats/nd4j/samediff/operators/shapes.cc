// Operators that make, reshape, join and cut tensors.
#include <cmath>

#include "formats/nd4j/samediff/operators.h"
#include "ops/movement/joining.h"
#include "ops/movement/sizes.h"

namespace axil::nd4j::samediff {
namespace {

Expr reshape_to(const SameDiffOp& op) {
  constexpr int64_t kRowMajor = -'c';
  constexpr int64_t kColumnMajor = -'f';
  const int64_t order = op.integer(0, 0);
  Dims shape = op.sizes_in(1, order == kRowMajor || order == kColumnMajor ? 1 : 0, true);
  if (op.count() > 1 && !op.b.content(op.in(1).cast(DType::Int64))) {
    // Data decides the sizes, and with them which one is -1.
    Dims stated;
    for (const Dim& size : shape) stated.push_back(max(max(size, -size), 1));
    const Dim rest = floor_div(op.in().size(), product(stated));
    for (Dim& size : shape) size = max(size, 0) + rest * min(max(-size, 0), 1);
  }
  return reshape(op.in(), shape, order == kColumnMajor);
}

Expr permute(const SameDiffOp& op) {
  Axes order;
  for (const int64_t axis : op.integers_in(1)) order.push_back(normalize_axis(axis, op.in().rank()));
  return order.empty() ? reverse_axes(op.in()) : op.in().transpose(order);
}

Expr squeeze(const SameDiffOp& op) {
  Integers axes = op.node.integers.empty() ? op.integers_in(1) : op.integers();
  if (!axes.empty()) return op.in().squeeze(axes);
  for (int axis = 0; axis < op.in().rank(); ++axis) {
    if (op.in().fixed_dim(axis) == 1) axes.push_back(axis);
  }
  return op.in().squeeze(axes);
}

Expr flatten(const SameDiffOp& op) {
  Exprs parts = op.all();
  for (Expr& part : parts) part = reshape(part, {part.size()}, op.integer(0) == 'f');
  return concat(parts, 0);
}

Expr reverse(const SameDiffOp& op) {
  Expr x = op.in();
  for (const int64_t axis : op.integers_in(1)) x = x.reversed(normalize_axis(axis, x.rank()));
  return x;
}

Expr join(const SameDiffOp& op) {
  Exprs parts = op.all();
  const int64_t axis = op.boolean(0) ? parts.back().load().item<int64_t>() : op.integer(0);
  if (op.boolean(0)) parts.pop_back();
  check(!parts.empty(), "there is nothing to join");
  for (Expr& part : parts) part = part.rank() == 0 ? part.flat() : part;
  return concat(parts, normalize_axis(axis, parts[0].rank()));
}

Exprs unstack(const SameDiffOp& op) {
  Exprs parts = op.in().split(op.axis(0), Dims(op.node.outputs.size(), 1));
  for (Expr& part : parts) part = part.squeeze({op.axis(0)});
  return parts;
}

/// An axis that is an input may come first, as TensorFlow has it.
Exprs split_evenly(const SameDiffOp& op) {
  const size_t data = op.count() > 1 && op.in().rank() == 0 ? 1 : 0;
  const Expr x = op.in(data);
  const int axis =
      normalize_axis(op.count() > 1 ? op.in(1 - data).load().item<int64_t>() : op.integer(1, 0), x.rank());
  const int64_t count = std::ssize(op.node.outputs);
  return x.split(axis, Dims(count, floor_div(x.dim(axis), count)));
}

Exprs split_by_sizes(const SameDiffOp& op) {
  const int axis =
      op.count() > 2 ? normalize_axis(op.in(2).load().item<int64_t>(), op.in().rank()) : op.axis(0, 0);
  Dims sizes = op.in(1).dims();
  Dim rest = op.in().dim(axis);
  for (const Dim& size : sizes) rest = rest - max(size, 0);
  for (Dim& size : sizes) size = size == -1 ? rest : size;
  return op.in().split(axis, sizes);
}

Expr pad(const SameDiffOp& op) {
  using Mode = ops::Pad::Mode;
  constexpr Mode kModes[] = {Mode::Constant, Mode::Reflect, Mode::Symmetric};
  const Expr x = op.in();
  const Dims amounts = op.sizes_in(1);
  check(std::ssize(amounts) == 2 * x.rank(), "the padding {} does not fit {}", amounts, x.shape());
  check(op.integer(0) >= 0 && op.integer(0) < std::ssize(kModes), "there is no padding mode {}",
        op.integer(0));
  ops::Pad padding{.mode = kModes[op.integer(0)]};
  for (size_t i = 0; i < amounts.size(); ++i)
    (i % 2 == 0 ? padding.before : padding.after).push_back(amounts[i]);
  if (padding.mode != Mode::Constant) return x.apply(padding);
  return x.apply(
      padding, {op.count() > 2 ? op.in(2).reshape({}).cast(x.dtype()) : op.number(op.real(0, 0), x.dtype())});
}

/// ND4J adds a last, partial step only if the limit is farther from zero than the whole steps reach.
Dim range_length(const Expr& start, const Expr& limit, const Expr& step) {
  if (is_float(start.dtype())) {
    const Expr whole = ((limit - start) / step).apply(UnaryKind::Trunc);
    const Expr reached = (start + whole * step).apply(UnaryKind::Abs);
    return where(reached < limit.apply(UnaryKind::Abs), whole + 1.0, whole).cast(DType::Int64).only_dim(true);
  }
  const Dim first = start.only_dim(true);
  const Dim last = limit.only_dim(true);
  const Dim stride = step.only_dim(true);
  const Dim whole = floor_div(last - first, stride);
  const Dim reached = first + whole * stride;
  return whole + min(max(max(last, -last) - max(reached, -reached), 0), 1);
}

/// The start, limit and step are inputs, integers or reals. One alone is the limit.
Expr range(const SameDiffOp& op) {
  const DType dtype = op.result_type();
  const DType exact = is_float(dtype) ? DType::Float64 : DType::Int64;
  Exprs given;
  for (size_t i = 0; i < op.count(); ++i) given.push_back(op.in(i).reshape({}).cast(exact));
  for (size_t i = 0; op.count() == 0 && i < std::max(op.node.integers.size(), op.node.reals.size()); ++i) {
    given.push_back(
        op.number(op.node.integers.empty() ? op.real(i) : static_cast<double>(op.integer(i)), exact));
  }
  check(!given.empty(), "it is given no limit");
  if (given.size() == 1) given.insert(given.begin(), op.number(0, exact));
  if (given.size() == 2) given.push_back(op.number(1, exact));

  const Dim count = range_length(given[0], given[1], given[2]);
  return given[0].cast(dtype).apply(ops::Range{max(count, 0)}, {given[2].cast(dtype)});
}

Expr linspace(const SameDiffOp& op) {
  const Expr start =
      op.count() > 0 ? op.in().reshape({}).cast(DType::Float64) : op.number(op.real(0), DType::Float64);
  const Expr stop =
      op.count() > 0 ? op.in(1).reshape({}).cast(DType::Float64) : op.number(op.real(1), DType::Float64);
  const Dim count = op.count() > 0 ? op.in(2).only_dim() : op.integer(0);
  return start.apply(ops::Range{count}, {(stop - start) / max(count - 1, 1)});
}

Expr fill(const SameDiffOp& op) {
  const Expr value = op.count() > 1
                         ? op.in(1).reshape({})
                         : op.number(op.node.reals.empty() ? static_cast<double>(op.integer(0)) : op.real(0),
                                     DType::Float64);
  return value.cast(op.result_type()).expand(op.in().cast(DType::Int64).flat().dims());
}

}  // namespace

void add_shapes(Translations& t) {
  const auto of_size = [&](std::string_view names, Dim (*size)(const SameDiffOp&)) {
    t.add(names, [size](const SameDiffOp& op) { return size_scalar(op.b, size(op)); });
  };
  of_size("size", [](const SameDiffOp& op) { return op.in().size(); });
  of_size("size_at", [](const SameDiffOp& op) { return op.in().dim(op.axis(0)); });
  of_size("rank", [](const SameDiffOp& op) { return Dim(op.in().rank()); });
  t.add("shape_of", [](const SameDiffOp& op) { return size_vector(op.b, op.in().shape()); });

  t.add("identity_n stop_gradient", [](const SameDiffOp& op) { return op.all(); });
  t.add("noop", [](const SameDiffOp& op) { return op.number(0, DType::Bool); });
  t.add("reshape", reshape_to);
  t.add("permute transpose", permute);
  t.add("expand_dims", [](const SameDiffOp& op) {
    return op.in().unsqueeze(op.node.integers.empty() ? op.in(1).integers() : op.integers(0, 1));
  });
  t.add("squeeze", squeeze);
  t.add("flatten", flatten);
  t.add("tile", [](const SameDiffOp& op) { return op.in().tile(op.sizes_in(1)); });
  t.add("reverse", reverse);
  t.add("concat", join);
  t.add("stack", [](const SameDiffOp& op) {
    return stack(op.all(), normalize_axis(op.integer(0, 0), op.in().rank() + 1));
  });
  t.add("unstack", unstack);
  t.add("split", split_evenly);
  t.add("split_v", split_by_sizes);
  t.add("pad", pad);

  t.add("zeroslike",
        [](const SameDiffOp& op) { return op.number(0, op.result_type()).expand(op.in().shape()); });
  t.add("ones_as",
        [](const SameDiffOp& op) { return op.number(1, op.result_type()).expand(op.in().shape()); });
  t.add("fill", fill);
  t.add("range", range);
  t.add("lin_space linspace", linspace);
}

}  // namespace axil::nd4j::samediff
