#include "axil/quantize.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "axil/graph.h"
#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

/// Each is a mapping by name or, for a model of one input, an array.
std::vector<Inputs> to_samples(const Graph& graph, nb::handle given) {
  const auto is_mapping = [](nb::handle object) { return nb::hasattr(object, "keys"); };
  if (nb::isinstance<nb::str>(given)) throw nb::type_error("samples must be inputs, not a path");
  // One mapping or one array is a batch.
  const bool is_batch = is_mapping(given) || nb::hasattr(given, "shape");
  const nb::object items = is_batch ? nb::make_tuple(given) : nb::borrow(given);
  std::vector<Inputs> samples;
  for (const nb::handle item : items) {
    Inputs& inputs = samples.emplace_back();
    if (is_mapping(item)) {
      inputs = to_inputs(graph.inputs(), item);
    } else if (graph.inputs().size() == 1) {
      inputs.emplace(graph.inputs()[0].name, to_datum(item, graph.inputs()[0]));
    } else {
      throw InputError(str("the model has {} inputs, so each sample must be a dict", graph.inputs().size()));
    }
    // A generator may fill the same array again.
    for (auto& entry : inputs) {
      if (entry.second.is_tensor()) entry.second = entry.second.tensor().clone();
    }
  }
  return samples;
}

QuantizeReport quantize_model(nb::handle source, const std::filesystem::path& out, const std::string& to,
                              nb::handle samples, std::optional<double> min_cosine,
                              std::optional<int> threads, std::optional<double> timeout,
                              nb::handle progress) {
  QuantizeOptions options{.to = quantization_target(to), .min_cosine = min_cosine, .threads = threads};
  const Graph graph = to_graph(source);
  if (!samples.is_none()) options.samples = to_samples(graph, samples);
  if (!progress.is_none()) {
    options.progress = [progress](std::string_view stage, size_t done, size_t total) {
      const nb::gil_scoped_acquire acquire;
      progress(std::string(stage), done, total);
    };
  }
  return without_gil([&] { return quantize(graph, out, options); }, timeout);
}

nb::dict float_layers_of(const QuantizeReport& report) {
  nb::dict reasons;
  for (const FloatLayer& layer : report.float_layers) reasons[to_str(layer.name)] = to_str(layer.reason);
  return reasons;
}

}  // namespace

void bind_quantize(nb::module_& module) {
  nb::class_<QuantizeReport>(module, "QuantizeReport", "What `quantize` has gained and lost.")
      .def_ro("bytes_before", &QuantizeReport::bytes_before)
      .def_ro("bytes_after", &QuantizeReport::bytes_after)
      .def_ro("seconds_before", &QuantizeReport::seconds_before)
      .def_ro("seconds_after", &QuantizeReport::seconds_after)
      .def_ro("cosine", &QuantizeReport::cosine, "For the worst output, the mean over the held-out samples.")
      .def_ro("top1_agreement", &QuantizeReport::top1_agreement)
      .def_ro("calibration_samples", &QuantizeReport::calibration_samples)
      .def_ro("held_out_samples", &QuantizeReport::held_out_samples)
      .def_ro("narrowed_layers", &QuantizeReport::narrowed_layers)
      .def_prop_ro("float_layers", float_layers_of,
                   "The layers that were left in float, each with the reason.")
      .def_prop_ro("notes", [](const QuantizeReport& self) { return to_strs(self.notes); })
      .def("__repr__", [](const QuantizeReport& self) {
        return nb::str(
                   "QuantizeReport(bytes={} -> {}, seconds={} -> {}, cosine={}, top1_agreement={}, "
                   "float_layers={}, notes={})")
            .format(self.bytes_before, self.bytes_after, self.seconds_before, self.seconds_after, self.cosine,
                    self.top1_agreement, float_layers_of(self), to_strs(self.notes));
      });

  module.def("quantize", quantize_model, nb::arg("source"), nb::arg("out"), nb::arg("to") = "int8",
             nb::arg("samples") = nb::none(), nb::arg("min_cosine") = nb::none(), nb::kw_only(),
             nb::arg("threads") = nb::none(), nb::arg("timeout") = nb::none(),
             nb::arg("progress") = nb::none(),
             "Writes a model as ONNX in int8, int4, float16 or float32, and measures what that loses. With "
             "`samples`, the most harmful layers stay in float until `min_cosine` holds. `progress(stage, "
             "done, total)` is told how far the work has come.");
}

}  // namespace axil::python
