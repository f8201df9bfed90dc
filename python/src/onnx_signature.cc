// For axil.onnxruntime, which shows a model as its file declares it.
#include "axil/onnx_signature.h"

#include <nanobind/stl/optional.h>

#include "convert.h"

namespace axil::python {
namespace {

/// A number, a name or None for each axis.
nb::list declared_sizes(const std::vector<OnnxSignature::Axis>& shape) {
  nb::list sizes;
  for (const OnnxSignature::Axis& axis : shape)
    sizes.append(axis.size || axis.name.empty() ? nb::cast(axis.size) : to_str(axis.name));
  return sizes;
}

/// For each: its name, element type, sizes or None, and the denotations of its axes.
nb::list from_declarations(const std::vector<OnnxSignature::Declaration>& declarations) {
  nb::list all;
  for (const auto& [name, dtype, shape] : declarations) {
    nb::list denotations;
    for (size_t axis = 0; shape && axis < shape->size(); ++axis)
      denotations.append(to_str((*shape)[axis].denotation));
    const nb::object sizes = shape ? nb::object(declared_sizes(*shape)) : nb::none();
    all.append(nb::make_tuple(to_str(name), from_dtype(dtype), sizes, denotations));
  }
  return all;
}

nb::dict signature_fields(const Graph& graph) {
  const OnnxSignature declared = onnx_signature(graph);
  nb::dict fields;
  fields["inputs"] = from_declarations(declared.inputs);
  fields["defaulted_inputs"] = from_declarations(declared.defaulted_inputs);
  fields["outputs"] = from_declarations(declared.outputs);
  fields["producer"] = to_str(declared.producer);
  fields["domain"] = to_str(declared.domain);
  fields["version"] = declared.version;
  fields["description"] = to_str(declared.description);
  fields["graph_name"] = to_str(declared.graph_name);
  fields["graph_description"] = to_str(declared.graph_description);
  return fields;
}

}  // namespace

void bind_onnx_signature(nb::module_& module) {
  module.def("onnx_signature", signature_fields, "What an ONNX file declares about itself.");
}

}  // namespace axil::python
