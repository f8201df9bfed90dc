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

}  // namespace axil::expr
