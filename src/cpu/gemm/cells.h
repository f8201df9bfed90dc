// What a recurrent layer does to one sequence at one step, once the products are there.
#pragma once

#include <array>

#include "cpu/lowering.h"
#include "kernels/elementwise/loops.h"
#include "kernels/recurrent.h"
#include "ops/layers/rnn.h"

namespace axil::cpu {

using kernels::CellStep;

/// The usual cells in float32 have kernels that stay in registers. Every other variant is a few passes over
/// the gates.
template <class T>
class RecurrentCell {
 public:
  /// The last two may be null.
  RecurrentCell(const ops::Rnn& op, int64_t direction, int64_t hidden, const T* peepholes,
                const T* reset_bias);

  /// For a GRU that resets the state before its product: fills `at.reset`.
  void reset_state(const CellStep<T>& at) const;
  void update(const CellStep<T>& at) const;

 private:
  void update_gru(const CellStep<T>& at) const;
  void update_lstm(const CellStep<T>& at) const;
  /// Finishes a gate in the place of the state's share of it, with the function of that index.
  T* gate(const CellStep<T>& at, int64_t index, size_t function) const;
  void activate(size_t function, T* x, int64_t count) const;

  const ops::Rnn& op_;
  int64_t hidden_;
  const T* peepholes_;
  const T* reset_bias_;
  std::array<ops::Unary, 3> functions_;
  std::array<std::optional<kernels::Activation>, 3> activations_;
  bool is_usual_;
  kernels::BinaryLoop add_;
  kernels::BinaryLoop subtract_;
  kernels::BinaryLoop multiply_;
};

}  // namespace axil::cpu
