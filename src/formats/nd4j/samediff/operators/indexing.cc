// Operators that pick and place elements.
#include "ops/movement/indexing.h"

#include "formats/nd4j/samediff/operators.h"

namespace axil::nd4j::samediff {
namespace {

using ops::ScatterMode;

Expr slice(const SameDiffOp& op) {
  Expr x = op.in();
  const int rank = x.rank();
  const Dims bounds =
      op.count() > 1 ? joined(op.sizes_in(1), op.sizes_in(2, 0, true)) : to_dims(op.integers());
  check(std::ssize(bounds) == 2 * rank, "the starts and sizes {} do not fit {}", bounds, x.shape());
  for (int axis = 0; axis < rank; ++axis) {
    const Dim& size = bounds[rank + axis];
    // A size of -1 reaches to the end.
    x = x.slice(axis, bounds[axis], max(size, 0) + (x.dim(axis) - bounds[axis]) * min(max(-size, 0), 1));
  }
  return x;
}

/// As TensorFlow's: each mask has one bit for each entry of the lists.
Expr strided_slice(const SameDiffOp& op) {
  enum Mask : uint8_t { kFromStart, kEllipsis, kToEnd, kNewAxis, kShrink, kMasks };
  const Dims lists = op.node.integers.size() > kMasks
                         ? to_dims(op.integers(kMasks))
                         : joined(joined(op.sizes_in(1, kMasks, true), op.sizes_in(2, kMasks, true)),
                                  to_dims(op.in(3).integers()));
  const int entries = static_cast<int>(lists.size() / 3);
  check(lists.size() % 3 == 0 && entries <= kMaxRank, "the starts, ends and strides {} do not match", lists);
  const auto has = [&](Mask mask, int entry) { return (op.integer(mask) >> entry & 1) != 0; };

  Expr x = op.in();
  for (int entry = 0, axis = 0; entry < entries; ++entry) {
    const Dim& begin = lists[entry];
    if (has(kEllipsis, entry)) {
      axis = x.rank();
      for (int later = entry + 1; later < entries; ++later) axis -= has(kNewAxis, later) ? 0 : 1;
    } else if (has(kNewAxis, entry)) {
      x = x.unsqueeze({axis});
      ++axis;
    } else if (has(kShrink, entry)) {
      x = x.pick(axis, begin + x.dim(axis) * min(max(-begin, 0), 1));
    } else {
      const int64_t step = lists[2 * entries + entry].value();
      const int64_t far = step > 0 ? INT64_MAX : -INT64_MAX;
      x = x.clamped_slice(axis, has(kFromStart, entry) ? -far : begin,
                          has(kToEnd, entry) ? far : lists[entries + entry], step);
      ++axis;
    }
  }
  return x;
}

Expr gather(const SameDiffOp& op) {
  const int axis =
      op.count() > 2 ? normalize_axis(op.in(2).load().item<int64_t>(), op.in().rank()) : op.axis(0, 0);
  if (op.count() > 1) return op.in().gather(op.in(1).cast(DType::Int64), axis);
  const Integers indices = op.integers(1);
  return op.in().gather(
      op.b.constant(Tensor::of(indices.size() == 1 ? Shape() : Shape{std::ssize(indices)}, indices)), axis);
}

Expr look_up(const SameDiffOp& op) {
  check(op.count() == 2, "a table in {} parts is not supported", op.count() - 1);
  return op.in().gather(op.in(1).cast(DType::Int64), 0);
}

Expr scatter_rows(const SameDiffOp& op, const Expr& updates, ScatterMode mode) {
  return op.in().apply(ops::ScatterND{mode}, {op.in(1).cast(DType::Int64).unsqueeze({-1}), updates});
}

Expr encode(const SameDiffOp& op) {
  const auto value = [&](size_t input, size_t argument, double fallback) {
    return input < op.count() ? op.in(input).cast(op.result_type())
                              : op.number(op.real(argument, fallback), op.result_type());
  };
  const Dim depth = op.node.integers.size() > 1 ? op.integer(1) : op.in(1).only_dim();
  const int axis = normalize_axis(op.integer(0, -1), op.in().rank() + 1);
  return where(one_hot(op.in(), depth, axis), value(2, 0, 1), value(3, 1, 0));
}

Expr sequence_mask(const SameDiffOp& op) {
  const Expr lengths = op.in().cast(DType::Int64);
  const Dim steps = op.count() > 1          ? op.in(1).only_dim()
                    : op.integer(0, -1) > 0 ? op.integer(0)
                                            : lengths.flat().reduce(ReduceKind::Max, {0}).only_dim();
  return iota(op.b, steps) < lengths.unsqueeze({-1});
}

}  // namespace

void add_indexing(Translations& t) {
  const auto scatter = [&](std::string_view names, ScatterMode mode) {
    t.add(names, [mode](const SameDiffOp& op) { return scatter_rows(op, op.in(2), mode); });
  };
  t.add("slice", slice);
  t.add("strided_slice stridedslice", strided_slice);
  t.add("gather", gather);
  t.add("gather_nd",
        [](const SameDiffOp& op) { return op.in().apply(ops::GatherND{}, {op.in(1).cast(DType::Int64)}); });
  t.add("embedding_lookup", look_up);
  scatter("scatter_update", ScatterMode::Replace);
  scatter("scatter_add", ScatterMode::Add);
  scatter("scatter_mul", ScatterMode::Mul);
  scatter("scatter_min", ScatterMode::Min);
  scatter("scatter_max", ScatterMode::Max);
  t.add("scatter_sub", [](const SameDiffOp& op) { return scatter_rows(op, -op.in(2), ScatterMode::Add); });
  t.add("scatter_div",
        [](const SameDiffOp& op) { return scatter_rows(op, 1.0 / op.in(2), ScatterMode::Mul); });
  t.add("scatter_nd_update", [](const SameDiffOp& op) {
    return op.in().apply(ops::ScatterND{}, {op.in(1).cast(DType::Int64), op.in(2)});
  });
  t.add("reverse_sequence",
        [](const SameDiffOp& op) { return reverse_sequence(op.in(), op.in(1), op.axis(0), op.axis(1, 0)); });
  t.add("onehot", encode);
  t.add("sequence_mask", sequence_mask);
}

}  // namespace axil::nd4j::samediff
