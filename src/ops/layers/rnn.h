#pragma once

#include "ops/elementwise/elementwise.h"

namespace axil::ops {

/// One recurrent layer over T steps of N sequences, with D directions, G gates and H hidden units.
///
/// (x [T, N, I], w [D, G*H, I], r [D, G*H, H], w_bias [D, G*H]?, r_bias [D, G*H]?, lengths [N]?,
///  h0 [D, N, H]?, c0 [D, N, H]?, peepholes [D, 3*H]?) -> (y [T, N, D, H], h [D, N, H], and c for an LSTM)
///
/// Gates are ordered input, output, forget, cell for an LSTM, and update, reset, new for a GRU. Past a
/// sequence's length, y is zero.
struct Rnn {
  static constexpr std::string_view kName = "Rnn";

  enum class Cell : uint8_t { Simple, Gru, Lstm };
  enum class Direction : uint8_t { Forward, Reverse, Both };
  enum Input : uint8_t { X, W, R, WBias, RBias, Lengths, H0, C0, Peepholes };

  Cell cell;
  Direction direction = Direction::Forward;
  /// For each direction: the gates' function, the candidate's, and an LSTM's output function. A simple cell
  /// has only one. Empty for the usual sigmoid and tanh.
  std::vector<Unary> activations;
  double clip = 0;                   ///< If positive, bounds what goes into the gates and the candidate.
  bool reset_after_product = false;  ///< GRU: r * (R h + bias) instead of R (r * h) + bias.
  bool coupled_gates = false;        ///< LSTM: forget = 1 - input.

  int64_t gates() const { return cell == Cell::Lstm ? 4 : cell == Cell::Gru ? 3 : 1; }
  int64_t directions() const { return direction == Direction::Both ? 2 : 1; }
  bool is_reversed(int64_t index) const { return direction == Direction::Reverse || index == 1; }
  /// One of a direction's functions. Past those that the cell has, tanh.
  Unary activation(int64_t direction_index, size_t function) const;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  static Dim flops(const Signature& in, const Dims& output);
  bool operator==(const Rnn&) const = default;
};

}  // namespace axil::ops
