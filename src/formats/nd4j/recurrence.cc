#include "formats/nd4j/recurrence.h"

#include <utility>

#include "ops/control/control.h"
#include "ops/layers/rnn.h"
#include "ops/movement/sizes.h"

namespace axil::nd4j {
namespace {

using ops::Rnn;

/// With the leading axis that Rnn has for its directions.
Expr directed(const Expr& x) { return x ? x.unsqueeze({0}) : x; }

/// One step's part of a state, or zeros for the sequences that `live` rules out there.
Expr reset_at_padding(const Expr& state, const Expr& live, const Expr& time) {
  return live ? where(live.captured_by(state.builder()).gather(time, 0), state, 0.0) : state;
}

LstmResult lstm_as_loop(const Expr& x, const Lstm& lstm) {
  const Dim hidden = lstm.recurrent.dim(0);
  const Expr product = matmul(x, lstm.weights);
  const Expr nothing = x.scalar_like(0).expand({x.dim(1), hidden});
  const auto cell = [&](const Expr& time, const Expr& driven, const Exprs& state) {
    Builder& body = driven.builder();
    const Expr& old_h = state[0];
    const Expr& old_c = state[1];
    const Expr sums = driven + matmul(old_h, lstm.recurrent.captured_by(body));
    const auto gate = [&](int64_t index, const Expr& seen) {
      const Expr sum = sums.slice(1, hidden * index, hidden);
      return lstm.gate(lstm.peepholes
                           ? sum + seen * lstm.peepholes.captured_by(body).slice(0, hidden * index, hidden)
                           : sum);
    };
    const Expr kept = gate(2, old_c) * old_c;
    Expr c = kept + gate(0, old_c) * lstm.candidate(sums.slice(1, hidden * 3, hidden));
    if (lstm.cell_clip > 0) c = c.apply(UnaryKind::Clip, -lstm.cell_clip, lstm.cell_clip);
    const Expr h = reset_at_padding(gate(1, c) * lstm.output(c), lstm.live, time);
    c = reset_at_padding(c, lstm.live, time);
    if (!lstm.lengths) return Exprs{h, c, h};
    const Expr is_live = (time < lstm.lengths.captured_by(body).cast(DType::Int64)).unsqueeze({1});
    return Exprs{where(is_live, h, old_h), where(is_live, c, old_c), where(is_live, h, 0.0)};
  };
  const Exprs results = scan(lstm.bias ? product + lstm.bias : product,
                             {lstm.h0 ? lstm.h0 : nothing, lstm.c0 ? lstm.c0 : nothing}, lstm.reverse, cell);
  return {results[2], results[0], results[1]};
}

/// Whether a function is 0 far to the left.
bool can_shut(const Activation& gate) {
  const std::optional<ops::Unary>& unary = gate.unary();
  return unary && (unary->kind == UnaryKind::Sigmoid || unary->kind == UnaryKind::HardSigmoid);
}

/// Rnn has no mask, but with its three gates shut a cell forgets all and gives nothing. So padding becomes
/// one more feature, whose weights shut them.
LstmResult lstm_with_shut_gates(const Expr& x, Lstm lstm) {
  constexpr double kLarge = 1e4;  // Fits float16, and its square outweighs any state.
  const Expr live = std::exchange(lstm.live, {});
  const Dim hidden = lstm.recurrent.dim(0);
  const Expr padding = where(live, x.scalar_like(0), kLarge);
  const Expr shutting = x.scalar_like(-kLarge).expand({1, hidden * 3}).pad(1, 0, hidden);
  lstm.weights = concat({lstm.weights, shutting}, 0);
  LstmResult result = run_lstm(concat({where(live, x, 0.0), padding}, 2), lstm);
  // A fast sigmoid only comes near 0, and the next layer may look for exact zeros.
  result.y = where(live, result.y, 0.0);
  return result;
}

}  // namespace

Exprs scan(const Expr& driven, const Exprs& initial, bool reverse, Cell cell) {
  const Dim steps = driven.dim(0);
  Exprs results = for_loop(driven.builder(), steps, initial, [&](const Expr& step, const Exprs& state) {
    const Expr time = reverse ? (steps - 1) - step : step;
    return cell(time, driven.captured_by(step.builder()).gather(time, 0), state);
  });
  if (reverse) results.back() = results.back().reversed(0);
  return results;
}

Activation Activation::usual(UnaryKind kind, double alpha, double beta) {
  Activation activation;
  activation.unary_ = {kind, alpha, beta};
  return activation;
}

Activation Activation::other(std::function<Expr(const Expr&)> formula) {
  Activation activation;
  activation.formula_ = std::move(formula);
  return activation;
}

Expr reorder_gates(const Expr& x, const Axes& order) {
  if (!x) return x;
  const Dim size = floor_div(x.dim(-1), std::ssize(order));
  require_size(x, -1, size * std::ssize(order), "weights, the same number for each gate");
  Exprs parts;
  for (const int gate : order) parts.push_back(x.slice(-1, size * gate, size));
  return concat(parts, -1);
}

LstmResult run_lstm(const Expr& x, const Lstm& lstm) {
  require_size(x.of_rank(3, "the input"), 2, lstm.weights.of_rank(2, "the weights").dim(0), "features");
  lstm.recurrent.of_rank(2, "the recurrent weights");
  if (!lstm.gate.unary() || !lstm.candidate.unary() || !lstm.output.unary() || lstm.cell_clip > 0)
    return lstm_as_loop(x, lstm);
  if (lstm.live) return can_shut(lstm.gate) ? lstm_with_shut_gates(x, lstm) : lstm_as_loop(x, lstm);

  Rnn rnn{Rnn::Cell::Lstm,
          lstm.reverse ? Rnn::Direction::Reverse : Rnn::Direction::Forward,
          {*lstm.gate.unary(), *lstm.candidate.unary(), *lstm.output.unary()}};
  if (rnn.activations ==
      std::vector<ops::Unary>{{UnaryKind::Sigmoid}, {UnaryKind::Tanh}, {UnaryKind::Tanh}}) {
    rnn.activations.clear();
  }
  const Exprs results =
      x.apply_multi(rnn, {directed(lstm.weights.swapaxes(0, 1)), directed(lstm.recurrent.swapaxes(0, 1)),
                          directed(lstm.bias), Expr(), lstm.lengths, directed(lstm.h0), directed(lstm.c0),
                          directed(lstm.peepholes)});
  return {results[0].squeeze({2}), results[1].squeeze({0}), results[2].squeeze({0})};
}

Expr run_simple_rnn(const Expr& x, const SimpleRnn& simple) {
  require_size(x.of_rank(3, "the input"), 2, simple.weights.dim(0), "features");
  if (simple.activation.unary() && !simple.live) {
    const Rnn rnn{.cell = Rnn::Cell::Simple, .activations = {*simple.activation.unary()}};
    return x
        .apply(rnn, {directed(simple.weights.swapaxes(0, 1)), directed(simple.recurrent.swapaxes(0, 1)),
                     directed(simple.bias), Expr(), Expr(), directed(simple.h0)})
        .squeeze({2});
  }
  const auto cell = [&](const Expr& time, const Expr& driven, const Exprs& state) {
    const Expr sum = driven + matmul(state[0], simple.recurrent.captured_by(driven.builder()));
    const Expr h = reset_at_padding(simple.activation(sum), simple.live, time);
    return Exprs{h, h};
  };
  const Expr nothing = x.scalar_like(0).expand({x.dim(1), simple.recurrent.dim(0)});
  return scan(matmul(x, simple.weights) + simple.bias, {simple.h0 ? simple.h0 : nothing}, false, cell)[1];
}

}  // namespace axil::nd4j
