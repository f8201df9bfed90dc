#include "quantize/editor.h"

#include <algorithm>
#include <cstring>

#include "formats/onnx/export/export.h"

namespace axil::quantizer {

Index::Index(const ModelProto& model) : model_(model) {
  for (const onnx::TensorProto& tensor : model.graph.initializers) {
    if (tensor.value && tensor.value->dtype() == DType::Float32) weights_[tensor.name] = tensor.value;
  }
  for (size_t position = 0; position < model.graph.nodes.size(); ++position) {
    for (const std::string& output : node(position).outputs) producers_[output] = position;
    for (const std::string& input : node(position).inputs) users_.emplace(input, position);
    for (const std::string& input : node(position).captures) users_.emplace(input, position);
  }
}

ir::ConstantPtr Index::weights(const std::string& tensor) const {
  const auto found = weights_.find(tensor);
  return found == weights_.end() ? nullptr : found->second;
}

std::optional<size_t> Index::producer(const std::string& tensor) const {
  const auto found = producers_.find(tensor);
  return found == producers_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<size_t> Index::only_user(const std::string& tensor) const {
  if (users_.count(tensor) != 1 || is_output(tensor)) return std::nullopt;
  return users_.find(tensor)->second;
}

bool Index::is_output(const std::string& tensor) const {
  return std::ranges::count(model_.graph.outputs, tensor, &onnx::ValueInfoProto::name) > 0;
}

int64_t integer_attribute(const NodeProto& node, std::string_view name, int64_t fallback) {
  const auto found = std::ranges::find(node.attributes, name, &onnx::AttributeProto::name);
  return found == node.attributes.end() || found->integers.empty() ? fallback : found->integers[0];
}

Editor::Editor(ModelProto model) : model_(std::move(model)) { reserve_names(model_.graph); }

void Editor::reserve_names(const onnx::GraphProto& graph) {
  for (const onnx::ValueInfoProto& input : graph.inputs) names_.reserve(input.name);
  for (const onnx::TensorProto& tensor : graph.initializers) names_.reserve(tensor.name);
  for (const NodeProto& node : graph.nodes) {
    names_.reserve(node.name);
    for (const std::string& output : node.outputs) names_.reserve(output);
    for (const onnx::AttributeProto& attribute : node.attributes) {
      if (attribute.graph) reserve_names(*attribute.graph);
    }
  }
}

Tensor Editor::load(const std::string& tensor) const {
  return std::ranges::find(model_.graph.initializers, tensor, &onnx::TensorProto::name)->value->load();
}

std::string Editor::store(const std::string& hint, const Tensor& tensor) {
  for (auto [entry, end] = stored_.equal_range(hint); entry != end; ++entry) {
    const auto& [name, other] = entry->second;
    if (other.dtype() == tensor.dtype() && other.shape() == tensor.shape() &&
        std::memcmp(other.bytes(), tensor.bytes(), tensor.byte_size()) == 0)
      return name;
  }
  std::string name = fresh(hint);
  stored_.emplace(hint, std::pair(name, tensor));
  model_.graph.initializers.push_back({name, ir::Constant::of(tensor), onnx::code_of(tensor.dtype())});
  return name;
}

std::string Editor::add(const std::string& hint, std::string op, onnx::Names inputs,
                        const onnx::AttributeList& attributes) {
  std::string output = fresh(hint);
  define(output, std::move(op), std::move(inputs), attributes);
  return output;
}

void Editor::define(const std::string& output, std::string op, onnx::Names inputs,
                    const onnx::AttributeList& attributes) {
  std::string name = fresh(output + "/" + op);
  model_.graph.nodes.push_back({.op = std::move(op),
                                .name = std::move(name),
                                .inputs = std::move(inputs),
                                .outputs = {output},
                                .attributes = {attributes.begin(), attributes.end()}});
}

void Editor::replace_with_contrib(size_t position, std::string op, onnx::Names inputs,
                                  const onnx::AttributeList& attributes) {
  NodeProto& replaced = node(position);
  replaced.op = std::move(op);
  replaced.domain = "com.microsoft";
  replaced.inputs = std::move(inputs);
  replaced.attributes.assign(attributes.begin(), attributes.end());
  model_.opsets.emplace(replaced.domain, 1);
}

std::string Editor::detach(const std::string& tensor) {
  std::string name = fresh(tensor + "_float");
  for (NodeProto& node : model_.graph.nodes) std::ranges::replace(node.outputs, tensor, name);
  for (onnx::TensorProto& stored : model_.graph.initializers) {
    if (stored.name == tensor) stored.name = name;
  }
  return name;
}

std::string Editor::once(const std::string& key, FunctionRef<std::string()> make) {
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  return made_[key] = make();
}

ModelProto Editor::finish() && {
  onnx::tidy(model_.graph);
  return std::move(model_);
}

}  // namespace axil::quantizer
