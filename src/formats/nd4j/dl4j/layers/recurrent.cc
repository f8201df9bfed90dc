// Layers over series.
#include "formats/nd4j/dl4j/masks.h"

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

/// A mask as [T, N, 1]. One that is left out stays so.
Expr live_steps(const Dl4jLayer& layer, const Expr& mask) {
  const int time = time_axis(layer.config);
  if (!mask) return mask;
  return spread_over(layer.in().of_rank(3, "the input"), mask.of_rank(2, "the mask"), time)
      .move_axis(time, 0);
}

/// Graves's form has three more columns of recurrent weights: the peepholes of the forget, output and input
/// gates.
Expr lstm_steps(const Dl4jLayer& layer, bool has_peepholes, const Expr& mask, const std::string& suffix = "",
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
            .live = live_steps(layer, mask),
            .reverse = reverse};
  if (has_peepholes)
    lstm.peepholes = reorder_gates(recurrent.slice(1, 4 * hidden, 3).swapaxes(0, 1).flat(), {2, 1, 0});
  if (layer.config.has("gateActivationFn")) lstm.gate = activation_at(layer.config, "gateActivationFn");
  lstm.candidate = lstm.output = activation_at(layer.config, "activationFn");
  if (layer.state != nullptr) {
    lstm.h0 = layer.state->before[0];
    lstm.c0 = layer.state->before[1];
  }
  const LstmResult result = run_lstm(steps_of(layer), lstm);
  if (layer.state != nullptr) layer.state->after = {result.h, result.c};
  return result.y;
}

Expr plain_lstm(const Dl4jLayer& layer) {
  return as_series(layer, lstm_steps(layer, false, layer.imposed_mask()));
}
Expr graves_lstm(const Dl4jLayer& layer) {
  return as_series(layer, lstm_steps(layer, true, layer.imposed_mask()));
}

Expr graves_bidirectional(const Dl4jLayer& layer) {
  const Expr forward = lstm_steps(layer, true, layer.mask(), "F");
  return as_series(layer, forward + lstm_steps(layer, true, layer.mask(), "B", true));
}

Expr simple_rnn(const Dl4jLayer& layer) {
  if (layer.config.flag("hasLayerNorm", false)) ir::refuse("SimpleRnn with layer normalisation");
  const int64_t hidden = layer.config.integer("nout");
  const SimpleRnn rnn{.weights = layer.weight("W", {layer.config.integer("nin"), hidden}, Order::ColumnMajor),
                      .recurrent = layer.weight("RW", {hidden, hidden}, Order::ColumnMajor),
                      .bias = layer.weight("b", {hidden}),
                      .h0 = layer.state != nullptr ? layer.state->before[0] : Expr(),
                      .live = live_steps(layer, layer.mask()),
                      .activation = activation_at(layer.config, "activationFn")};
  const Expr steps = run_simple_rnn(steps_of(layer), rnn);
  if (layer.state != nullptr) layer.state->after = {steps.pick(0, steps.dim(0) - 1)};
  return as_series(layer, steps);
}

Expr bidirectional(const Dl4jLayer& layer) {
  const int time = time_axis(layer.config);
  const Expr forward = layer.run(layer.config.instance("fwd"), layer.in(), "f");
  Dl4jLayer reversed = layer.around(layer.config.instance("bwd"), layer.in().reversed(time), "b");
  if (layer.mask()) reversed.masks = {layer.mask().reversed(1)};
  Expr backward = translate(reversed);
  const bool is_series = backward.rank() == 3;
  if (is_series) backward = backward.reversed(time);
  const std::string mode = layer.config.text("mode");
  if (mode == "CONCAT") return concat({forward, backward}, is_series ? 3 - time : 1);
  if (mode == "MUL") return forward * backward;
  check(mode == "ADD" || mode == "AVERAGE", "there is no mode {}", quote(mode));
  return mode == "ADD" ? forward + backward : (forward + backward) * 0.5;
}

/// A MaskZeroLayer's own mask: a step is padding if all of its features have the masking value.
/// rnnTimeStep passes this layer by.
Expr mask_of_values(const Dl4jLayer& layer) {
  if (layer.state != nullptr) return {};
  const Expr differs = ~equal(layer.in(), layer.config.real("maskingValue", 0));
  if (differs.rank() == 2) return differs;
  const int features = 3 - time_axis(layer.config);
  const Expr flags = differs.of_rank(3, "the input").cast(DType::Float32);
  return flags.reduce(ReduceKind::Max, {features}).squeeze({features}) > 0.0;
}

Expr run_with_mask(const Dl4jLayer& wrapper, const Expr& mask) {
  Dl4jLayer inner = wrapper.around(wrapper.config.instance("underlying"), wrapper.in());
  inner.masks = {mask};
  inner.is_mask_imposed = true;
  return translate(inner);
}

Expr mask_zero(const Dl4jLayer& layer) { return run_with_mask(layer, mask_of_values(layer)); }

Expr last_step(const Dl4jLayer& layer) {
  // The mask that counts is the one that the innermost layer has.
  Expr mask = layer.mask();
  for (std::optional<Config> inner = wrapped_in(layer.config); inner; inner = wrapped_in(*inner)) {
    if (inner->kind() == "maskzero") mask = mask_of_values(layer.around(*inner, layer.in()));
  }
  return last_live_step(run_with_mask(layer, layer.mask()), mask, time_axis(layer.config));
}

Expr time_distributed(const Dl4jLayer& layer) {
  const Expr steps = steps_of(layer);
  Dl4jLayer inner = layer.around(layer.config.instance("underlying"),
                                 steps.reshape({steps.dim(0) * steps.dim(1), steps.dim(2)}));
  if (layer.mask()) inner.masks = {live_steps(layer, layer.mask()).flat()};
  const Expr rows = translate(inner);
  return as_series(layer, rows.reshape({steps.dim(0), steps.dim(1), rows.dim(1)}));
}

Expr repeat_vector(const Dl4jLayer& layer) {
  if (layer.config.integer("nin", 0) > 0)
    require_size(layer.in(), 1, layer.config.integer("nin"), "features");
  const Expr steps =
      layer.in().of_rank(2, "the input").expand(joined({layer.config.integer("n")}, layer.in().shape()));
  return steps.move_axis(0, has_channels_last(layer.config) ? 1 : 2);
}

}  // namespace

void add_recurrent_layers(Layers& layers) {
  using enum Takes;
  layers.add({
      {"bidirectional", bidirectional, Anything},
      {"gravesbidirectionallstm", graves_bidirectional, Series},
      {"graveslstm", graves_lstm, Series},
      {"lasttimestep", last_step, Anything},
      {"lstm", plain_lstm, Series},
      {"maskzero", mask_zero, Anything},
      {"repeatvector", repeat_vector, Vectors},
      {"simplernn", simple_rnn, Series},
      {"timedistributed", time_distributed, Series},
  });
}

}  // namespace axil::nd4j::dl4j
