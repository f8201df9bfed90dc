// The time loop of an LSTM or a GRU with the usual sigmoid and tanh. The products with the input, which do
// not depend on the state, have been taken beforehand for all steps at once.
#pragma once

#include <cstdint>

namespace axil::kernels {

enum class Cell : uint8_t {
  Lstm,  ///< Gates: input, output, forget, cell.
  Gru,   ///< Gates: update, reset, new.
  GruResetAfterProduct,
};

/// One direction, for some sequences of the batch. Pointers are to the first of those.
struct Recurrence {
  Cell cell;
  bool reverse;
  int64_t steps;
  int64_t sequences;
  int64_t hidden;
  const int64_t* lengths;  ///< Null if all have `steps`.

  const float* gates;  ///< The input's share of each gate, with the bias.
  int64_t gates_step_stride;
  int64_t gates_sequence_stride;
  const float* weights;    ///< For each gate, the packed matrix [hidden, hidden].
  const float* reset_bias;  ///< What GruResetAfterProduct adds to the last gate's product. May be null.

  float* h;  ///< [sequences, hidden]: the initial state, and afterwards the last.
  float* c;
  float* y;
  int64_t y_step_stride;
  int64_t y_sequence_stride;
};

void recur(const Recurrence& job);

}  // namespace axil::kernels
