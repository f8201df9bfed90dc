#include "formats/onnx/outline.h"

#include <algorithm>

#include "base/error.h"
#include "formats/onnx/wire.h"

namespace axil::onnx {
namespace {

using Role = ir::Outline::Variable::Role;

/// Some operators keep their weights in attributes, and those are not to be copied out.
template <class T, class Spell>
std::string list_text(const std::vector<T>& items, Spell spell) {
  constexpr size_t kMost = 16;
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), kMost); ++i) text += (i > 0 ? ", " : "") + spell(items[i]);
  return items.size() > kMost ? str("[{}, ...] ({} in all)", text, items.size()) : "[" + text + "]";
}

std::string value_text(const NodeProto& node, const AttributeProto& attribute) {
  const auto number = [](auto value) { return str("{}", value); };
  switch (attribute.type) {
    case AttributeType::Float: return number(attribute.reals[0]);
    case AttributeType::String: return attribute.texts[0];
    case AttributeType::Floats: return list_text(attribute.reals, number);
    case AttributeType::Ints: return list_text(attribute.integers, number);
    case AttributeType::Strings: return list_text(attribute.texts, quote);
    case AttributeType::Int: {
      const DType dtype =
          node.op == "Cast" && attribute.name == "to" ? dtype_from_code(attribute.integers[0]) : DType{};
      return dtype == DType::Undefined ? number(attribute.integers[0]) : to_string(dtype);
    }
    default: break;
  }
  if (!attribute.tensor || !attribute.tensor->value) return "(not shown)";
  const ir::Constant& tensor = *attribute.tensor->value;
  const bool is_number = tensor.size() == 1 && tensor.dtype() != DType::String;
  return is_number ? str("{} {:g}", tensor.dtype(), tensor.load().item<double>())
                   : str("{}{}", tensor.dtype(), tensor.shape());
}

Type outlined_type(const TypeProto& declared) {
  Type type{declared.dtype, std::nullopt, declared.sequence, declared.optional};
  if (!declared.shape) return type;
  type.shape.emplace();
  for (const auto& [value, name, denotation] : *declared.shape) {
    type.shape->push_back(value >= 0 ? Dim(value) : Dim::symbol(name.empty() ? "?" : name));
  }
  return type;
}

ir::Outline outline_of(const GraphProto& graph, std::string name) {
  ir::Outline outline{std::move(name)};
  for (const ValueInfoProto& input : graph.inputs) {
    outline.variables.push_back({input.name, Role::Input, outlined_type(input.type)});
  }
  for (const TensorProto& tensor : graph.initializers) {
    outline.variables.push_back({tensor.name, Role::Stored, {}, tensor.value});
  }
  for (const NodeProto& node : graph.nodes) {
    ir::Outline::Node& listed = outline.nodes.emplace_back(ir::Outline::Node{.op = qualified_name(node),
                                                                             .name = node.name,
                                                                             .inputs = node.inputs,
                                                                             .outputs = node.outputs,
                                                                             .doc = node.doc});
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) {
        const auto place = attribute.name == "then_branch" ? listed.bodies.begin() : listed.bodies.end();
        listed.bodies.insert(place, outline_of(*attribute.graph, attribute.name));
      } else {
        listed.attributes.emplace_back(attribute.name, value_text(node, attribute));
      }
      // The core graph has dropped those constants of a body that only folding reads.
      if (listed.op == "Constant" && attribute.tensor && node.outputs.size() == 1) {
        outline.variables.push_back({node.outputs[0], Role::Stored, {}, attribute.tensor->value});
      }
    }
  }
  for (const ValueInfoProto& output : graph.outputs) outline.outputs.push_back(output.name);
  return outline;
}

void add_metadata(std::string_view encoded, uint32_t doc_field, uint32_t entry_number, ir::Facts& facts) {
  for (Fields fields(encoded); fields.next();) {
    if (fields.number() == doc_field) facts.emplace_back("Description", fields.bytes());
    if (fields.number() == entry_number) facts.emplace_back(parse_entry(fields.bytes()));
  }
}

}  // namespace

std::map<std::string, std::string> metadata_of(const ModelProto& model) {
  std::map<std::string, std::string> entries;
  parse_or_explain("the metadata", "ONNX metadata", [&] {
    for (Fields fields(model.metadata); fields.next();) {
      if (fields.number() != model_field::kMetadata) continue;
      const auto [key, text] = parse_entry(fields.bytes());
      entries[std::string(key)] = text;
    }
  });
  return entries;
}

ir::Outline outline_of(const ModelProto& model) {
  ir::Outline outline = outline_of(model.graph, {});
  ir::Facts& facts = outline.properties;
  if (!model.producer.empty()) facts.emplace_back("Producer", model.producer + " " + model.producer_version);
  parse_or_explain("the metadata", "ONNX metadata", [&] {
    add_metadata(model.metadata, model_field::kDocString, model_field::kMetadata, facts);
    add_metadata(model.graph.metadata, graph_field::kDocString, graph_field::kMetadata, facts);
  });
  return outline;
}

}  // namespace axil::onnx
