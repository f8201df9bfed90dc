#include <algorithm>

#include "formats/onnx/node.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/outline.h"
#include "formats/onnx/parameters.h"
#include "ops/control/deferred.h"

namespace axil::onnx {
namespace {

Dim declared_size(const TypeProto::Size& size, size_t input, size_t axis) {
  if (size.value >= 0) return size.value;
  // Exporters also write "?", "*", "-1" or "None" for a size that they know nothing about.
  constexpr size_t kLongestName = 1024;  // each formula and message repeats it
  const bool is_name = size.name.size() <= kLongestName &&
                       size.name.find_first_not_of("?*-0123456789 ") != std::string::npos &&
                       size.name != "None";
  return is_name ? Dim::symbol(size.name) : ir::unnamed_axis(input, axis);
}

Type declared_type(const TypeProto& declared, size_t input) {
  Type type{declared.dtype, std::nullopt, declared.sequence, declared.optional};
  if (!declared.shape) return type;
  Dims shape;
  for (const TypeProto::Size& size : *declared.shape)
    shape.push_back(declared_size(size, input, shape.size()));
  // A symbol cannot stand for the sizes of several tensors, or of none.
  if (type.is_tensor() || (!type.sequence && to_shape(shape))) type.shape = std::move(shape);
  return type;
}

/// A map is held as its values, in the order that the one node which reads it wants. This gives their number,
/// or nothing if the map is used in another way.
std::optional<Dim> map_length(const GraphProto& graph, size_t input) {
  const auto reads_it = [&](const NodeProto& node) {
    const std::string& name = graph.inputs[input].name;
    return std::ranges::count(node.inputs, name) + std::ranges::count(node.captures, name) > 0;
  };
  if (std::ranges::count_if(graph.nodes, reads_it) != 1) return std::nullopt;
  const NodeProto& reader = *std::ranges::find_if(graph.nodes, reads_it);
  if (reader.op == "CastMap") return ir::unnamed_axis(input, 0);
  if (reader.op != "DictVectorizer") return std::nullopt;
  int64_t length = 0;
  for (const AttributeProto& vocabulary : reader.attributes)
    length += std::ssize(vocabulary.texts) + std::ssize(vocabulary.integers);
  return length;
}

Value add_input(Builder& b, const GraphProto& graph, size_t index, const ir::ImportOptions& options) {
  const ValueInfoProto& input = graph.inputs[index];
  b.set_origin("Input", input.name);
  if (!input.type.unsupported.empty())
    return b.add(ops::Unsupported{input.type.unsupported}, {b.input(input.name, {})});
  Type type = declared_type(input.type, index);
  if (input.type.key != DType::Undefined) {
    const std::optional<Dim> length = map_length(graph, index);
    if (!length) return b.add(ops::Unsupported{"map type"}, {b.input(input.name, {})});
    type.shape = Dims{*length};
  }
  if (const auto given = options.shapes.find(input.name); given != options.shapes.end())
    type.shape = given->second;
  return b.input(input.name, std::move(type));
}

class ModelImporter final : public ir::Importer {
 public:
  explicit ModelImporter(ModelProto model)
      : context_(
            std::make_shared<const Context>(Context{std::make_shared<const ModelProto>(std::move(model))})) {}

  const ModelProto& model() const { return *context_->model; }

  std::string format() const override {
    const Opsets& opsets = context_->model->opsets;
    const auto standard = opsets.find("");
    return standard == opsets.end() ? "ONNX" : str("ONNX, opset {}", standard->second);
  }

  ir::Graph import(const ir::ImportOptions& options) const override {
    const GraphProto& proto = context_->model->graph;
    ir::Graph graph;
    Builder b(graph);
    Scope scope(b, context_, true);
    for (size_t i = 0; i < proto.inputs.size(); ++i) {
      scope.define(proto.inputs[i].name, add_input(b, proto, i, options));
    }
    for (const ValueInfoProto& input : proto.defaulted_inputs) {
      const auto given = options.shapes.find(input.name);
      if (given == options.shapes.end() || !input.type.unsupported.empty()) continue;
      b.set_origin("Input", input.name);
      scope.define(input.name, b.input(input.name, Type{input.type.dtype, given->second}));
    }
    scope.add(proto);

    if (options.outputs.empty()) {
      const Values outputs = scope.outputs(proto);
      for (size_t i = 0; i < outputs.size(); ++i) b.output(proto.outputs[i].name, outputs[i]);
    }
    for (const std::string& name : options.outputs) {
      const std::optional<Value> value = scope.find(name);
      if (!value) throw InputError(str("the model has no tensor {}", quote(name)));
      b.output(name, *value);
    }
    return graph;
  }

  std::map<std::string, std::string> metadata() const override { return metadata_of(*context_->model); }
  ir::ParameterNotes parameter_notes() const override { return parameter_notes_of(*context_->model); }
  std::optional<ir::Outline> outline() const override { return outline_of(*context_->model); }

 private:
  std::shared_ptr<const Context> context_;
};

}  // namespace

const ModelProto* model_of(const ir::Importer& importer) {
  const auto* own = dynamic_cast<const ModelImporter*>(&importer);
  return own != nullptr ? &own->model() : nullptr;
}

std::shared_ptr<const ir::Importer> open(const ModelProto& model) {
  return std::make_shared<const ModelImporter>(model);
}

std::shared_ptr<const ir::Importer> open(const SourcePtr& source) {
  return std::make_shared<const ModelImporter>(parse_model(source));
}

}  // namespace axil::onnx
