#include "ops/attention_steps.h"

#include "ops/layers/normalize.h"

namespace axil::expr {

Expr spelt_out(const ops::Attention& op, Builder& builder, const Values& inputs) {
  const auto in = [&](size_t index) { return index < inputs.size() ? Expr(builder, inputs[index]) : Expr(); };
  Expr scores = matmul(in(ops::Attention::Q), in(ops::Attention::K).swapaxes(-1, -2));
  if (op.scale != 1) scores = scores * op.scale;
  if (op.softcap > 0) scores = (scores / op.softcap).apply(UnaryKind::Tanh) * op.softcap;
  if (const Expr keep = in(ops::Attention::Keep)) scores = where(keep, scores, op.fill);
  if (const Expr bias = in(ops::Attention::Bias)) scores = scores + bias;

  const Dim keys = scores.dim(-1);
  const auto positions = [&] { return Expr(builder, ops::iota(builder, keys)); };
  if (const Expr first = in(ops::Attention::First)) scores = where(positions() >= first, scores, -kInfinity);
  if (const Expr end = in(ops::Attention::End)) scores = where(positions() < end, scores, -kInfinity);
  const Expr sink = in(ops::Attention::Sink);
  if (sink)
    scores =
        concat({scores, sink.expand(joined(sizes_between(scores.shape(), 0, scores.rank() - 1), {1}))}, -1);
  Expr weights = scores.apply(ops::Softmax{scores.rank() - 1}).slice(-1, 0, keys);
  if (op.zero_nan_rows) weights = where(weights.apply(UnaryKind::IsNaN), 0, weights);
  return matmul(weights, in(ops::Attention::V));
}

Expr spelt_out(const ops::Rotary& op, const Expr& x, const Expr& cosines, const Expr& sines) {
  const Dim rotated = 2 * op.pairs;
  const auto half = [&](const Expr& whole, bool is_second) {
    if (op.is_interleaved) return whole.slice(-1, is_second ? 1 : 0, op.pairs, 2);
    return whole.slice(-1, is_second ? op.pairs : 0, op.pairs);
  };
  const auto angles = [&](const Expr& table, bool is_second) {
    return table.dim(-1) == rotated ? half(table, is_second) : table;
  };
  const Expr a = half(x, false);
  const Expr b = half(x, true);
  const Expr first = a * angles(cosines, false) - b * angles(sines, false);
  const Expr second = b * angles(cosines, true) + a * angles(sines, true);
  const Expr y = stack({first, second}, op.is_interleaved ? -1 : -2)
                     .reshape(joined(sizes_between(x.shape(), 0, x.rank() - 1), {rotated}));
  return x.dim(-1) == rotated ? y : concat({y, x.slice(-1, rotated, x.dim(-1) - rotated)}, -1);
}

Expr in_groups(const ops::Attention& op, Builder& builder, Values inputs) {
  const Dim heads = builder.dim(inputs[ops::Attention::Q], 1);
  const Dim groups = builder.dim(inputs[ops::Attention::K], 1);
  // Each group of query heads gets an axis, along which the keys and values broadcast.
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Expr x(builder, inputs[i]);
    if (!x || x.rank() < 3 || i == ops::Attention::K || i == ops::Attention::V) continue;
    const Dims grouped{groups, floor_div(x.dim(-3), groups), x.dim(-2), x.dim(-1)};
    inputs[i] = x.dim(-3) == 1 ? x.unsqueeze({-3})
                               : x.reshape(joined(sizes_between(x.shape(), 0, x.rank() - 3), grouped));
  }
  const Expr y(builder, builder.add(op, inputs));
  return y.reshape({y.dim(0), heads, y.dim(3), y.dim(4)});
}

}  // namespace axil::expr
