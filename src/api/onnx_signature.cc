#include "axil/onnx_signature.h"

#include "api/state.h"
#include "base/error.h"
#include "formats/onnx/proto.h"
#include "formats/onnx/wire.h"

namespace axil {
namespace {

std::vector<OnnxSignature::Declaration> declarations_of(const std::vector<onnx::ValueInfoProto>& values) {
  std::vector<OnnxSignature::Declaration> declarations;
  for (const auto& [name, type] : values) {
    declarations.push_back({name, type.dtype});
    if (!type.shape) continue;
    std::vector<OnnxSignature::Axis>& shape = declarations.back().shape.emplace();
    for (const onnx::TypeProto::Size& size : *type.shape)
      shape.push_back(
          {size.value >= 0 ? std::optional(size.value) : std::nullopt, size.name, size.denotation});
  }
  return declarations;
}

void read_descriptions(const onnx::ModelProto& model, OnnxSignature& signature) {
  for (onnx::Fields fields(model.metadata); fields.next();) {
    switch (fields.number()) {
      case onnx::model_field::kDomain: signature.domain = fields.bytes(); break;
      case onnx::model_field::kModelVersion: signature.version = fields.integer(); break;
      case onnx::model_field::kDocString: signature.description = fields.bytes(); break;
    }
  }
  for (onnx::Fields fields(model.graph.metadata); fields.next();) {
    if (fields.number() == onnx::graph_field::kDocString) signature.graph_description = fields.bytes();
  }
}

}  // namespace

OnnxSignature onnx_signature(const Graph& graph) {
  const onnx::ModelProto* model = onnx::model_of(*graph.state().importer);
  if (model == nullptr) throw ModelError(str("the model is not in ONNX's format: it is {}", graph.format()));
  OnnxSignature signature{.inputs = declarations_of(model->graph.inputs),
                          .defaulted_inputs = declarations_of(model->graph.defaulted_inputs),
                          .outputs = declarations_of(model->graph.outputs),
                          .producer = model->producer,
                          .graph_name = model->graph.name};
  classified(ErrorKind::Model, [&] {
    onnx::parse_or_explain("the metadata", "ONNX metadata", [&] { read_descriptions(*model, signature); });
  });
  return signature;
}

}  // namespace axil
