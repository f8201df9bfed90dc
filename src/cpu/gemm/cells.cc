#include "cpu/gemm/cells.h"

#include <algorithm>

namespace axil::cpu {

using ops::Rnn;

template <class T>
RecurrentCell<T>::RecurrentCell(const Rnn& op, int64_t direction, int64_t hidden, const T* peepholes,
                                const T* reset_bias)
    : op_(op),
      hidden_(hidden),
      peepholes_(peepholes),
      reset_bias_(reset_bias),
      functions_{op.activation(direction, 0), op.activation(direction, 1), op.activation(direction, 2)},
      activations_{as_activation(functions_[0]), as_activation(functions_[1]), as_activation(functions_[2])},
      is_usual_(std::is_same_v<T, float> && op.cell != Rnn::Cell::Simple && op.clip <= 0 &&
                !op.coupled_gates && peepholes == nullptr && functions_[0].kind == ops::UnaryKind::Sigmoid &&
                functions_[1].kind == ops::UnaryKind::Tanh && functions_[2].kind == ops::UnaryKind::Tanh),
      add_(kernels::binary_loop(kernels::Arithmetic::Add, dtype_of<T>())),
      subtract_(kernels::binary_loop(kernels::Arithmetic::Sub, dtype_of<T>())),
      multiply_(kernels::binary_loop(kernels::Arithmetic::Mul, dtype_of<T>())) {}

template <class T>
void RecurrentCell<T>::activate(size_t function, T* x, int64_t count) const {
  if (const std::optional<kernels::Activation>& activation = activations_[function]) {
    if constexpr (std::is_same_v<T, float>) {
      return kernels::activate(*activation, x, x, count);
    } else if (const kernels::UnaryLoop loop = kernels::float64_loop(activation->kind)) {
      return loop(x, x, count);
    }
  }
  for (T& value : std::span(x, count)) value = static_cast<T>(functions_[function].apply(value));
}

template <class T>
T* RecurrentCell<T>::gate(const CellStep<T>& at, int64_t index, size_t function) const {
  T* sums = at.from_h + index * hidden_;
  add_(sums, at.from_x + index * hidden_, sums, at.units);
  if (op_.cell == Rnn::Cell::Lstm && peepholes_ != nullptr && function == 0) {
    multiply_(peepholes_ + index * hidden_ + at.first_unit, at.c, at.reset, at.units);
    add_(sums, at.reset, sums, at.units);
  }
  if (op_.clip > 0) {
    const auto limit = static_cast<T>(op_.clip);
    for (T& value : std::span(sums, at.units)) value = std::clamp(value, -limit, limit);
  }
  activate(function, sums, at.units);
  return sums;
}

template <class T>
void RecurrentCell<T>::reset_state(const CellStep<T>& at) const {
  if constexpr (std::is_same_v<T, float>) {
    if (is_usual_) return kernels::reset_gru_state(at, hidden_);
  }
  multiply_(gate(at, 1, 0), at.h, at.reset, at.units);
}

template <class T>
void RecurrentCell<T>::update(const CellStep<T>& at) const {
  if (op_.cell == Rnn::Cell::Gru) return update_gru(at);
  if (op_.cell == Rnn::Cell::Lstm) return update_lstm(at);
  std::copy_n(gate(at, 0, 0), at.units, at.h);
}

template <class T>
void RecurrentCell<T>::update_gru(const CellStep<T>& at) const {
  T* memory = at.from_h + 2 * hidden_;
  if (reset_bias_ != nullptr) add_(memory, reset_bias_ + at.first_unit, memory, at.units);
  if constexpr (std::is_same_v<T, float>) {
    if (is_usual_) return kernels::update_gru(at, hidden_, op_.reset_after_product);
  }
  if (op_.reset_after_product) multiply_(memory, gate(at, 1, 0), memory, at.units);
  const T* candidate = gate(at, 2, 1);
  subtract_(at.h, candidate, at.h, at.units);
  multiply_(at.h, gate(at, 0, 0), at.h, at.units);
  add_(at.h, candidate, at.h, at.units);
}

template <class T>
void RecurrentCell<T>::update_lstm(const CellStep<T>& at) const {
  if constexpr (std::is_same_v<T, float>) {
    if (is_usual_) return kernels::update_lstm(at, hidden_);
  }
  const T* input = gate(at, 0, 0);
  T* news = gate(at, 3, 1);
  if (op_.coupled_gates) {
    subtract_(news, at.c, news, at.units);  // (1 - i) c + i g is c + i (g - c)
  } else {
    multiply_(at.c, gate(at, 2, 0), at.c, at.units);
  }
  multiply_(news, input, news, at.units);
  add_(at.c, news, at.c, at.units);
  std::copy_n(at.c, at.units, at.h);
  activate(2, at.h, at.units);
  multiply_(at.h, gate(at, 1, 0), at.h, at.units);
}

template class RecurrentCell<float>;
template class RecurrentCell<double>;

}  // namespace axil::cpu
