// The fused RNN operator, whose weights for all layers come in one vector.
#include "formats/mxnet/operators/families.h"
#include "ops/layers/rnn.h"

namespace axil::mxnet {
namespace {

using ops::Rnn;

/// One direction of one layer, with the gates in the core's order.
struct Cell {
  Expr input, recurrent, projection;
  Expr input_bias, recurrent_bias;
};

/// The sizes of the operator, and the way through its vector: all matrices first, then all biases.
class Stack {
 public:
  explicit Stack(MxnetOp& op)
      : core(core_operator(op)),
        layers(op.positive("num_layers")),
        hidden(op.positive("state_size")),
        projected(op.has("projection_size")),
        emitted(projected ? op.positive("projection_size") : hidden),
        rows_(core.gates() * hidden) {
    constexpr int64_t kMostLayers = 1024;
    check(layers <= kMostLayers, "{} layers are more than the limit of {}", layers, kMostLayers);
    const int64_t cells = layers * core.directions();
    const Dim biases = Dim(rows_) * 2 * cells;
    const Dim own = Dim(rows_ + (projected ? hidden : 0)) * emitted * cells;
    const Dim fixed = biases + own + Dim(rows_) * emitted * core.directions() * (cells - core.directions());
    const int64_t per_feature = rows_ * core.directions();

    const Dim features = op.in(0, 3).dim(2);
    vector_ = op.weight(1, {fixed + features * per_feature});
    const Dim size = vector_.dim(0);
    first_features_ = floor_div(size - fixed, per_feature);
    op.b.require(Condition::equal(features * per_feature + fixed, size), "{} features", first_features_);
    next_bias_ = size - biases;
  }

  Cell next_cell(int64_t layer) {
    Cell cell;
    cell.input =
        reorder(take(next_matrix_, {rows_, layer == 0 ? first_features_ : emitted * core.directions()}));
    cell.recurrent = reorder(take(next_matrix_, {rows_, emitted}));
    if (projected) cell.projection = take(next_matrix_, {emitted, hidden});
    cell.input_bias = reorder(take(next_bias_, {rows_}));
    cell.recurrent_bias = reorder(take(next_bias_, {rows_}));
    return cell;
  }

  const Rnn core;
  const int64_t layers, hidden;
  const bool projected;
  const int64_t emitted;  ///< The size of one direction's output.

 private:
  static Rnn core_operator(const MxnetOp& op) {
    const std::string_view mode = op.choice("mode", {"lstm", "gru", "rnn_tanh", "rnn_relu"});
    Rnn rnn{.cell = mode == "lstm"  ? Rnn::Cell::Lstm
                    : mode == "gru" ? Rnn::Cell::Gru
                                    : Rnn::Cell::Simple,
            .direction = op.flag("bidirectional") ? Rnn::Direction::Both : Rnn::Direction::Forward,
            .reset_after_product = mode == "gru"};
    if (mode == "rnn_relu") rnn.activations.assign(rnn.directions(), ops::Unary{UnaryKind::Relu});
    return rnn;
  }

  Expr take(Dim& position, const Dims& shape) {
    const Expr part = vector_.slice(0, position, product(shape));
    position = position + product(shape);
    return part.reshape(shape);
  }

  /// MXNet's gates are input, forget, cell, output, or reset, update, new.
  Expr reorder(const Expr& gates) {
    if (core.cell == Rnn::Cell::Simple) return gates;
    const Exprs parts = gates.split(0, Dims(core.gates(), hidden));
    return concat(permuted(parts, core.cell == Rnn::Cell::Lstm ? Axes{0, 3, 1, 2} : Axes{1, 0, 2}), 0);
  }

  int64_t rows_;
  Expr vector_;
  Dim first_features_, next_matrix_, next_bias_;
};

/// Each of these returns (y [T, N, D, H], h [D, N, H], c [D, N, H]?).
Exprs core_layer(const Rnn& core, const Expr& x, const std::vector<Cell>& cells, const Expr& lengths,
                 const Expr& h, const Expr& c) {
  const auto stacked = [&](Expr Cell::* member) {
    Exprs parts;
    for (const Cell& cell : cells) parts.push_back(cell.*member);
    return stack(parts, 0);
  };
  return x.apply_multi(core, {stacked(&Cell::input), stacked(&Cell::recurrent), stacked(&Cell::input_bias),
                              stacked(&Cell::recurrent_bias), lengths, h, c});
}

/// The core's Rnn has no projection, so this is a loop over the steps.
Exprs projected_direction(const Expr& x, const Cell& cell, bool reversed, const Expr& h, const Expr& c) {
  using enum UnaryKind;
  const auto in_order = [&](const Expr& y) { return reversed ? y.reversed(0) : y; };
  const Expr bias = cell.input_bias + cell.recurrent_bias;
  const Expr driven = matmul(in_order(x), cell.input.swapaxes(0, 1)) + bias;
  const Expr recurrent = cell.recurrent.swapaxes(0, 1);
  const Expr projection = cell.projection.swapaxes(0, 1);

  const auto advance = [&](const Expr& step, const Exprs& state) {
    Builder& body = step.builder();
    const Expr from_input = driven.captured_by(body).gather(step, 0);
    const Expr sums = from_input + matmul(state[0], recurrent.captured_by(body));
    const Exprs gates = sums.split(-1, Dims(4, state[1].dim(-1)));
    const Expr written = gates[0].apply(Sigmoid) * gates[3].apply(Tanh);
    const Expr memory = gates[2].apply(Sigmoid) * state[1] + written;
    const Expr shown = gates[1].apply(Sigmoid) * memory.apply(Tanh);
    const Expr output = matmul(shown, projection.captured_by(body));
    return Exprs{output, memory, output};
  };
  const Exprs results = for_loop(x.builder(), x.dim(0), {h, c}, advance);
  return {in_order(results[2]).swapaxes(1, 2), results[0], results[1]};
}

Exprs projected_layer(const Expr& x, const std::vector<Cell>& cells, const Expr& h, const Expr& c) {
  Exprs forward = projected_direction(x, cells[0], false, h.slice(0, 0, 1), c.slice(0, 0, 1));
  if (cells.size() == 1) return forward;
  const Exprs backward = projected_direction(x, cells[1], true, h.slice(0, 1, 1), c.slice(0, 1, 1));
  return {concat({forward[0], backward[0]}, 2), concat({forward[1], backward[1]}, 0),
          concat({forward[2], backward[2]}, 0)};
}

Exprs rnn(MxnetOp& op) {
  Stack stack(op);
  const bool lstm = stack.core.cell == Rnn::Cell::Lstm;
  for (const char* name : {"lstm_state_clip_min", "lstm_state_clip_max"}) {
    if (op.has(name)) op.refuse(name);
  }
  if (stack.projected && (!lstm || op.flag("use_sequence_length"))) op.refuse("projection_size");

  const Dims shape = op.shape();
  const int64_t directions = stack.core.directions();
  op.require_shape(op.in(2), {stack.layers * directions, shape[1], stack.emitted}, "state");
  if (lstm) op.require_shape(op.in(3), {stack.layers * directions, shape[1], stack.hidden}, "state_cell");
  const Expr lengths =
      op.flag("use_sequence_length") ? op.in(op.count() > 4 || lstm ? 4 : 3).cast(DType::Int32) : Expr();

  Expr x = op.in();
  Exprs hidden_states, cell_states;
  for (int64_t layer = 0; layer < stack.layers; ++layer) {
    std::vector<Cell> cells;
    for (int64_t direction = 0; direction < directions; ++direction) cells.push_back(stack.next_cell(layer));
    const Expr h = op.in(2).slice(0, layer * directions, directions);
    const Expr c = lstm ? op.in(3).slice(0, layer * directions, directions) : Expr();
    const Exprs results =
        stack.projected ? projected_layer(x, cells, h, c) : core_layer(stack.core, x, cells, lengths, h, c);
    x = results[0].reshape({shape[0], shape[1], directions * stack.emitted});
    hidden_states.push_back(results[1]);
    if (lstm) cell_states.push_back(results[2]);
  }
  if (!op.flag("state_outputs")) return {x};
  if (!lstm) return {x, concat(hidden_states, 0)};
  return {x, concat(hidden_states, 0), concat(cell_states, 0)};
}

}  // namespace

void add_recurrence(Translations& t) { t.add("RNN", rnn); }

}  // namespace axil::mxnet
