#include "axil/graph.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include <algorithm>

#include "axil/portability.h"
#include "axil/samples.h"
#include "base/error.h"
#include "base/source_log.h"
#include "convert.h"
#include "pickle.h"

namespace axil::python {
namespace {

using Path = std::filesystem::path;

/// `shapes` is a mapping from names to shapes, one DataDesc, or a list of them.
void describe_inputs(nb::handle shapes, ReadOptions& options) {
  if (nb::isinstance<DataDesc>(shapes)) {
    options.describe(nb::cast<DataDesc>(shapes));
  } else if (nb::isinstance<nb::list>(shapes)) {
    for (const nb::handle input : shapes) {
      check(nb::isinstance<DataDesc>(input), "shapes must be a dict or a list of DataDesc, not of {}",
            type_name_of(input));
      describe_inputs(input, options);
    }
  } else {
    for (const auto [name, sizes] : to_dict(shapes, "shapes"))
      options.shapes[to_text(name)] = to_shape(to_text(name), sizes);
  }
}

Graph read_source(nb::handle source, const ReadOptions& options, std::optional<double> timeout) {
  if (nb::isinstance<nb::bytes>(source)) {
    const auto bytes = nb::borrow<nb::bytes>(source);
    const auto content = std::as_bytes(std::span(bytes.c_str(), bytes.size()));
    return without_gil([&] { return read(content, options); }, timeout);
  }
  Path path;
  check(nb::try_cast(source, path), "a model is read from a path or from bytes, not from {}",
        type_name_of(source));
  return without_gil([&] { return read(path, options); }, timeout);
}

nb::object read_graph(nb::handle source, std::optional<Path> weights, nb::handle shapes, nb::handle layouts,
                      nb::handle outputs, bool normalizer, nb::handle sizes, bool masks, bool states,
                      std::optional<double> timeout) try {
  ReadOptions options{.weights = std::move(weights),
                      .normalizer = normalizer,
                      .sizes = to_bindings(sizes),
                      .masks = masks,
                      .states = states};
  describe_inputs(shapes, options);
  for (const auto [name, layout] : to_dict(layouts, "layouts")) {
    options.layouts[to_text(name)] = to_layout(layout);
  }
  if (nb::isinstance<nb::str>(outputs)) {
    options.outputs = {to_text(outputs)};
  } else if (!outputs.is_none()) {
    for (const nb::handle name : outputs) options.outputs.push_back(to_text(name));
  }
  const nb::object fixed = PyObject_CheckBuffer(source.ptr()) ? nb::bytes(source) : nb::borrow(source);
  const SourceLog log;
  nb::object graph = nb::cast(read_source(fixed, options, timeout));
  graph.attr("_origin") = make_origin(fixed, options, log.sources());
  return graph;
} catch (const Error& error) {
  rethrow_as(ErrorKind::Input, error);
}

/// Kept on the object, since `graph.values[name]` is the natural thing to write in a loop.
nb::object values_by_name(nb::pointer_and_handle<Graph> self) {
  if (!nb::hasattr(self.h, "_values")) {
    nb::dict values;
    for (Value& value : self.p->values()) {
      const nb::str name = to_str(value.name);
      values[name] = std::move(value);
    }
    self.h.attr("_values") = values;
  }
  return self.h.attr("_values");
}

nb::list from_constraints(std::vector<Constraint> constraints) {
  nb::list list;
  for (Constraint& constraint : constraints) list.append(std::move(constraint));
  return list;
}

nb::dict data_sizes_of(const Graph& graph) {
  nb::dict sizes;
  for (const auto& [symbol, source] : graph.data_sizes()) sizes[to_str(symbol)] = to_str(source);
  return sizes;
}

nb::object compile(nb::pointer_and_handle<Graph> graph, std::optional<int> threads, bool optimize,
                   std::optional<size_t> memory_limit, std::optional<double> timeout) {
  const CompileOptions chosen{.threads = threads, .optimize = optimize, .memory_limit = memory_limit};
  nb::object model = nb::cast(without_gil([&] { return graph.p->compile(chosen); }, timeout));
  nb::dict options;
  options["threads"] = threads;
  options["optimize"] = optimize;
  options["memory_limit"] = memory_limit;
  model.attr("_options") = options;
  model.attr("_origin") = graph.h.attr("_origin");
  return model;
}

std::optional<Verification> save(const Graph& graph, const Path& path, std::optional<int> opset,
                                 bool simplify, bool check, nb::handle inputs,
                                 std::optional<double> tolerance, bool float32, bool standard) {
  SaveOptions options{.opset = opset,
                      .simplify = simplify,
                      .check = check || !inputs.is_none() || tolerance.has_value(),
                      .verify = {to_inputs(graph.inputs(), inputs), tolerance},
                      .float32 = float32,
                      .standard = standard};
  std::optional<std::string> caveat;
  if (std::ranges::count(graph.values(), DType::Float64, &Value::dtype) > 0)
    options.approve = [&](const Graph& saved) { caveat = float64_caveat(saved); };
  std::optional<Verification> found = without_gil([&] { return graph.save(path, options); });
  if (caveat)
    nb::module_::import_("warnings")
        .attr("warn")(to_str(*caveat + ". Save with float32=True for a file that it runs"));
  return found;
}

nb::dict samples_of(const Graph& graph, nb::handle given) {
  nb::dict arrays;
  for (const auto& [name, datum] : sample_inputs(graph, to_inputs(graph.inputs(), given)))
    arrays[to_str(name)] = from_datum(datum);
  return arrays;
}

void bind_constraint(nb::module_& module) {
  const auto formula = [](const Constraint& self) { return to_str(self.formula); };
  nb::class_<Constraint>(module, "Constraint", "Something that the inputs' sizes must satisfy.")
      .def_prop_ro("formula", formula)
      .def_prop_ro(
          "cause", [](const Constraint& self) { return to_str(self.cause); }, "The node that needs it.")
      .def_prop_ro(
          "text", [](const Constraint& self) { return to_str(self.text); }, "As a person would say it.")
      .def_prop_ro(
          "branch", [](const Constraint& self) { return to_str(self.branch); },
          "As in 'if use_cache', for one that holds only there. Empty for most.")
      .def("__str__", formula)
      .def("__repr__", [](const Constraint& self) { return to_str(escape(self.formula)); });
}

}  // namespace

void bind_graph(nb::module_& module) {
  bind_constraint(module);
  nb::class_<Graph>(module, "Graph", "A model as its file states it, with a formula for every shape.",
                    nb::dynamic_attr(), nb::is_weak_referenceable())
      .def_prop_ro("format", [](const Graph& self) { return to_str(self.format()); })
      .def_prop_ro(
          "inputs", [](const Graph& self) { return from_values(self.inputs()); }, "Weights are not inputs.")
      .def_prop_ro("outputs", [](const Graph& self) { return from_values(self.outputs()); })
      .def_prop_ro("values", values_by_name, "Every tensor that the file names, by name.")
      .def_prop_ro(
          "constraints", [](const Graph& self) { return from_constraints(self.constraints()); },
          "What the inputs' sizes must satisfy.")
      .def_prop_ro(
          "data_constraints", [](const Graph& self) { return from_constraints(self.data_constraints()); },
          "The constraints that involve a size which depends on data.")
      .def_prop_ro("data_sizes", data_sizes_of,
                   "Where each symbol comes from that gets its value during a run.")
      .def_prop_ro("node_count", &Graph::node_count, "The file's nodes, with those of its subgraphs.")
      .def_prop_ro("file_size", &Graph::file_size,
                   "The bytes in the model's files, or None if it was read from memory.")
      .def_prop_ro(
          "unsupported", [](const Graph& self) { return to_strs(self.unsupported()); },
          "Why the graph cannot be compiled. Empty if it can.")
      .def_prop_ro(
          "labels", [](const Graph& self) { return to_strs(self.labels()); },
          "The names of the classes, if they come with the model.")
      .def_prop_ro("independent_samples", &Graph::independent_samples,
                   "Whether the batch size is free, and no sample of a batch can change another's result.")
      .def_prop_ro(
          "metadata", [](const Graph& self) { return from_metadata(self.metadata()); },
          "The texts that the model's author has stored with it, by key.")
      .def_prop_ro("takes_masks", &Graph::takes_masks, "Whether the model can be read with masks=True.")
      .def_prop_ro("has_states", &Graph::has_states, "Whether the model can be read with states=True.")
      .def_prop_ro("parameter_count", &Graph::parameter_count, "The number of learnt values.")
      .def_prop_ro(
          "flops", [](const Graph& self) { return from_dim(self.flops()); },
          "Arithmetic operations in one run; a multiply-add counts as two.")
      .def(
          "peak_memory",
          [](const Graph& self, nb::handle sizes) { return self.peak_memory(to_bindings(sizes)); },
          nb::arg("sizes") = nb::none(),
          "Bytes that one run needs. None if that depends on data, or on a symbol that `sizes` leaves open.")
      .def("compile", compile, nb::arg("threads") = nb::none(), nb::arg("optimize") = true,
           nb::arg("memory_limit") = nb::none(), nb::kw_only(), nb::arg("timeout") = nb::none(),
           "Reads the weights and prepares to run. With optimize=False: plain kernels and no rewrites.")
      .def("save", save, nb::arg("path"), nb::arg("opset") = nb::none(), nb::arg("simplify") = true,
           nb::kw_only(), nb::arg("check") = false, nb::arg("inputs") = nb::none(),
           nb::arg("tolerance") = nb::none(), nb::arg("float32") = false, nb::arg("standard") = false,
           "Writes an ONNX model, whole or not at all. With `check`, `inputs` or "
           "`tolerance`, and always in place of the original, it writes only a result that agrees with it.")
      .def("sample_inputs", samples_of, nb::arg("given") = nb::none(),
           "`given`, and random arrays for the other inputs.")
      .def("__repr__", [](const Graph& self) { return signature("Graph", self.inputs(), self.outputs()); });

  module.def("read", read_graph, nb::arg("source"), nb::arg("weights") = nb::none(),
             nb::arg("shapes") = nb::none(), nb::arg("layouts") = nb::none(), nb::arg("outputs") = nb::none(),
             nb::kw_only(), nb::arg("normalizer") = true, nb::arg("sizes") = nb::none(),
             nb::arg("masks") = false, nb::arg("states") = false, nb::arg("timeout") = nb::none(),
             "Reads a model from a path or from bytes. Its format is told from its content.");
}

}  // namespace axil::python
