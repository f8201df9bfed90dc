// One function for each subject of the extension module. module.cc calls them in this order.
#pragma once

#include <nanobind/nanobind.h>

#include "axil/interrupt.h"
#include "base/watch.h"

namespace axil::python {

namespace nb = nanobind;

Interrupt to_interrupt(std::optional<double> timeout, nb::handle cancel);

/// Lets other Python threads run meanwhile, and Ctrl-C stop the work. So do `timeout`, in seconds, and
/// `cancel`, a threading.Event.
template <class Work>
auto without_gil(const Work& work, std::optional<double> timeout = {}, nb::handle cancel = nb::none()) {
  const Interrupt interrupt = to_interrupt(timeout, cancel);
  const nb::gil_scoped_release release;
  return watched(interrupt, work);
}

void import_numpy();
void bind_dim(nb::module_& module);
void bind_layout(nb::module_& module);
void bind_value(nb::module_& module);
void bind_tensor_type(nb::module_& module);
void bind_data_desc(nb::module_& module);
void bind_model(nb::module_& module);
void bind_session(nb::module_& module);
void bind_generator(nb::module_& module);
void bind_verify(nb::module_& module);
void bind_quantize(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_onnx_signature(nb::module_& module);
void bind_batcher(nb::module_& module);
void bind_pixels(nb::module_& module);
void bind_nd(nb::module_& module);
void bind_view(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_ui_log(nb::module_& module);

}  // namespace axil::python
