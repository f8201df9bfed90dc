// A recurrent layer is one GEMM for the input's share of all steps, and then a loop over time.
#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/element_types.h"
#include "cpu/gemm/cells.h"
#include "cpu/gemm/operators.h"
#include "kernels/gemm/block.h"
#include "kernels/gemm/typed.h"
#include "kernels/scratch.h"
#include "kernels/target.h"
#include "ops/layers/matmul.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// The time loop of an Rnn, given the input's share of the gates as [T, N, D * G * H].
struct Recur {
  static constexpr std::string_view kName = "Recur";
  static bool is_tuned() { return true; }

  /// The reset bias is what a GRU adds to the last gate's product before the reset gate multiplies it.
  enum Input : uint8_t { Gates, Weights, ResetBias, Lengths, H0, C0, Peepholes };

  Types outputs;
  Rnn rnn;
  PackedWeights weights;

  Types infer(Inference& in) const {
    weights.expect(in, Weights);
    return outputs;
  }
  std::string describe() const { return rnn.describe(); }
  Dim flops(const Signature& /*in*/, const Dims& y) const { return 2 * product(y) * y.back() * rnn.gates(); }
  void run(const Call& call) const;
};

/// One direction, for some neighbouring sequences of the batch.
template <class T>
class TimeLoop {
 public:
  TimeLoop(const Recur& op, const Call& call, int64_t direction, int64_t first, int64_t sequences)
      : op_(op),
        call_(call),
        direction_(direction),
        first_(first),
        sequences_(sequences),
        hidden_(call.out().dim(3)),
        gates_(op.rnn.gates()),
        h_(state(1)),
        c_(op.rnn.cell == Rnn::Cell::Lstm ? state(2) : nullptr),
        products_(kernels::scratch<T>(kernels::Scratch::Task, sequences * (gates_ + 1) * hidden_)),
        reset_(products_ + sequences * gates_ * hidden_),
        cell_(op.rnn, direction, hidden_, of_direction(Recur::Peepholes), of_direction(Recur::ResetBias)) {}

  void run() {
    std::fill_n(reset_, sequences_ * hidden_, T{0});
    const bool resets_state = op_.rnn.cell == Rnn::Cell::Gru && !op_.rnn.reset_after_product;
    const int64_t from_state = resets_state ? 2 : gates_;
    for (int64_t step = 0; step < call_.out().dim(0); ++step) {
      for_each_running(step, [&](const CellStep<T>& at, T* y) {
        fetch(at.from_x, gates_ * hidden_);
        fetch(y, hidden_);
      });
      // Back and forth, so that weights too large for the cache are still half in it.
      for (int64_t gate = 0; gate < from_state; ++gate)
        multiply_gate(step % 2 == 0 ? gate : from_state - 1 - gate, h_);
      if (resets_state) {
        for_each_running(step, [&](const CellStep<T>& at, T* /*y*/) { cell_.reset_state(at); });
        multiply_gate(2, reset_);
      }
      for_each_running(step, [&](const CellStep<T>& at, T* y) {
        cell_.update(at);
        std::copy_n(at.h, hidden_, y);
      });
    }
  }

 private:
  T* state(size_t output) const {
    return call_.out(output).data<T>() + (direction_ * call_.out().dim(1) + first_) * hidden_;
  }
  const T* of_direction(size_t input) const {
    return call_.has(input) ? call_.in(input).data<T>() + direction_ * call_.in(input).strides()[0] : nullptr;
  }

  static void fetch(const T* x, int64_t count) {
    for (int64_t i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(x + i, 0, 2);
  }

  void multiply_gate(int64_t gate, const T* state) const {
    const T* panels = of_direction(Recur::Weights) + gate * call_.in(Recur::Weights).strides()[1];
    if constexpr (std::is_same_v<T, float>) {
      kernels::multiply({.rows = sequences_,
                         .columns = hidden_,
                         .depth = hidden_,
                         .a = state,
                         .a_stride = hidden_,
                         .b = panels,
                         .panel_stride = call_.in(Recur::Weights).strides()[2],
                         .c = products_ + gate * hidden_,
                         .c_stride = gates_ * hidden_});
    } else {
      kernels::multiply_typed({dtype_of<T>(), sequences_, hidden_, hidden_, state, hidden_, panels,
                               products_ + gate * hidden_, gates_ * hidden_});
    }
  }

  /// Calls `visit(operands, output)` for the sequences that have not ended.
  template <class Visitor>
  void for_each_running(int64_t step, Visitor visit) const {
    const Shape& y = call_.out().shape();
    const int64_t* lengths = call_.has(Recur::Lengths) ? call_.in(Recur::Lengths).data<int64_t>() : nullptr;
    const T* from_x = call_.in(Recur::Gates).data<T>();
    T* outputs = call_.out().data<T>();
    for (int64_t i = 0; i < sequences_; ++i) {
      const int64_t length = lengths != nullptr ? lengths[first_ + i] : y[0];
      if (step >= length) continue;
      const int64_t time = op_.rnn.is_reversed(direction_) ? length - 1 - step : step;
      const int64_t row = (time * y[1] + first_ + i) * y[2] + direction_;
      visit(CellStep<T>{from_x + row * gates_ * hidden_, products_ + i * gates_ * hidden_, h_ + i * hidden_,
                        c_ != nullptr ? c_ + i * hidden_ : nullptr, reset_ + i * hidden_},
            outputs + row * hidden_);
    }
  }

  const Recur& op_;
  const Call& call_;
  int64_t direction_;
  int64_t first_;
  int64_t sequences_;
  int64_t hidden_;
  int64_t gates_;
  T* h_;
  T* c_;
  T* products_;
  T* reset_;
  RecurrentCell<T> cell_;
};

void fill_with_zeros(const Tensor& tensor) { std::fill_n(tensor.bytes(), tensor.byte_size(), std::byte{0}); }

void Recur::run(const Call& call) const {
  const Tensor& y = call.out();
  for (size_t state = 1; state < outputs.size(); ++state) {
    if (call.has(H0 + state - 1)) {
      std::copy_n(call.in(H0 + state - 1).bytes(), call.out(state).byte_size(), call.out(state).bytes());
    } else {
      fill_with_zeros(call.out(state));
    }
  }
  if (call.has(Lengths)) {
    fill_with_zeros(y);
    for (const int64_t length : std::span(call.in(Lengths).data<int64_t>(), call.in(Lengths).size()))
      check(length >= 0 && length <= y.dim(0), "length {} is not between 0 and {}", length, y.dim(0));
  }

  // Directions and sequences do not depend on each other, so threads need not meet at each step.
  const int64_t batch = y.dim(1);
  const double work = static_cast<double>(y.size()) * static_cast<double>(rnn.gates() * y.dim(3) + 256);
  const int threads = threads_worth(kernels::cycles_for(work), call.threads);
  const int64_t shares = std::min(divide_up(threads, rnn.directions()), batch);
  parallel_for(rnn.directions() * shares, threads, [&](int64_t index) {
    const int64_t first = batch * (index % shares) / shares;
    const int64_t count = batch * (index % shares + 1) / shares - first;
    if (y.dtype() == DType::Float32) return TimeLoop<float>(*this, call, index / shares, first, count).run();
    TimeLoop<double>(*this, call, index / shares, first, count).run();
  });
}

Replacement lower_rnn(Rewriter& r, const Node& node, const Rnn& op) {
  const PackedWeights weights{r.dtype(node.inputs[Rnn::X])};
  if (!is_machine_type(weights.element)) return {};
  const Dim features = r.dim(node.inputs[Rnn::X], 2);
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

  const ir::Value w = swapaxes(r, reshape(r, node.inputs[Rnn::W], {columns, features}), 0, 1);
  ir::Value gates = r.add(MatMul{}, {node.inputs[Rnn::X], w});
  if (bias) gates = add(r, gates, reshape(r, bias, {columns}));
  const ir::Value by_gate = reshape(r, node.inputs[Rnn::R], {op.directions(), op.gates(), hidden, hidden});
  const ir::Value lengths =
      node.input(Rnn::Lengths) ? cast(r, node.input(Rnn::Lengths), DType::Int64) : ir::Value{};

  Recur lowered{.rnn = op, .weights = weights};
  for (const ir::Value output : node.outputs) lowered.outputs.push_back(r.type(output));
  return r.add_multi(lowered, {gates, weights.pack(r, swapaxes(r, by_gate, 2, 3)), reset_bias, lengths,
                               node.input(Rnn::H0), node.input(Rnn::C0), node.input(Rnn::Peepholes)});
}

}  // namespace

Rules recurrent_rules() { return {rule<lower_rnn>("recurrent layer")}; }

}  // namespace axil::cpu
