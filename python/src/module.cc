#include "axil/error.h"
#include "bindings.h"
#include "pickle.h"

NB_MODULE(_axil, module) {
  using namespace axil::python;

  // Types take their module's name from here, and users know them as axil.Graph and so on.
  const nb::object own_name = module.attr("__name__");
  module.attr("__name__") = "axil";

  module.attr("__version__") = AXIL_VERSION;
  const nb::exception<axil::Error> error(module, "Error");
  error.doc() = "Every refusal. The message names the file, node or input, what came and what was expected.";
  nb::exception<axil::InputError>(module, "InputError", error).doc() =
      "The inputs or the options do not fit the model.";
  nb::exception<axil::ModelError>(module, "ModelError", error).doc() =
      "The model's files are missing, damaged or inconsistent.";
  nb::exception<axil::UnsupportedError>(module, "UnsupportedError", error).doc() =
      "The model needs something that Axil cannot run or write.";
  nb::exception<axil::MemoryLimitError>(module, "MemoryLimitError", error).doc() =
      "The work needs more memory than its limit allows, or than there is.";
  nb::exception<axil::Cancelled>(module, "Cancelled", error).doc() =
      "A call has reached its timeout, or has been cancelled.";
  import_numpy();
  bind_dim(module);
  bind_layout(module);
  bind_value(module);
  bind_tensor_type(module);
  bind_data_desc(module);
  bind_model(module);
  bind_session(module);
  bind_generator(module);
  bind_verify(module);
  bind_quantize(module);
  bind_graph(module);
  bind_onnx_signature(module);
  bind_batcher(module);
  bind_pixels(module);
  bind_nd(module);
  bind_view(module);
  bind_arrays(module);
  bind_ui_log(module);
  bind_pickle();

  module.attr("__name__") = own_name;
}
