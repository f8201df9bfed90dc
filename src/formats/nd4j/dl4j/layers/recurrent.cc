// Layers over series.
#include "formats/nd4j/dl4j/layer.h"

namespace axil::nd4j::dl4j {
namespace {

int time_axis(const Config& config) { return input_layout(config) == Layout("NTC") ? 1 : 2; }

/// As [T, N, C].
Expr steps_of(const Dl4jLayer& layer) {
  return layer.in().of_rank(3, "the input").move_axis(time_axis(layer.config), 0);
}
Expr as_series(const Dl4jLayer& layer, const Expr& steps) {
  return steps.move_axis(0, time_axis(layer.config));
}

/// Graves's form has three more columns of recurrent weights: the peepholes of the forget, output and input
/// gates.
Expr lstm_steps(const Dl4jLayer& layer, bool has_peepholes, const std::string& suffix = "",
                bool reverse = false) {
  const int64_t hidden = layer.config.integer("nout");
  const Expr weights =
      layer.weight("W" + suffix, {layer.config.integer("nin"), 4 * hidden}, Order::ColumnMajor);
  const Expr recurrent =
      layer.weight("RW" + suffix, {hidden, 4 * hidden + (has_peepholes ? 3 : 0)}, Order::ColumnMajor);
  // DL4J orders the gates candidate, forget, output, input.
  const Axes order{3, 2, 1, 0};
  Lstm lstm{.weights = reorder_gates(weights, order),
            .recurrent = reorder_gates(recurrent.slice(1, 0, 4 * hidden), order),
            .bias = reorder_gates(layer.weight("b" + suffix, {4 * hidden}), order),
            .reverse = reverse};
  if (has_peepholes)
    lstm.peepholes = reorder_gates(recurrent.slice(1, 4 * hidden, 3).swapaxes(0, 1).flat(), {2, 1, 0});
  if (layer.config.has("gateActivationFn")) lstm.gate = activation_at(layer.config, "gateActivationFn");
  lstm.candidate = lstm.output = activation_at(layer.config, "activationFn");
  return run_lstm(steps_of(layer), lstm).y;
}

Expr graves_bidirectional(const Dl4jLayer& layer) {
  const Expr forward = lstm_steps(layer, true, "F");
  return as_series(layer, forward + lstm_steps(layer, true, "B", true));
}

Expr simple_rnn(const Dl4jLayer& layer) {
  if (layer.config.flag("hasLayerNorm", false)) ir::refuse("SimpleRnn with layer normalisation");
  const int64_t hidden = layer.config.integer("nout");
  const Expr weights = layer.weight("W", {layer.config.integer("nin"), hidden}, Order::ColumnMajor);
  const Expr recurrent = layer.weight("RW", {hidden, hidden}, Order::ColumnMajor);
  const Expr bias = layer.weight("b", {hidden});
  return as_series(layer, run_simple_rnn(steps_of(layer), weights, recurrent, bias,
                                         activation_at(layer.config, "activationFn")));
}

Expr bidirectional(const Dl4jLayer& layer) {
  const int time = time_axis(layer.config);
  const Expr forward = layer.run(layer.config.instance("fwd"), layer.in(), "f");
  Expr backward = layer.run(layer.config.instance("bwd"), layer.in().reversed(time), "b");
  const bool is_series = backward.rank() == 3;
  if (is_series) backward = backward.reversed(time);
  const std::string mode = layer.config.text("mode");
  if (mode == "CONCAT") return concat({forward, backward}, is_series ? 3 - time : 1);
  if (mode == "MUL") return forward * backward;
  check(mode == "ADD" || mode == "AVERAGE", "there is no mode {}", quote(mode));
  return mode == "ADD" ? forward + backward : (forward + backward) * 0.5;
}

Expr last_step(const Dl4jLayer& layer) {
  const Expr y = layer.run(layer.config.instance("underlying"), layer.in()).of_rank(3, "the series");
  return y.pick(time_axis(layer.config), y.dim(time_axis(layer.config)) - 1);
}

Expr time_distributed(const Dl4jLayer& layer) {
  const Expr steps = steps_of(layer);
  const Expr rows = layer.run(layer.config.instance("underlying"),
                              steps.reshape({steps.dim(0) * steps.dim(1), steps.dim(2)}));
  return as_series(layer, rows.reshape({steps.dim(0), steps.dim(1), rows.dim(1)}));
}

Expr repeat_vector(const Dl4jLayer& layer) {
  if (layer.config.integer("nin", 0) > 0)
    require_size(layer.in(), 1, layer.config.integer("nin"), "features");
  const Expr steps =
      layer.in().of_rank(2, "the input").expand(joined({layer.config.integer("n")}, layer.in().shape()));
  return steps.move_axis(0, has_channels_last(layer.config) ? 1 : 2);
}

Expr self_attention(const Dl4jLayer& layer) {
  const Shape shape{layer.config.integer("nheads"), layer.config.integer("headSize"),
                    layer.config.integer("nin")};
  require_size(layer.in().of_rank(3, "the input"), 1, shape[2], "features");
  const Expr x = layer.in().reshape({layer.in().dim(0), shape[2], layer.in().dim(2)});
  if (!layer.config.flag("projectInput", true)) return attend(x, x, x, {}, true);
  const Projections weights{layer.weight("Wq", shape), layer.weight("Wk", shape), layer.weight("Wv", shape),
                            layer.weight("Wo", {shape[0] * shape[1], layer.config.integer("nout")})};
  return attend_with_heads(x, x, x, weights, {}, true);
}

}  // namespace

void add_recurrent_layers(Layers& layers) {
  using enum Takes;
  layers.add({
      {"bidirectional", bidirectional, Anything},
      {"gravesbidirectionallstm", graves_bidirectional, Series},
      {"graveslstm", [](const Dl4jLayer& layer) { return as_series(layer, lstm_steps(layer, true)); },
       Series},
      {"lasttimestep", last_step, Anything},
      {"lstm", [](const Dl4jLayer& layer) { return as_series(layer, lstm_steps(layer, false)); }, Series},
      {"repeatvector", repeat_vector, Vectors},
      {"selfattention", self_attention, Series},
      {"simplernn", simple_rnn, Series},
      {"timedistributed", time_distributed, Series},
  });
}

}  // namespace axil::nd4j::dl4j
