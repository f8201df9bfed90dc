// Recurrent layers over [T, N, features], in one direction. They become the core's Rnn where that can express
// them, and a loop otherwise.
#pragma once

#include <functional>
#include <optional>

#include "formats/nd4j/layers.h"

namespace axil::nd4j {

class Activation {
 public:
  /// One of the functions that ONNX's recurrent layers offer.
  static Activation usual(UnaryKind kind, double alpha = 0, double beta = 0);
  static Activation other(std::function<Expr(const Expr&)> formula);

  Expr operator()(const Expr& x) const { return unary_ ? x.apply(*unary_) : formula_(x); }
  const std::optional<ops::Unary>& unary() const { return unary_; }

 private:
  std::optional<ops::Unary> unary_;
  std::function<Expr(const Expr&)> formula_;
};

/// Cuts the last axis into as many equal parts as `order` has entries, and joins them in that order.
Expr reorder_gates(const Expr& x, const Axes& order);

/// Gates are ordered input, output, forget, candidate. All but the first two members may be left out.
struct Lstm {
  Expr weights;    ///< [features, 4 * H]
  Expr recurrent;  ///< [H, 4 * H]
  Expr bias;       ///< [4 * H]
  Expr peepholes;  ///< [3 * H]
  Expr lengths;    ///< [N]
  Expr h0, c0;     ///< [N, H]
  Expr live;       ///< [T, N, 1]. Where it is false, the output and the state become zero.
  Activation gate = Activation::usual(UnaryKind::Sigmoid);
  Activation candidate = Activation::usual(UnaryKind::Tanh);
  Activation output = Activation::usual(UnaryKind::Tanh);
  double cell_clip = 0;  ///< If positive, bounds the cell state.
  bool reverse = false;
};

struct LstmResult {
  Expr y;     ///< [T, N, H]
  Expr h, c;  ///< [N, H]
};

LstmResult run_lstm(const Expr& x, const Lstm& lstm);

/// h = activation(x weights + h recurrent + bias). `h0` and `live` are as in Lstm.
struct SimpleRnn {
  Expr weights, recurrent, bias;
  Expr h0;
  Expr live;
  Activation activation;
};

Expr run_simple_rnn(const Expr& x, const SimpleRnn& simple);

/// (the step's position, its part of `driven`, the state) -> the new state, then the step's output
using Cell = FunctionRef<Exprs(const Expr& time, const Expr& driven, const Exprs& state)>;

/// Returns the last state, then the outputs of all steps. `driven` is what the input adds to the gates.
Exprs scan(const Expr& driven, const Exprs& initial, bool reverse, Cell cell);

}  // namespace axil::nd4j
