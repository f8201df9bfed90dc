// Operators that look along axes.
#include <numbers>

#include "formats/nd4j/samediff/operators.h"

namespace axil::nd4j::samediff {
namespace {

using enum UnaryKind;

/// Each keeps the axes that it reduces.
using Reduction = Expr (*)(const Expr& x, const Integers& axes);
using Distance = Expr (*)(const Expr& x, const Expr& y, const Integers& axes);

Expr highest(const Expr& x, const Integers& axes) { return x.reduce(ReduceKind::Max, axes); }
Expr lowest(const Expr& x, const Integers& axes) { return x.reduce(ReduceKind::Min, axes); }
Expr norm(const Expr& x, const Integers& axes) { return as_float(x * x).sum(axes).apply(Sqrt); }
Expr entropy(const Expr& x, const Integers& axes) { return -(x * x.apply(Log)).sum(axes); }
Expr count_true(const Expr& x, const Integers& axes) {
  return x.cast(DType::Bool).cast(DType::Int64).sum(axes);
}
Expr count_false(const Expr& x, const Integers& axes) { return count_true(~x.cast(DType::Bool), axes); }

Expr cosine(const Expr& x, const Expr& y, const Integers& axes) {
  return (x * y).sum(axes) / (norm(x, axes) * norm(y, axes));
}

Dim reduced_count(const Expr& x, const Integers& axes) {
  Dim count = 1;
  for (const int64_t axis : axes) count = count * x.dim(static_cast<int>(axis));
  return count;
}

Expr variance(const Expr& x, const Integers& axes, bool corrected) {
  const Expr centred = x.widened() - x.widened().mean(axes);
  return (centred * centred).sum(axes) / max(reduced_count(x, axes) - (corrected ? 1 : 0), 1);
}

/// An input of axes wins over the arguments, and if it is empty, nothing is reduced.
Integers axes_of(const SameDiffOp& op, size_t input) {
  const Integers axes = input < op.count()  ? op.in(input).integers()
                        : op.node.is_legacy ? op.node.dimensions
                                            : op.integers();
  return input < op.count() && axes.empty() && op.node.is_legacy ? axes : axes_or_all(axes, op.in().rank());
}

Expr finish(const SameDiffOp& op, const Expr& reduced, const Integers& axes) {
  const bool keeps_axes = op.boolean(0, op.node.is_legacy ? op.flag("keepDims") : op.real(0, 0) != 0);
  return keeps_axes ? reduced : reduced.squeeze(axes);
}

Expr spread(const SameDiffOp& op) {
  const Integers axes = axes_of(op, 1);
  return finish(op, variance(as_float(op.in()), axes, op.flag("biasCorrected")), axes);
}

/// Over several axes, the position counts through them in row-major order.
Expr position_of(const SameDiffOp& op, bool largest) {
  const Integers axes = axes_of(op, 1);
  Expr x = op.in();
  Dims kept = x.shape();
  for (size_t moved = 0; moved < axes.size(); ++moved) {
    x = x.move_axis(static_cast<int>(axes[moved] - moved), -1);
    kept[axes[moved]] = 1;
  }
  const Expr rows = x.reshape({product(kept), reduced_count(op.in(), axes)});
  const Expr positions = top_k(rows, 1, 1, largest)[1];
  return op.count() == 1 && op.node.integers.empty() ? positions.reshape({})
                                                     : finish(op, positions.reshape(kept), axes);
}

Expr accumulate(const SameDiffOp& op, bool is_product) {
  const Integers axes = op.integers_in(1, 2);
  check(axes.size() <= 1, "it runs along {} axes at once, which is not supported", axes.size());
  const Expr x = axes.empty() ? op.in().flat() : op.in();
  const int axis = axes.empty() ? 0 : normalize_axis(axes[0], x.rank());
  return x.apply(ops::Accumulate{axis, is_product, op.integer(0) != 0, op.integer(1) != 0})
      .reshape(op.in().shape());
}

Exprs largest_few(const SameDiffOp& op) {
  // The kernel takes the first integer for k, although Java writes "sorted" there.
  const Dim k = op.count() > 1 ? op.in(1).only_dim() : op.integer(0, 1);
  return top_k(op.in(), -1, k);
}

}  // namespace

void add_reductions(Translations& t) {
  const auto reduction = [&](std::string_view names, Reduction reduce) {
    t.add(names, [reduce](const SameDiffOp& op) {
      const Integers axes = axes_of(op, 1);
      return finish(op, reduce(op.in(), axes), axes);
    });
  };
  const auto distance = [&](std::string_view names, Distance measure) {
    t.add(names, [measure](const SameDiffOp& op) {
      const Integers axes = axes_of(op, 2);
      const auto [x, y] = promoted(as_float(op.in()), op.in(1));
      return finish(op, measure(x, y, axes), axes);
    });
  };
  using Along = const Integers&;
  reduction("reduce_sum", [](const Expr& x, Along axes) { return x.sum(axes); });
  reduction("reduce_mean", [](const Expr& x, Along axes) { return as_float(x).mean(axes); });
  reduction("reduce_prod", [](const Expr& x, Along axes) { return x.reduce(ReduceKind::Prod, axes); });
  reduction("reduce_max", highest);
  reduction("reduce_min", lowest);
  reduction("reduce_norm1 asum", [](const Expr& x, Along axes) { return x.apply(Abs).sum(axes); });
  reduction("reduce_norm2", norm);
  reduction("reduce_normmax amax", [](const Expr& x, Along axes) { return highest(x.apply(Abs), axes); });
  reduction("reduce_sqnorm", [](const Expr& x, Along axes) { return (x * x).sum(axes); });
  reduction("amin", [](const Expr& x, Along axes) { return lowest(x.apply(Abs), axes); });
  reduction("amean", [](const Expr& x, Along axes) { return as_float(x).apply(Abs).mean(axes); });
  reduction("countNonZero", count_true);
  reduction("countZero", count_false);
  reduction("zero_fraction", [](const Expr& x, Along axes) { return as_float(equal(x, 0.0)).mean(axes); });
  reduction("any", [](const Expr& x, Along axes) { return count_true(x, axes) > 0.0; });
  reduction("all", [](const Expr& x, Along axes) { return equal(count_false(x, axes), 0.0); });
  reduction("entropy", entropy);
  reduction("logentropy", [](const Expr& x, Along axes) { return entropy(x, axes).apply(Log); });
  reduction("shannonentropy", [](const Expr& x, Along axes) { return entropy(x, axes) / std::numbers::ln2; });
  reduction("reduce_logsumexp", [](const Expr& x, Along axes) {
    const Expr top = highest(x, axes);
    return (x - top).apply(Exp).sum(axes).apply(Log) + top;
  });
  t.add("var", spread);
  t.add("std", [](const SameDiffOp& op) { return spread(op).apply(Sqrt); });
  t.add("moments", [](const SameDiffOp& op) {
    const Integers axes = axes_of(op, 1);
    const Expr x = as_float(op.in());
    return std::vector{finish(op, x.mean(axes), axes), finish(op, variance(x, axes, false), axes)};
  });

  distance("dot", [](const Expr& x, const Expr& y, Along axes) { return (x * y).sum(axes); });
  distance("cosinesimilarity", cosine);
  distance("cosinedistance",
           [](const Expr& x, const Expr& y, Along axes) { return 1.0 - cosine(x, y, axes); });
  distance("euclidean", [](const Expr& x, const Expr& y, Along axes) { return norm(x - y, axes); });
  distance("manhattan",
           [](const Expr& x, const Expr& y, Along axes) { return (x - y).apply(Abs).sum(axes); });
  distance("hammingdistance", [](const Expr& x, const Expr& y, Along axes) {
    return (~equal(x, y)).cast(x.dtype()).mean(axes);
  });
  distance("jaccarddistance", [](const Expr& x, const Expr& y, Along axes) {
    const Expr shared = minimum(x, y).sum(axes);
    return 1.0 - shared / maximum(x, y).sum(axes);
  });

  t.add("argmax", [](const SameDiffOp& op) { return position_of(op, true); });
  t.add("argmin", [](const SameDiffOp& op) { return position_of(op, false); });
  t.add("cumsum", [](const SameDiffOp& op) { return accumulate(op, false); });
  t.add("cumprod", [](const SameDiffOp& op) { return accumulate(op, true); });
  t.add("top_k", largest_few);
}

}  // namespace axil::nd4j::samediff
