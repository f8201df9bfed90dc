#include "axil/model.h"

#include <nanobind/stl/optional.h>
#include <algorithm>

#include "base/error.h"
#include "base/task_log.h"
#include "convert.h"

namespace axil::python {
namespace {

nb::dict run(const Model& model, nb::handle given, std::optional<double> timeout, nb::handle cancel) {
  const Inputs inputs = to_inputs(model.inputs(), given);
  return from_outputs(model.outputs(), without_gil([&] { return model.run(inputs); }, timeout, cancel));
}

nb::dict batch_axes(const Model& model) {
  nb::dict axes;
  if (!model.batch_axes()) return axes;
  const auto add = [&](const std::vector<Value>& values, const std::vector<int>& positions) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (positions[i] >= 0) axes[to_str(values[i].name)] = positions[i];
    }
  };
  add(model.inputs(), model.batch_axes()->inputs);
  add(model.outputs(), model.batch_axes()->outputs);
  return axes;
}

nb::list profile(const Model& model, nb::handle given) {
  const Inputs inputs = to_inputs(model.inputs(), given);
  nb::list steps;
  for (StepTiming& step : without_gil([&] { return model.profile(inputs); })) steps.append(std::move(step));
  return steps;
}

nb::list log_tasks(const nb::callable& work, size_t evicted_bytes) {
  TaskLog log(evicted_bytes);
  work();
  log.end_step([] { return "Return"; });
  nb::list steps;
  for (const TaskLog::Step& step : log.take()) {
    nb::list stretches;
    for (const auto& [serial_seconds, threads, task_seconds] : step.stretches) {
      nb::list tasks;
      for (const double seconds : task_seconds) tasks.append(seconds);
      stretches.append(nb::make_tuple(serial_seconds, threads, tasks));
    }
    steps.append(nb::make_tuple(to_str(step.name), stretches));
  }
  return steps;
}

nb::object with_outputs(nb::pointer_and_handle<Model> whole, nb::handle given) {
  std::vector<std::string> names;
  if (nb::isinstance<nb::str>(given)) {
    names = {to_text(given)};
  } else {
    for (const nb::handle name : given) names.push_back(to_text(name));
  }
  nb::object part = nb::cast(without_gil([&] { return whole.p->with_outputs(names); }));
  part.attr("_options") = whole.h.attr("_options");
  part.attr("_origin") = whole.h.attr("_origin").attr("with_options")(nb::arg("outputs") = to_strs(names));
  return part;
}

void bind_step(nb::module_& module) {
  nb::class_<StepTiming>(module, "StepTiming", "One step of one run, as Axil executed it.")
      .def_prop_ro(
          "op", [](const StepTiming& self) { return to_str(self.op); }, "The kernel's name.")
      .def_prop_ro(
          "detail", [](const StepTiming& self) { return to_str(self.detail); },
          "Its attributes and what was fused into it.")
      .def_prop_ro(
          "origins", [](const StepTiming& self) { return to_strs(self.origins); },
          "The file's nodes that it stands for.")
      .def_prop_ro(
          "shape",
          [](const StepTiming& self) { return from_shape(Dims(self.shape.begin(), self.shape.end())); },
          "Of its first output.")
      .def_ro("flops", &StepTiming::flops)
      .def_ro("start", &StepTiming::start, "Seconds since the run began.")
      .def_ro("seconds", &StepTiming::seconds)
      .def_ro("is_plain", &StepTiming::is_plain, "Whether it ran the slow reference kernel.")
      .def("__repr__", [](const StepTiming& self) {
        return to_str(str("StepTiming({}, {}, {:.3f} ms)", self.op, self.shape, self.seconds * 1e3));
      });
}

}  // namespace

nb::dict from_metadata(const Metadata& metadata) {
  nb::dict texts;
  for (const auto& [key, text] : metadata) texts[to_str(key)] = to_str(text);
  return texts;
}

Inputs to_inputs(const std::vector<Value>& expected, nb::handle given) {
  Inputs inputs;
  for (const auto [key, object] : classified(ErrorKind::Input, [&] { return to_dict(given, "inputs"); })) {
    std::string name = to_text(key);
    const auto declared = std::ranges::find(expected, name, &Value::name);
    try {
      // The model refuses an unknown name itself, and lists the right ones.
      Datum datum = declared == expected.end() ? Datum() : to_datum(object, *declared);
      inputs.emplace(std::move(name), std::move(datum));
    } catch (const Error& error) {
      rethrow_as(ErrorKind::Input,
                 Error(str("input {}: {}", quote(declared->name), error.what()), error.kind()));
    }
  }
  return inputs;
}

nb::dict from_outputs(const std::vector<Value>& declared, const Outputs& outputs) {
  nb::dict results;
  for (size_t i = 0; const auto& [name, datum] : outputs) {
    const Tensor& keys = declared[i++].keys;
    results[to_str(name)] =
        keys.defined() && datum.tensor().rank() == 2 ? from_maps(keys, datum.tensor()) : from_datum(datum);
  }
  return results;
}

void bind_model(nb::module_& module) {
  bind_step(module);
  nb::class_<Model>(module, "Model", "A graph that is ready to run. Any number of threads may share it.",
                    nb::dynamic_attr(), nb::is_weak_referenceable())
      .def_prop_ro("inputs", [](const Model& self) { return from_values(self.inputs()); })
      .def_prop_ro("outputs", [](const Model& self) { return from_values(self.outputs()); })
      .def_prop_ro(
          "metadata", [](const Model& self) { return from_metadata(self.metadata()); },
          "The texts that the model's author has stored with it, by key.")
      .def_prop_ro("threads", &Model::threads)
      .def_prop_ro("independent_samples", &Model::independent_samples, "See Graph.independent_samples.")
      .def("run", run, nb::arg("inputs") = nb::none(), nb::kw_only(), nb::arg("timeout") = nb::none(),
           nb::arg("cancel") = nb::none(),
           "Takes arrays by name and returns arrays by name, in output order. Releases the GIL. Raises "
           "Cancelled "
           "after `timeout` seconds, or once the threading.Event `cancel` is set.")
      .def("with_outputs", with_outputs, nb::arg("names"),
           "A model that gives only these outputs, and skips what they do not need. It shares the weights.")
      .def_prop_ro("batch_axes", batch_axes,
                   "Where the samples lie in each input and output. Empty unless they are independent.")
      .def("profile", profile, nb::arg("inputs") = nb::none(), "Runs once, and tells where the time went.")
      .def("__repr__", [](const Model& self) { return signature("Model", self.inputs(), self.outputs()); });

  module.def("_log_tasks", log_tasks, nb::arg("work"), nb::arg("evicted_bytes"),
             "For bench/cores.py: calls `work`, and gives what base/task_log.h has recorded of it.");
  module.def(
      "simd_target", [] { return to_str(simd_target()); }, "The instruction set that kernels use here.");
}

}  // namespace axil::python
