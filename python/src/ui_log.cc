#include "axil/ui_log.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "axil/graph.h"
#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

using Path = std::filesystem::path;

constexpr std::array kVariableKinds{"variable", "constant", "array", "placeholder", "sequence"};

UiVariable::Kind to_variable_kind(nb::handle kind) {
  const std::string name = to_text(kind);
  const auto* found = std::ranges::find(kVariableKinds, name);
  check(found != kVariableKinds.end(), "a variable's kind is one of {}, not {}", kVariableKinds, quote(name));
  return static_cast<UiVariable::Kind>(found - kVariableKinds.begin());
}

std::vector<std::string> to_names(nb::handle names) {
  check(nb::isinstance<nb::iterable>(names) && !nb::isinstance<nb::str>(names),
        "expected a list of names, but got {}", type_name_of(names));
  std::vector<std::string> texts;
  for (const nb::handle name : names) texts.push_back(to_text(name));
  return texts;
}

nb::arg_v empty_list(const char* name) { return nb::arg(name) = nb::tuple(); }

template <class Record, class Owner>
void def_text(nb::class_<Record>& type, const char* name, std::string Owner::* member) {
  type.def_prop_ro(name, [member](const Record& self) { return to_str(self.*member); });
}

template <class Record>
void def_texts(nb::class_<Record>& type, const char* name, std::vector<std::string> Record::* member) {
  type.def_prop_ro(name, [member](const Record& self) { return to_strs(self.*member); });
}

template <class Event>
nb::class_<Event> bind_event(nb::module_& module, const char* name, const char* doc) {
  nb::class_<Event> type(module, name, doc);
  def_text(type, "name", &Event::name);
  return type.def_ro("timestamp", &Event::timestamp, "Milliseconds since 1970.")
      .def_ro("iteration", &Event::iteration)
      .def_ro("epoch", &Event::epoch);
}

void bind_op(nb::module_& module) {
  nb::class_<UiOp> op(module, "UiOp", "A node of a UI log. Its edges are names of variables.");
  op.def(
      "__init__",
      [](UiOp* self, nb::handle name, nb::handle op_name, nb::handle inputs, nb::handle outputs,
         nb::handle control_deps, nb::handle label) {
        new (self) UiOp{to_text(name),     to_text(op_name),       to_names(inputs),
                        to_names(outputs), to_names(control_deps), to_text(label)};
      },
      nb::arg("name"), nb::arg("op_name"), empty_list("inputs"), empty_list("outputs"),
      empty_list("control_deps"), nb::arg("ui_label_extra") = "");
  op.def("__repr__", [](const UiOp& self) {
    return nb::str("UiOp({!r}, {!r}, {}, {}, {}, {!r})")
        .format(to_str(self.name), to_str(self.op_name), to_strs(self.inputs), to_strs(self.outputs),
                to_strs(self.control_deps), to_str(self.ui_label_extra));
  });
  def_text(op, "name", &UiOp::name);
  def_text(op, "op_name", &UiOp::op_name);
  def_texts(op, "inputs", &UiOp::inputs);
  def_texts(op, "outputs", &UiOp::outputs);
  def_texts(op, "control_deps", &UiOp::control_deps);
  def_text(op, "ui_label_extra", &UiOp::ui_label_extra);
}

void bind_variable(nb::module_& module) {
  nb::class_<UiVariable> variable(module, "UiVariable", "A tensor of a UI log.");
  variable.def(
      "__init__",
      [](UiVariable* self, nb::handle name, nb::handle kind, nb::handle dtype, std::optional<Shape> shape,
         nb::handle output_of_op, nb::handle inputs_for_op, nb::handle control_deps,
         nb::handle control_deps_for_op, nb::handle control_deps_for_var, nb::handle label,
         nb::handle value) {
        new (self) UiVariable{
            .name = to_text(name),
            .kind = to_variable_kind(kind),
            .dtype = to_dtype(dtype),
            .shape = std::move(shape),
            .output_of_op = to_text(output_of_op),
            .inputs_for_op = to_names(inputs_for_op),
            .control_deps = to_names(control_deps),
            .control_deps_for_op = to_names(control_deps_for_op),
            .control_deps_for_var = to_names(control_deps_for_var),
            .ui_label_extra = to_text(label),
            .constant_value = value.is_none() ? Tensor() : to_tensor(value, to_dtype(dtype)).clone()};
      },
      nb::arg("name"), nb::arg("kind") = "array", nb::arg("dtype") = nb::none(),
      nb::arg("shape") = nb::none(), nb::kw_only(), nb::arg("output_of_op") = "", empty_list("inputs_for_op"),
      empty_list("control_deps"), empty_list("control_deps_for_op"), empty_list("control_deps_for_var"),
      nb::arg("ui_label_extra") = "", nb::arg("constant_value") = nb::none());
  def_text(variable, "name", &UiVariable::name);
  def_text(variable, "output_of_op", &UiVariable::output_of_op);
  def_texts(variable, "inputs_for_op", &UiVariable::inputs_for_op);
  def_texts(variable, "control_deps", &UiVariable::control_deps);
  def_texts(variable, "control_deps_for_op", &UiVariable::control_deps_for_op);
  def_texts(variable, "control_deps_for_var", &UiVariable::control_deps_for_var);
  def_text(variable, "ui_label_extra", &UiVariable::ui_label_extra);
  variable
      .def_prop_ro("kind",
                   [](const UiVariable& self) { return kVariableKinds.at(static_cast<size_t>(self.kind)); })
      .def_prop_ro("dtype", [](const UiVariable& self) { return from_dtype(self.dtype); })
      .def_prop_ro(
          "shape",
          [](const UiVariable& self) {
            return self.shape ? nb::object(nb::tuple(nb::cast(*self.shape))) : nb::none();
          },
          "With -1 for a size that is unknown. None if the log states no shape.")
      .def_prop_ro("constant_value", [](const UiVariable& self) {
        return self.constant_value.defined() ? from_tensor(self.constant_value.clone()) : nb::none();
      });
}

void bind_scalar(nb::module_& module) {
  bind_event<UiScalar>(module, "UiScalar", "One point of a curve, such as the loss.")
      .def(
          "__init__",
          [](UiScalar* self, nb::handle name, double value, int64_t timestamp, int32_t iteration,
             int32_t epoch) { new (self) UiScalar{{to_text(name), timestamp, iteration, epoch}, value}; },
          nb::arg("name"), nb::arg("value"), nb::kw_only(), nb::arg("timestamp") = 0,
          nb::arg("iteration") = 0, nb::arg("epoch") = 0)
      .def_ro("value", &UiScalar::value);
}

void bind_histogram(nb::module_& module) {
  using Reals = std::vector<double>;
  auto histogram =
      bind_event<UiHistogram>(module, "UiHistogram", "Counts in bins, which have bounds or are categories.");
  histogram.def(
      "__init__",
      [](UiHistogram* self, nb::handle name, const Reals& counts, const Reals& lower, const Reals& upper,
         nb::handle labels, int64_t timestamp, int32_t iteration, int32_t epoch) {
        new (self)
            UiHistogram{{to_text(name), timestamp, iteration, epoch}, counts, lower, upper, to_names(labels)};
      },
      nb::arg("name"), nb::arg("counts"), empty_list("lower"), empty_list("upper"), empty_list("labels"),
      nb::kw_only(), nb::arg("timestamp") = 0, nb::arg("iteration") = 0, nb::arg("epoch") = 0);
  histogram.def_ro("counts", &UiHistogram::counts)
      .def_ro("lower", &UiHistogram::lower)
      .def_ro("upper", &UiHistogram::upper);
  def_texts(histogram, "labels", &UiHistogram::labels);
}

}  // namespace

void bind_ui_log(nb::module_& module) {
  bind_op(module);
  bind_variable(module);
  bind_scalar(module);
  bind_histogram(module);

  nb::class_<UiLog> log(module, "UiLog",
                        "SameDiff's UI log: a graph without weights, and what was measured in training.");
  log.def(
      "__init__",
      [](UiLog* self, nb::handle inputs, nb::handle outputs, const std::vector<UiVariable>& variables,
         const std::vector<UiOp>& ops, const std::vector<UiScalar>& scalars,
         const std::vector<UiHistogram>& histograms) {
        new (self) UiLog{to_names(inputs), to_names(outputs), variables, ops, scalars, histograms};
      },
      nb::kw_only(), empty_list("inputs"), empty_list("outputs"), empty_list("variables"), empty_list("ops"),
      empty_list("scalars"), empty_list("histograms"));
  def_texts(log, "inputs", &UiLog::inputs);
  def_texts(log, "outputs", &UiLog::outputs);
  log.def_ro("variables", &UiLog::variables)
      .def_ro("ops", &UiLog::ops)
      .def_ro("scalars", &UiLog::scalars)
      .def_ro("histograms", &UiLog::histograms)
      .def_ro("unfinished", &UiLog::unfinished,
              "Whether the file ends within a record, as it may during training.")
      .def(
          "save", [](const UiLog& self, const Path& path) { without_gil([&] { write_ui_log(path, self); }); },
          nb::arg("path"), "Writes a log that ND4J reads, whole or not at all.");

  module.def(
      "read_ui_log", [](const Path& path) { return without_gil([&] { return read_ui_log(path); }); },
      nb::arg("path"));
  nb::borrow<nb::class_<Graph>>(nb::type<Graph>())
      .def("to_ui_log", to_ui_log,
           "The graph's structure, with the shapes of each op's results in its ui_label_extra.");
}

}  // namespace axil::python
