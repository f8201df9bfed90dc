#include <unistd.h>

#include "bindings.h"

namespace axil::python {

Interrupt to_interrupt(std::optional<double> timeout, nb::handle cancel) {
  Interrupt interrupt;
  if (timeout) interrupt.timeout.emplace(*timeout);
  interrupt.cancelled = [cancel, is_first = true]() mutable {
    // Signals go to the main thread, and Python has only just looked for them when the call begins.
    const bool may_have_signal = !std::exchange(is_first, false) && gettid() == getpid();
    if (!may_have_signal && cancel.is_none()) return false;
    const nb::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return !cancel.is_none() && nb::cast<bool>(cancel.attr("is_set")());
  };
  return interrupt;
}

}  // namespace axil::python
