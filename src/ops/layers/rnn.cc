#include "ops/layers/rnn.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/plain.h"

namespace axil::ops {
namespace {

using Cell = Rnn::Cell;
using Vector = Elements<double>;

size_t activations_per_direction(Cell cell) { return cell == Cell::Lstm ? 3 : cell == Cell::Gru ? 2 : 1; }

/// The cell of one direction.
class PlainCell {
 public:
  PlainCell(const Rnn& op, const Call& call, int64_t direction) : op_(op), hidden_(call.in(Rnn::R).dim(2)) {
    const auto part = [&](Rnn::Input index, int64_t rows) {
      return call.has(index) ? read<double>(call.in(index).slice(0, direction, 1)) : Vector(rows * hidden_);
    };
    w_ = part(Rnn::W, 0);
    r_ = part(Rnn::R, 0);
    w_bias_ = part(Rnn::WBias, op.gates());
    r_bias_ = part(Rnn::RBias, op.gates());
    peepholes_ = part(Rnn::Peepholes, 3);
    for (size_t i = 0; i < 3; ++i) activations_.push_back(op.activation(direction, i));
  }

  void step(std::span<const double> x, std::span<double> h, std::span<double> c) const {
    const Vector from_x = affine(w_, x, w_bias_);
    Vector from_h = affine(r_, h, r_bias_);
    const auto sum = [&](int64_t gate, int64_t i) {
      return from_x[gate * hidden_ + i] + from_h[gate * hidden_ + i];
    };
    if (op_.cell == Cell::Simple) {
      for (int64_t i = 0; i < hidden_; ++i) h[i] = activate(0, sum(0, i));
    } else if (op_.cell == Cell::Gru) {
      Vector reset_h(h.begin(), h.end());
      for (int64_t i = 0; i < hidden_; ++i) reset_h[i] *= activate(0, sum(1, i));
      const Vector from_reset_h = affine(r_, reset_h, r_bias_);
      for (int64_t i = 0; i < hidden_; ++i) {
        double& memory = from_h[2 * hidden_ + i];
        memory = op_.reset_after_product ? activate(0, sum(1, i)) * memory : from_reset_h[2 * hidden_ + i];
        const double update = activate(0, sum(0, i));
        h[i] = (1 - update) * activate(1, sum(2, i)) + update * h[i];
      }
    } else {
      for (int64_t i = 0; i < hidden_; ++i) {
        const auto gate = [&](int64_t index) {
          return activate(0, sum(index, i) + peepholes_[index * hidden_ + i] * c[i]);
        };
        c[i] = (op_.coupled_gates ? 1 - gate(0) : gate(2)) * c[i] + gate(0) * activate(1, sum(3, i));
        h[i] = gate(1) * activations_[2].apply(c[i]);
      }
    }
  }

 private:
  static Vector affine(const Vector& matrix, std::span<const double> x, Vector bias) {
    for (size_t row = 0; row < bias.size(); ++row) {
      bias[row] = std::inner_product(x.begin(), x.end(), matrix.data() + row * x.size(), bias[row]);
    }
    return bias;
  }
  double activate(size_t index, double x) const {
    return activations_[index].apply(op_.clip > 0 ? std::clamp(x, -op_.clip, op_.clip) : x);
  }

  const Rnn& op_;
  int64_t hidden_;
  Vector w_, r_, w_bias_, r_bias_, peepholes_;
  std::vector<Unary> activations_;
};

}  // namespace

Unary Rnn::activation(int64_t direction_index, size_t function) const {
  const size_t count = activations_per_direction(cell);
  if (!activations.empty() && function < count) return activations[direction_index * count + function];
  return {function == 0 && cell != Cell::Simple ? Unary::Kind::Sigmoid : Unary::Kind::Tanh};
}

Types Rnn::infer(Inference& in) const {
  if (in.rank(X) != 3) in.require(Condition::equal(0, 1), "an input of rank 3");
  check(in.rank(W) == 3 && in.rank(R) == 3, "weights {} and {} must have rank 3", in.shape(W), in.shape(R));
  check(activations.empty() || activations.size() == directions() * activations_per_direction(cell),
        "cannot have {} activations", activations.size());
  const DType dtype = in.float_dtype(X);
  const Dims& x = in.shape(X);
  const Dim& hidden = in.shape(R)[2];
  const Dim& features = in.shape(W)[2];
  const Dims state{directions(), x[1], hidden};
  const auto expect = [&](Input index, const Dims& shape, std::string_view role) {
    in.expect_dtype(index, dtype, role);
    in.expect_shape(index, shape, role);
  };
  in.require(Condition::equal(x[2], features), "{} features", features);
  expect(W, {directions(), gates() * hidden, features}, "the input weights");
  expect(R, {directions(), gates() * hidden, hidden}, "the recurrent weights");
  expect(WBias, {directions(), gates() * hidden}, "the bias");
  expect(RBias, {directions(), gates() * hidden}, "the bias");
  expect(H0, state, "the initial state");
  expect(C0, state, "the initial cell state");
  expect(Peepholes, {directions(), 3 * hidden}, "the peepholes");
  in.expect_integers(Lengths, "the lengths");
  in.expect_shape(Lengths, {x[1]}, "the lengths");

  Types types(cell == Cell::Lstm ? 3 : 2, Type{dtype, state});
  types[0].shape = {x[0], x[1], directions(), hidden};
  return types;
}

void Rnn::run(const Call& call) const {
  const int64_t steps = call.in(X).dim(0);
  const int64_t batch = call.in(X).dim(1);
  const int64_t features = call.in(X).dim(2);
  const int64_t hidden = call.in(R).dim(2);
  const Vector x = read<double>(call.in(X));
  const Elements<int64_t> lengths = read_or(call, Lengths, {batch}, steps);
  Vector h = read_or(call, H0, call.out(1).shape(), 0.0);
  Vector c = read_or(call, C0, call.out(1).shape(), 0.0);
  Vector y(call.out(0).size());
  for (int64_t d = 0; d < directions(); ++d) {
    const PlainCell plain(*this, call, d);
    for (int64_t n = 0; n < batch; ++n) {
      check(lengths[n] >= 0 && lengths[n] <= steps, "length {} is not between 0 and {}", lengths[n], steps);
      const int64_t state = (d * batch + n) * hidden;
      for (int64_t i = 0; i < lengths[n]; ++i) {
        checkpoint();
        const int64_t row = (is_reversed(d) ? lengths[n] - 1 - i : i) * batch + n;
        plain.step(std::span(x).subspan(row * features, features), std::span(h).subspan(state, hidden),
                   std::span(c).subspan(state, hidden));
        std::copy_n(h.begin() + state, hidden, y.begin() + (row * directions() + d) * hidden);
      }
    }
  }
  call.out(0).assign(y);
  call.out(1).assign(h);
  if (cell == Cell::Lstm) call.out(2).assign(c);
}

std::string Rnn::describe() const {
  constexpr std::array kCells{"simple", "GRU", "LSTM"};
  constexpr std::array kDirections{"forward", "reverse", "bidirectional"};
  return str("{}, {}", kCells[static_cast<size_t>(cell)], kDirections[static_cast<size_t>(direction)]);
}

Dim Rnn::flops(const Signature& in, const Dims& output) {
  return 2 * output[0] * output[1] * (product(in.shape(W)) + product(in.shape(R)));
}

}  // namespace axil::ops
