#include "axil/verify.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "axil/graph.h"
#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

Verification verify_models(nb::handle model, nb::handle other, nb::handle inputs,
                           std::optional<double> tolerance, std::optional<int> threads,
                           std::optional<double> timeout) {
  const Graph graph = to_graph(model);
  const VerifyOptions options{to_inputs(graph.inputs(), inputs), tolerance, threads};
  if (other.is_none()) return without_gil([&] { return verify(graph, options); }, timeout);
  const Graph second = to_graph(other);
  return without_gil([&] { return verify(graph, second, options); }, timeout);
}

template <class T>
auto text_of(std::string T::* member) {
  return [member](const T& self) { return to_str(self.*member); };
}

}  // namespace

Graph to_graph(nb::handle model) {
  if (nb::isinstance<Graph>(model)) return nb::cast<Graph>(model);
  if (nb::isinstance<Model>(model))
    return nb::cast<Graph>(nb::module_::import_("axil._pickle").attr("graph_of")(model));
  return nb::cast<Graph>(nb::module_::import_("axil").attr("read")(model));
}

void bind_verify(nb::module_& module) {
  nb::class_<Comparison>(module, "Comparison", "How far a tensor lies from the one that was expected.")
      .def_prop_ro("name", text_of(&Comparison::name))
      .def_prop_ro("agrees", &Comparison::agrees)
      .def_ro("difference", &Comparison::difference, "The largest, as a share of the largest element.")
      .def_ro("tolerance", &Comparison::tolerance)
      .def_ro("cosine", &Comparison::cosine)
      .def_ro("top1_agreement", &Comparison::top1_agreement,
              "The share of rows whose largest element is in the same place.")
      .def_prop_ro("mismatch", text_of(&Comparison::mismatch), "What is wrong. Empty if they agree.")
      .def("__repr__", [](const Comparison& self) {
        return to_str(str("Comparison({}, {})", quote(self.name),
                          self.agrees() ? str("off by {:.1e}", self.difference) : self.mismatch));
      });

  nb::class_<Culprit>(module, "Culprit", "Where an optimised run first leaves the plain one.")
      .def_ro("tensor", &Culprit::tensor)
      .def_prop_ro("node", text_of(&Culprit::node))
      .def_prop_ro("rewrite", text_of(&Culprit::rewrite));

  nb::class_<Verification>(module, "Verification",
                           "What `verify` has found. It is true if the outputs agree.")
      .def_prop_ro("agree", &Verification::agree)
      .def_ro("outputs", &Verification::outputs)
      .def_prop_ro(
          "samples", [](const Verification& self) { return to_strs(self.samples); },
          "A line for each set of inputs that was compared.")
      .def_prop_ro(
          "never_ran", [](const Verification& self) { return to_strs(self.never_ran); },
          "The parts of the model that none of those reached.")
      .def_ro("tensors", &Verification::tensors, "Of two models: the other tensors that both name.")
      .def_ro("culprit", &Verification::culprit, "Of one model, if an output differs.")
      .def("__bool__", &Verification::agree)
      .def("__repr__", [](const Verification& self) {
        return nb::str("Verification(agree={}, outputs={}, never_ran={})")
            .format(self.agree(), self.outputs, to_strs(self.never_ran));
      });

  module.def(
      "verify", verify_models, nb::arg("model"), nb::arg("other") = nb::none(),
      nb::arg("inputs") = nb::none(), nb::kw_only(), nb::arg("tolerance") = nb::none(),
      nb::arg("threads") = nb::none(), nb::arg("timeout") = nb::none(),
      "Compares a model's optimised results with its plain ones, or with those of `other`. Inputs that "
      "are left out are made up.");
}

}  // namespace axil::python
