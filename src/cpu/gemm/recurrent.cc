// A recurrent layer is one GEMM for the input's share of all steps, and then a loop over time.
#include <algorithm>
#include <array>
#include <optional>

#include "base/lockstep.h"
#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/element_types.h"
#include "cpu/gemm/cells.h"
#include "cpu/gemm/operators.h"
#include "cpu/gemm/recurrent_split.h"
#include "kernels/gemm/block.h"
#include "kernels/gemm/typed.h"
#include "kernels/scratch.h"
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

/// One direction.
template <class T>
class TimeLoop {
 public:
  /// `shared` has room for two states.
  TimeLoop(const Recur& op, const Call& call, int64_t direction, const RecurrentSplit& split, T* shared)
      : op_(op),
        call_(call),
        split_(split),
        direction_(direction),
        steps_(call.out().dim(0)),
        batch_(call.out().dim(1)),
        hidden_(call.out().dim(3)),
        gates_(op.rnn.gates()),
        h_(state(1)),
        other_h_(split.unit_shares > 1 ? shared : h_),
        c_(op.rnn.cell == Rnn::Cell::Lstm ? state(2) : nullptr),
        reset_(shared + batch_ * hidden_),
        cell_(op.rnn, direction, hidden_, of_direction(Recur::Peepholes), of_direction(Recur::ResetBias)) {
    if (h_before(0) != h_) std::copy_n(h_, batch_ * hidden_, other_h_);
    if (resets_state()) std::fill_n(reset_, batch_ * hidden_, T{0});
  }

  /// Each round needs all units of the one before. A GRU that resets its state takes two for a time step.
  int64_t rounds() const { return resets_state() ? 2 * steps_ : steps_; }

  void run(int64_t round, int64_t part) const {
    if (!resets_state()) return advance(round, part_at(part));
    if (round % 2 == 0) return reset(round / 2, part_at(part));
    advance(round / 2, part_at(part));
  }

 private:
  /// Some neighbouring sequences of the batch, and some of their hidden units.
  struct Part {
    int64_t first_sequence;
    int64_t sequences;
    int64_t first_unit;
    int64_t units;
  };

  Part part_at(int64_t index) const {
    const int64_t i = index / split_.unit_shares;
    const int64_t j = index % split_.unit_shares;
    const int64_t granules = divide_up(hidden_, kUnitGranule);
    const auto sequence_at = [&](int64_t n) { return batch_ * n / split_.sequence_shares; };
    const auto unit_at = [&](int64_t n) {
      return std::min(granules * n / split_.unit_shares * kUnitGranule, hidden_);
    };
    return {sequence_at(i), sequence_at(i + 1) - sequence_at(i), unit_at(j), unit_at(j + 1) - unit_at(j)};
  }

  bool resets_state() const { return op_.rnn.cell == Rnn::Cell::Gru && !op_.rnn.reset_after_product; }

  void reset(int64_t step, const Part& part) const {
    T* const products = products_for(part);
    multiply_gate(part, 1, h_before(step), products);
    for_each_running(step, part, h_before(step), products,
                     [&](const CellStep<T>& at, T* /*y*/) { cell_.reset_state(at); });
  }

  void advance(int64_t step, const Part& part) const {
    T* const products = products_for(part);
    const T* const before = h_before(step);
    T* const after = h_before(step + 1);
    for_each_running(step, part, after, products, [&](const CellStep<T>& at, T* y) {
      for (int64_t gate = 0; gate < gates_; ++gate) fetch(at.from_x + gate * hidden_, at.units);
      fetch(y, at.units);
    });
    if (resets_state()) {
      multiply_gate(part, 0, before, products);
      multiply_gate(part, 2, reset_, products);
    } else {
      multiply_gates(part, step % 2 != 0, before, products);
    }
    for (int64_t i = 0; after != before && i < part.sequences; ++i) {
      const int64_t start = (part.first_sequence + i) * hidden_ + part.first_unit;
      std::copy_n(before + start, part.units, after + start);
    }
    for_each_running(step, part, after, products, [&](const CellStep<T>& at, T* y) {
      cell_.update(at);
      std::copy_n(at.h, at.units, y);
    });
  }

  T* state(size_t output) const { return call_.out(output).data<T>() + direction_ * batch_ * hidden_; }
  const T* of_direction(size_t input) const {
    return call_.has(input) ? call_.in(input).data<T>() + direction_ * call_.in(input).strides()[0] : nullptr;
  }

  /// Threads that share the units read the old state while others write the new one. So two take turns, and
  /// the last is the output.
  T* h_before(int64_t step) const { return (steps_ - step) % 2 == 0 ? h_ : other_h_; }

  T* products_for(const Part& part) const {
    return kernels::scratch<T>(kernels::Scratch::Task, part.sequences * gates_ * hidden_);
  }

  static void fetch(const T* x, int64_t count) {
    for (int64_t i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(x + i, 0, 2);
  }

  /// Steps go back and forth through the weights, so that those too large for the cache are still mostly in
  /// it.
  void multiply_gates(const Part& part, bool is_backward, const T* states, T* products) const {
    constexpr int64_t kUnitsAtOnce = 2 * kUnitGranule;
    const int64_t pieces = divide_up(part.units, kUnitsAtOnce);
    for (int64_t i = 0; i < gates_ * pieces; ++i) {
      const int64_t index = is_backward ? gates_ * pieces - 1 - i : i;
      const int64_t skipped = index % pieces * kUnitsAtOnce;
      const Part piece{part.first_sequence, part.sequences, part.first_unit + skipped,
                       std::min(kUnitsAtOnce, part.units - skipped)};
      multiply_gate(piece, index / pieces, states, products + skipped);
    }
  }

  void multiply_gate(const Part& part, int64_t gate, const T* states, T* products) const {
    const Tensor& weights = call_.in(Recur::Weights);
    // A panel has `hidden_` elements for each of its units.
    const T* panels = of_direction(Recur::Weights) + gate * weights.strides()[1] + part.first_unit * hidden_;
    const T* a = states + part.first_sequence * hidden_;
    T* c = products + gate * hidden_;
    if constexpr (std::is_same_v<T, float>) {
      kernels::multiply({.rows = part.sequences,
                         .columns = part.units,
                         .depth = hidden_,
                         .a = a,
                         .a_stride = hidden_,
                         .b = panels,
                         .panel_stride = weights.strides()[2],
                         .c = c,
                         .c_stride = gates_ * hidden_});
    } else {
      kernels::multiply_typed(
          {dtype_of<T>(), part.sequences, part.units, hidden_, a, hidden_, panels, c, gates_ * hidden_});
    }
  }

  /// Calls `visit(operands, output)` for the sequences that have not ended.
  template <class Visitor>
  void for_each_running(int64_t step, const Part& part, T* h, T* products, Visitor visit) const {
    const int64_t directions = call_.out().shape()[2];
    const int64_t* lengths = call_.has(Recur::Lengths) ? call_.in(Recur::Lengths).data<int64_t>() : nullptr;
    const T* from_x = call_.in(Recur::Gates).data<T>() + part.first_unit;
    T* outputs = call_.out().data<T>() + part.first_unit;
    for (int64_t i = 0; i < part.sequences; ++i) {
      const int64_t sequence = part.first_sequence + i;
      const int64_t length = lengths != nullptr ? lengths[sequence] : steps_;
      if (step >= length) continue;
      const int64_t time = op_.rnn.is_reversed(direction_) ? length - 1 - step : step;
      const int64_t row = (time * batch_ + sequence) * directions + direction_;
      const int64_t start = sequence * hidden_ + part.first_unit;
      visit(CellStep<T>{from_x + row * gates_ * hidden_, products + i * gates_ * hidden_, h + start,
                        c_ != nullptr ? c_ + start : nullptr, reset_ + start, part.first_unit, part.units},
            outputs + row * hidden_);
    }
  }

  const Recur& op_;
  const Call& call_;
  RecurrentSplit split_;
  int64_t direction_;
  int64_t steps_;
  int64_t batch_;
  int64_t hidden_;
  int64_t gates_;
  T* h_;
  T* other_h_;
  T* c_;
  T* reset_;
  RecurrentCell<T> cell_;
};

template <class T>
void run_time_loops(const Recur& op, const Call& call) {
  const Shape& y = call.out().shape();
  const RecurrentSizes sizes{y[0], y[2], y[1], op.rnn.gates(), y[3], sizeof(T)};
  const RecurrentSplit split = RecurrentSplit::quickest(sizes, call.threads);
  const int64_t room = round_up(2 * sizes.sequences * sizes.hidden, kUnitGranule);
  T* const shared = kernels::scratch<T>(kernels::Scratch::Shared, sizes.directions * room);
  std::array<std::optional<TimeLoop<T>>, 2> loops;
  for (int64_t direction = 0; direction < sizes.directions; ++direction)
    loops[direction].emplace(op, call, direction, split, shared + direction * room);

  const int64_t parts = split.sequence_shares * split.unit_shares;
  const int64_t rounds = loops[0]->rounds();
  if (split.unit_shares == 1) {
    return parallel_for(split.tasks(), split.threads, [&](int64_t index) {
      for (int64_t round = 0; round < rounds; ++round) loops[index / parts]->run(round, index % parts);
    });
  }
  for (int64_t direction = 0; direction < sizes.directions; direction += split.directions_at_once) {
    parallel_rounds(rounds, split.threads, [&](int64_t round, int index) {
      loops[direction + index / parts]->run(round, index % parts);
    });
  }
}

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

  if (y.size() == 0) return;
  if (y.dtype() == DType::Float32) return run_time_loops<float>(*this, call);
  run_time_loops<double>(*this, call);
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
