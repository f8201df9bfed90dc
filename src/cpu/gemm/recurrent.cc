#include "kernels/recurrent.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/gemm/operators.h"
#include "kernels/target.h"
#include "ops/joining.h"
#include "ops/rnn.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// The time loop of an Rnn, given the input's share of the gates as [T, N, D * G * H].
struct Recur {
  static constexpr std::string_view kName = "Recur";

  enum Input : uint8_t { Gates, Weights, ResetBias, Lengths, H0, C0 };

  Types outputs;
  Rnn rnn;

  Types infer(Inference& /*in*/) const { return outputs; }
  std::string describe() const { return rnn.describe(); }
  Dim flops(const Signature& /*in*/, const Dims& y) const { return 2 * product(y) * y.back() * rnn.gates(); }

  void start(const Call& call) const {
    for (size_t state = 1; state < outputs.size(); ++state) {
      const Tensor& out = call.out(state);
      if (const float* initial = floats(call, H0 + state - 1)) {
        std::copy_n(initial, out.size(), out.data<float>());
      } else {
        std::fill_n(out.data<float>(), out.size(), 0.0F);
      }
    }
    if (!call.has(Lengths)) return;
    std::fill_n(call.out().data<float>(), call.out().size(), 0.0F);
    for (const int64_t length : std::span(call.in(Lengths).data<int64_t>(), call.in(Lengths).size())) {
      check(length >= 0 && length <= call.out().dim(0), "length {} is not between 0 and {}", length,
            call.out().dim(0));
    }
  }

  void run(const Call& call) const {
    start(call);
    const Tensor& y = call.out();
    const int64_t batch = y.dim(1);
    const int64_t directions = y.dim(2);
    const int64_t hidden = y.dim(3);
    const int64_t gates = rnn.gates() * hidden;
    const bool is_lstm = rnn.cell == Rnn::Cell::Lstm;

    // Directions and sequences do not depend on each other, so threads need not meet at each step.
    const double work = static_cast<double>(y.size()) * static_cast<double>(gates + 256);
    const int threads = threads_worth(kernels::cycles_for(work), call.threads);
    const int64_t shares = std::min(divide_up(threads, directions), batch);
    parallel_for(directions * shares, threads, [&](int64_t index) {
      const int64_t d = index / shares;
      const int64_t first = batch * (index % shares) / shares;
      const int64_t state = (d * batch + first) * hidden;
      kernels::recur({.cell = is_lstm                   ? kernels::Cell::Lstm
                              : rnn.reset_after_product ? kernels::Cell::GruResetAfterProduct
                                                        : kernels::Cell::Gru,
                      .reverse = rnn.is_reversed(d),
                      .steps = y.dim(0),
                      .sequences = batch * (index % shares + 1) / shares - first,
                      .hidden = hidden,
                      .lengths = call.has(Lengths) ? call.in(Lengths).data<int64_t>() + first : nullptr,
                      .gates = floats(call, Gates) + (first * directions + d) * gates,
                      .gates_step_stride = batch * directions * gates,
                      .gates_sequence_stride = directions * gates,
                      .weights = floats(call, Weights) + d * call.in(Weights).strides()[0],
                      .reset_bias = call.has(ResetBias) ? floats(call, ResetBias) + d * hidden : nullptr,
                      .h = call.out(1).data<float>() + state,
                      .c = is_lstm ? call.out(2).data<float>() + state : nullptr,
                      .y = y.data<float>() + (first * directions + d) * hidden,
                      .y_step_stride = batch * directions * hidden,
                      .y_sequence_stride = directions * hidden});
    });
  }
};

bool is_usual(const Rnn& op) {
  const size_t per_direction = op.activations.size() / op.directions();
  for (size_t i = 0; i < op.activations.size(); ++i) {
    if (op.activations[i].kind != (i % per_direction == 0 ? UnaryKind::Sigmoid : UnaryKind::Tanh))
      return false;
  }
  return op.cell != Rnn::Cell::Simple && op.clip <= 0 && !op.coupled_gates;
}

Replacement lower_rnn(Rewriter& r, const Node& node, const Rnn& op) {
  if (!is_float32(r, node.inputs[Rnn::X]) || !is_usual(op) || node.input(Rnn::Peepholes)) return {};
  const Dims x = r.shape(node.inputs[Rnn::X]);
  const Dim hidden = r.dim(node.inputs[Rnn::R], 2);
  const Dim columns = hidden * op.gates() * op.directions();

  // The two biases can be added beforehand, except for the part that the reset gate multiplies.
  ir::Value bias = node.input(Rnn::RBias);
  ir::Value reset_bias;
  if (bias && op.cell == Rnn::Cell::Gru && op.reset_after_product) {
    reset_bias = slice(r, bias, 1, 2 * hidden, hidden);
    bias = r.add_folded(Pad{{0, 0}, {0, hidden}}, {slice(r, bias, 1, 0, 2 * hidden)});
  }
  if (const ir::Value other = node.input(Rnn::WBias)) bias = bias ? add(r, bias, other) : other;
  if (bias) bias = reshape(r, bias, {columns});

  const ir::Value w = PackedWeights{}.pack(r, swapaxes(r, reshape(r, node.inputs[Rnn::W], {columns, x[2]}), 0, 1));
  const ir::Value gates = r.add(Gemm{{x[0], x[1], columns}}, {node.inputs[Rnn::X], w, bias});
  const ir::Value by_gate = reshape(r, node.inputs[Rnn::R], {op.directions(), op.gates(), hidden, hidden});
  const ir::Value lengths =
      node.input(Rnn::Lengths) ? cast(r, node.input(Rnn::Lengths), DType::Int64) : ir::Value{};

  Recur lowered{.rnn = op};
  for (const ir::Value output : node.outputs) lowered.outputs.push_back(r.type(output));
  return r.add_multi(lowered, {gates, PackedWeights{}.pack(r, swapaxes(r, by_gate, 2, 3)), reset_bias, lengths,
                               node.input(Rnn::H0), node.input(Rnn::C0)});
}

}  // namespace

Rules recurrent_rules() { return {rule<lower_rnn>("recurrent layer")}; }

}  // namespace axil::cpu
