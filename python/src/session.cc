#include "axil/session.h"

#include <nanobind/stl/optional.h>

#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

/// With its model, whose inputs say how to read the state that is given.
struct ModelSession {
  Model model;
  Session session;
};

ModelSession open_session(const Model& model, nb::handle state) {
  if (state.is_none()) return {model, model.session()};
  StatePairs pairs;
  for (const auto [output, input] : classified(ErrorKind::Input, [&] { return to_dict(state, "state"); }))
    pairs.emplace(to_text(output), to_text(input));
  return {model, model.session(pairs)};
}

nb::dict run_in_session(ModelSession& self, nb::handle given, std::optional<double> timeout,
                        nb::handle cancel) {
  const Inputs inputs = to_inputs(self.session.inputs(), given);
  const Outputs outputs = without_gil([&] { return self.session.run(inputs); }, timeout, cancel);
  return from_outputs(self.session.outputs(), outputs);
}

nb::dict state_of(const ModelSession& self) {
  const Inputs state = self.session.state();
  nb::dict arrays;
  for (const Value& input : self.model.inputs()) {
    if (state.contains(input.name)) arrays[to_str(input.name)] = from_datum(state.at(input.name));
  }
  return arrays;
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<ModelSession>(
      module, "Session", "A model with the state that it carries from run to run. For one thread at a time.")
      .def_prop_ro(
          "inputs", [](const ModelSession& self) { return from_values(self.session.inputs()); },
          "The model's, without the state.")
      .def_prop_ro("outputs", [](const ModelSession& self) { return from_values(self.session.outputs()); })
      .def_prop_ro(
          "pairs", [](const ModelSession& self) { return from_metadata(self.session.pairs()); },
          "For each output that is state, the input that it feeds.")
      .def_prop_rw(
          "state", state_of,
          [](ModelSession& self, nb::handle state) {
            self.session.set_state(to_inputs(self.model.inputs(), state));
          },
          "Copies of the state, by the names of its inputs. Assigning replaces the parts that it names.")
      .def_prop_ro(
          "can_truncate", [](const ModelSession& self) { return self.session.can_truncate(); },
          "False if some state does not keep its earlier positions, as with an LSTM or a sliding window.")
      .def("run", run_in_session, nb::arg("inputs") = nb::none(), nb::kw_only(),
           nb::arg("timeout") = nb::none(), nb::arg("cancel") = nb::none(),
           "As Model.run, without the state. A run that fails leaves the state as it was.")
      .def(
          "reset", [](ModelSession& self) { self.session.reset(); }, "Back to the start.")
      .def(
          "copy", [](const ModelSession& self) { return ModelSession{self.model, self.session.copy()}; },
          "A session with the same state, which goes its own way from here.")
      .def(
          "truncate", [](ModelSession& self, int64_t length) { self.session.truncate(length); },
          nb::arg("length"), "Keeps the first `length` positions of each cache.")
      .def("__repr__", [](const ModelSession& self) {
        return signature("Session", self.session.inputs(), self.session.outputs());
      });

  nb::borrow<nb::class_<Model>>(nb::type<Model>())
      .def("session", open_session, nb::arg("state") = nb::none(),
           "Keeps state between runs. `state` is {output: input}, and by default what the names show.")
      .def_prop_ro(
          "state_pairs", [](const Model& self) { return from_metadata(self.state_pairs()); },
          "The outputs whose names show that they feed an input of the next run, as {output: input}.");
}

}  // namespace axil::python
