// One step of an LSTM or a GRU with the usual sigmoid and tanh.
#pragma once

#include <cstdint>

namespace axil::kernels {

/// Some hidden units of one sequence at one step. The pointers are to the first of them. The gates are in the
/// order of ops::Rnn, each as long as the whole state.
template <class T>
struct CellStep {
  const T* from_x;  ///< The input's share of the gates, with the bias.
  T* from_h;        ///< The state's share, which may be overwritten.
  T* h;
  T* c;
  T* reset;  ///< A GRU's state times its reset gate. Other cells may use it as scratch.
  int64_t first_unit;
  int64_t units;
};

void update_lstm(const CellStep<float>& step, int64_t hidden);
void reset_gru_state(const CellStep<float>& step, int64_t hidden);
void update_gru(const CellStep<float>& step, int64_t hidden, bool resets_product);

}  // namespace axil::kernels
