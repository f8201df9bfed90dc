#include "formats/mxnet/operators/families.h"
#include "ops/layers/normalize.h"

namespace axil::mxnet {
namespace {

void refuse_statistics(const MxnetOp& op) {
  if (op.flag("output_mean_var")) op.refuse("output_mean_var");
}

Expr stored_batch_norm(MxnetOp& op, int axis) {
  refuse_statistics(op);
  const Dim channels = op.in().dim(axis);
  Expr gamma = op.per_channel(1, channels);
  const Expr beta = op.per_channel(2, channels);
  const Expr mean = op.per_channel(3, channels);
  const Expr variance = op.per_channel(4, channels);
  if (op.flag("fix_gamma")) gamma = full(op.b, gamma.shape(), 1, gamma.dtype());
  return {op.b, ops::batch_norm(op.b, op.in(), axis, gamma, beta, mean, variance, op.real("eps"))};
}

/// Normalises `x` over the axes from 2 on, with a scale and a bias for each position on axis 1.
Expr norm_by_channel(MxnetOp& op, const Expr& x) {
  const Expr gamma = op.per_channel(1, x.dim(1)).along_axis(1, x.rank());
  const Expr beta = op.per_channel(2, x.dim(1)).along_axis(1, x.rank());
  return x.apply(ops::Norm{2, op.real("eps")}, {gamma, beta});
}

Expr group_norm(MxnetOp& op) {
  refuse_statistics(op);
  const Dims shape = op.in_at_least(0, 3).shape();
  const int64_t groups = op.positive("num_groups");
  op.b.require(Condition::equal(mod(shape[1], groups), 0), "channels that form {} groups", groups);
  const Dim members = floor_div(shape[1], groups) * product(std::span(shape).subspan(2));
  return norm_by_channel(op, op.in().reshape({shape[0], groups, members})).reshape(shape);
}

Expr layer_norm(MxnetOp& op) {
  refuse_statistics(op);
  const int last = op.rank() - 1;
  const Expr x = op.in().swapaxes(op.axis(), last);
  const Expr gamma = op.per_channel(1, x.dim(last));
  const Expr beta = op.per_channel(2, x.dim(last));
  return x.apply(ops::Norm{last, op.real("eps")}, {gamma, beta}).swapaxes(op.axis(), last);
}

Expr l2_normalization(MxnetOp& op) {
  const std::string_view mode = op.choice("mode", {"instance", "channel", "spatial"});
  const int first = mode == "spatial" ? 2 : 1;
  const Expr x = op.in_at_least(0, first + 1);
  const Expr squares = (x * x).sum(axes_between(first, mode == "channel" ? 2 : x.rank()));
  return x / (squares + op.real("eps")).apply(UnaryKind::Sqrt);
}

Expr response_norm(MxnetOp& op) {
  const int64_t size = op.positive("nsize");
  check(size % 2 == 1, "nsize is {}, but must be odd", size);
  return local_response_norm(op.in(0, 4), 1, size, op.real("knorm"),
                             op.real("alpha") / static_cast<double>(size), op.real("beta"));
}

}  // namespace

void add_normalization(Translations& t) {
  t.add("BatchNorm", [](MxnetOp& op) { return stored_batch_norm(op, op.axis()); });
  t.add("_contrib_SyncBatchNorm", [](MxnetOp& op) { return stored_batch_norm(op, 1); });
  t.add("_contrib_BatchNormWithReLU",
        [](MxnetOp& op) { return stored_batch_norm(op, op.axis()).apply(UnaryKind::Relu); });
  t.add("InstanceNorm", [](MxnetOp& op) { return norm_by_channel(op, op.in_at_least(0, 3)); });
  t.add("GroupNorm", group_norm);
  t.add("LayerNorm", layer_norm);
  t.add("L2Normalization", l2_normalization);
  t.add("LRN", response_norm);
}

}  // namespace axil::mxnet
