// Recurrent layers and their cells.
#include "formats/nd4j/recurrence.h"

#include "formats/nd4j/samediff/operators.h"
#include "ops/layers/rnn.h"

namespace axil::nd4j::samediff {
namespace {

using enum UnaryKind;

/// The parameters of an activation are the next of the real arguments, if any remain.
Activation activation_of(const SameDiffOp& op, int64_t code, size_t& next_real) {
  const auto parameter = [&] { return op.real(next_real++, 0); };
  switch (code) {
    case 0: return Activation::usual(Tanh);
    case 1: return Activation::usual(Relu);
    case 2: return Activation::usual(Sigmoid);
    case 3:
      return Activation::other(
          [alpha = parameter(), beta = parameter()](const Expr& x) { return x * alpha + beta; });
    case 4: return Activation::usual(LeakyRelu, parameter());
    case 5:
      return Activation::other([alpha = parameter()](const Expr& x) { return where(x > alpha, x, 0.0); });
    case 6:
      return Activation::other([alpha = parameter(), beta = parameter()](const Expr& x) {
        return (x * beta).apply(Tanh) * alpha;
      });
    case 7: return Activation::usual(HardSigmoid, 0.2, 0.5);
    case 8: return Activation::usual(Elu, parameter());
    case 9: return Activation::usual(Softsign);
    case 10: return Activation::usual(Softplus);
    default: fail("there is no activation {}", code);
  }
}

enum Format : uint8_t { kTimeFirst, kBatchFirst, kTimeLast, kWithDirections };
enum Direction : uint8_t { kForward, kBackward, kSum, kConcat, kExtraAxis };

/// `side` picks one of two directions, if there are two.
Lstm lstm_of(const SameDiffOp& op, std::optional<int64_t> side) {
  size_t next_input = 1;
  const auto take = [&](bool is_there, bool has_sides = true) {
    const Expr input = is_there ? op.in(next_input++) : Expr();
    return input && side && has_sides ? input.pick(0, *side) : input;
  };
  // ND4J orders the gates input, forget, candidate, output.
  const Axes order{0, 3, 1, 2};
  Lstm lstm{.weights = reorder_gates(take(true), order),
            .recurrent = reorder_gates(take(true), order),
            .bias = reorder_gates(take(op.boolean(0)), order)};
  lstm.lengths = take(op.boolean(1), false);
  if (lstm.lengths) lstm.lengths = lstm.lengths.cast(DType::Int32);
  lstm.h0 = take(op.boolean(2));
  lstm.c0 = take(op.boolean(3));
  lstm.peepholes = reorder_gates(take(op.boolean(4)), {0, 2, 1});
  size_t next_real = 1;
  lstm.gate = activation_of(op, op.integer(2), next_real);
  lstm.candidate = activation_of(op, op.integer(3), next_real);
  lstm.output = activation_of(op, op.integer(4), next_real);
  lstm.cell_clip = op.real(0, 0);
  lstm.reverse = side == 1;
  return lstm;
}

Exprs lstm_layer(const SameDiffOp& op) {
  const int64_t format = op.integer(0);
  const int64_t direction = op.integer(1);
  check(format >= kTimeFirst && format <= kWithDirections, "there is no data format {}", format);
  check(direction >= kForward && direction <= kExtraAxis, "there is no direction {}", direction);
  const Axes order = format == kBatchFirst ? Axes{1, 0, 2}
                     : format == kTimeLast ? Axes{2, 0, 1}
                                           : Axes{0, 1, 2};
  const Expr x = op.in().of_rank(3, "the input").transpose(order);

  LstmResult result;
  if (direction == kForward) {
    result = run_lstm(x, lstm_of(op, {}));
  } else if (direction == kBackward) {
    // Alone, the backward direction takes the last steps of a short sequence rather than its first.
    result = run_lstm(x.reversed(0), lstm_of(op, {}));
    result.y = result.y.reversed(0);
  } else {
    const LstmResult forward = run_lstm(x, lstm_of(op, 0));
    const LstmResult backward = run_lstm(x, lstm_of(op, 1));
    result = {direction == kSum      ? forward.y + backward.y
              : direction == kConcat ? concat({forward.y, backward.y}, 2)
                                     : stack({forward.y, backward.y}, 1),
              stack({forward.h, backward.h}, 0), stack({forward.c, backward.c}, 0)};
  }
  Exprs outputs;
  if (op.boolean(5))
    outputs.push_back(direction == kExtraAxis ? result.y : result.y.transpose(inverse(order)));
  if (op.boolean(6)) outputs.push_back(result.h);
  if (op.boolean(7)) outputs.push_back(result.c);
  return outputs;
}

/// (x, c, h, weights, three peepholes, bias), with the gates ordered input, candidate, forget, output.
Exprs lstm_cell(const SameDiffOp& op) {
  const Expr old_c = op.in(1);
  const Dim hidden = old_c.dim(1);
  const Expr sums = matmul(concat({op.in(), op.in(2)}, 1), op.in(3)) + op.in(7);
  const auto gate = [&](int64_t index, const Expr& seen, size_t peephole) {
    const Expr sum = sums.slice(1, hidden * index, hidden);
    return op.integer(0) != 0 ? sum + seen * op.in(peephole) : sum;
  };
  const Expr input = gate(0, old_c, 4).apply(Sigmoid);
  const Expr forget = (gate(2, old_c, 5) + op.real(0)).apply(Sigmoid);
  const Expr candidate = sums.slice(1, hidden, hidden).apply(Tanh);
  const Expr kept = forget * old_c;
  Expr c = kept + input * candidate;
  if (op.real(1) > 0) c = c.apply(Clip, -op.real(1), op.real(1));
  const Expr output = gate(3, c, 6).apply(Sigmoid);
  const Expr squashed = c.apply(Tanh);
  return {input, c, forget, output, candidate, squashed, squashed * output};
}

/// (x, h0, weights, recurrent weights, bias), with the gates ordered reset, update, new.
Expr gru(const SameDiffOp& op) {
  const auto arranged = [&](size_t input) {
    return reverse_axes(reorder_gates(op.in(input), {1, 0, 2})).unsqueeze({0});
  };
  return op.in()
      .apply(ops::Rnn{.cell = ops::Rnn::Cell::Gru, .reset_after_product = true},
             {arranged(2), arranged(3), arranged(4), {}, {}, op.in(1).unsqueeze({0})})
      .squeeze({2});
}

/// (x, h, the gates' weights, the candidate's, the gates' bias, the candidate's)
Exprs gru_cell(const SameDiffOp& op) {
  const Expr h = op.in(1);
  const Expr gates = (matmul(concat({op.in(), h}, 1), op.in(2)) + op.in(4)).apply(Sigmoid);
  const Expr reset = gates.slice(1, 0, h.dim(1));
  const Expr update = gates.slice(1, h.dim(1), h.dim(1));
  const Expr candidate = (matmul(concat({op.in(), reset * h}, 1), op.in(3)) + op.in(5)).apply(Tanh);
  return {reset, update, candidate, candidate + update * (h - candidate)};
}

}  // namespace

void add_recurrence(Translations& t) {
  t.add("lstmLayer", lstm_layer);
  t.add("lstmBlockCell", lstm_cell);
  t.add("gru", gru);
  t.add("gruCell", gru_cell);
}

}  // namespace axil::nd4j::samediff
