// From bytes to the structs of proto.h. Tensors are in tensor_parser.cc.
#include <algorithm>
#include <iterator>
#include <protozero/pbf_writer.hpp>
#include <unordered_set>

#include "base/watch.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/skeleton.h"
#include "formats/onnx/tensor_parser.h"
#include "formats/onnx/wire.h"

namespace axil::onnx {
namespace {

std::string parse_domain(std::string_view name) { return std::string(name == "ai.onnx" ? "" : name); }

void add_opset(std::string_view message, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == opset_field::kDomain) domain = parse_domain(fields.bytes());
    if (fields.number() == opset_field::kVersion) version = fields.integer();
  }
  opsets[domain] = std::max(opsets[domain], version);
}

void keep_field(Fields& fields, std::string& metadata) {
  protozero::pbf_writer writer(metadata);
  const uint32_t number = fields.number();
  if (!fields.has_length()) return writer.add_int64(number, fields.integer());
  const std::string_view content = fields.bytes();
  writer.add_bytes(number, content.data(), content.size());
}

/// Fills in `type` from the outside in. Axil has tensors, sequences of them, and optionals of either.
void fill_type(std::string_view message, TypeProto& type) {
  const auto parse_element = [&](std::string_view container) {
    for (Fields fields(container); fields.next();) {
      if (fields.number() == element_field::kType) fill_type(fields.bytes(), type);
    }
  };
  for (Fields kinds(message); kinds.next();) {
    switch (kinds.number()) {
      case type_field::kTensor:
        for (Fields fields(kinds.bytes()); fields.next();) {
          if (fields.number() == element_field::kShape) type.shape = parse_shape(fields.bytes());
          if (fields.number() != element_field::kType) continue;
          const int64_t code = fields.integer();
          type.dtype = dtype_from_code(code);
          if (type.dtype == DType::Undefined) type.unsupported = describe_missing_type(code);
        }
        break;
      case type_field::kSequence:
      case type_field::kOptional: {
        bool& container = kinds.number() == type_field::kSequence ? type.sequence : type.optional;
        if (container || type.sequence) {
          type.unsupported = "nested sequence or optional type";
          break;
        }
        container = true;
        parse_element(kinds.bytes());
        break;
      }
      case type_field::kMap: {
        const bool is_nested = type.key != DType::Undefined;
        type.key = DType::Int64;
        for (Fields fields(kinds.bytes()); !is_nested && fields.next();) {
          if (fields.number() == map_field::kKey) type.key = dtype_from_code(fields.integer());
          if (fields.number() != map_field::kValue) continue;
          if (type.key == DType::Undefined) break;
          fill_type(fields.bytes(), type);
        }
        if (is_nested || type.sequence || type.optional) type.unsupported = "nested map type";
        break;
      }
      case type_field::kOpaque: type.unsupported = "opaque type"; break;
      case type_field::kSparseTensor: type.unsupported = "sparse tensor type"; break;
    }
  }
  if (type.dtype == DType::Undefined && type.unsupported.empty()) type.unsupported = describe_missing_type(0);
}

ValueInfoProto parse_value_info(std::string_view message) {
  ValueInfoProto info;
  std::string_view type;
  for (Fields fields(message); fields.next();) {
    if (fields.number() == value_info_field::kName) info.name = fields.bytes();
    if (fields.number() == value_info_field::kType) type = fields.bytes();
  }
  fill_type(type, info.type);
  return info;
}

class Parser {
 public:
  Parser(const SourcePtr& source, std::string_view file) : label_(source->label()), tensors_(source, file) {}

  ModelProto model(std::string_view message) {
    ModelProto model;
    std::optional<std::string_view> main_graph;
    for (Fields fields(message); fields.next();) {
      switch (fields.number()) {
        case model_field::kIrVersion: model.ir_version = fields.integer(); break;
        case model_field::kGraph: main_graph = fields.bytes(); break;
        case model_field::kOpsetImport: add_opset(fields.bytes(), model.opsets); break;
        case model_field::kProducerName: model.producer = fields.bytes(); break;
        case model_field::kProducerVersion: model.producer_version = fields.bytes(); break;
        case model_field::kFunction: add_function(fields.bytes(), model); break;
        case model_field::kTrainingInfo: model.has_training_info = true; break;
        case model_field::kDomain:
        case model_field::kModelVersion:
        case model_field::kDocString:
        case model_field::kMetadata: keep_field(fields, model.metadata); break;
      }
    }
    check(main_graph.has_value(), "{} is truncated, or is not an ONNX model: it has no graph", label_);
    constexpr int64_t kFirstWithOpsets = 3;
    if (model.ir_version < kFirstWithOpsets) model.opsets.emplace("", 1);
    check(!model.opsets.empty(), "{} is truncated or incomplete: it names no opset", label_);
    model.graph = graph(*main_graph);
    constexpr int64_t kFirstWithDefaults = 4;  // Before it, every initializer had to be listed as an input.
    if (model.ir_version < kFirstWithDefaults) model.graph.defaulted_inputs.clear();
    return model;
  }

 private:
  void add_function(std::string_view message, ModelProto& model) {
    FunctionProto function;
    std::string domain;
    std::string name;
    std::string overload;
    for (Fields fields(message); fields.next();) {
      switch (fields.number()) {
        case function_field::kName: name = fields.bytes(); break;
        case function_field::kDomain: domain = parse_domain(fields.bytes()); break;
        case function_field::kOverload: overload = fields.bytes(); break;
        case function_field::kInput: function.body.inputs.push_back({std::string(fields.bytes())}); break;
        case function_field::kOutput: function.body.outputs.push_back({std::string(fields.bytes())}); break;
        case function_field::kNode: function.body.nodes.push_back(node(fields.bytes())); break;
        case function_field::kOpsetImport: add_opset(fields.bytes(), function.opsets); break;
        case function_field::kDefaultAttribute: function.defaults.push_back(attribute(fields.bytes())); break;
      }
    }
    link(function.body);
    const bool is_new =
        model.functions.emplace(std::tuple(domain, name, overload), std::move(function)).second;
    check(is_new, "{} defines the function {} twice", label_, quote(name));
  }

  /// scan_skeleton() has bounded the depth.
  GraphProto graph(std::string_view message) {
    GraphProto graph;
    for (Fields fields(message); fields.next();) {
      switch (fields.number()) {
        case graph_field::kNode: graph.nodes.push_back(node(fields.bytes())); break;
        case graph_field::kName: graph.name = fields.bytes(); break;
        case graph_field::kDocString:
        case graph_field::kMetadata: keep_field(fields, graph.metadata); break;
        case graph_field::kInput: graph.inputs.push_back(parse_value_info(fields.bytes())); break;
        case graph_field::kOutput: graph.outputs.push_back(parse_value_info(fields.bytes())); break;
        case graph_field::kInitializer: graph.initializers.push_back(tensors_.dense(fields.bytes())); break;
        case graph_field::kSparseInitializer:
          graph.initializers.push_back(tensors_.sparse(fields.bytes()));
          break;
      }
    }
    std::unordered_set<std::string_view> weights;
    for (const TensorProto& tensor : graph.initializers) weights.insert(tensor.name);
    const auto is_weight = [&](const ValueInfoProto& input) { return weights.contains(input.name); };
    std::ranges::copy_if(graph.inputs, std::back_inserter(graph.defaulted_inputs), is_weight);
    std::erase_if(graph.inputs, is_weight);
    link(graph);
    return graph;
  }

  NodeProto node(std::string_view message) {
    checkpoint();
    NodeProto node;
    for (Fields fields(message); fields.next();) {
      switch (fields.number()) {
        case node_field::kInput: node.inputs.emplace_back(fields.bytes()); break;
        case node_field::kOutput: node.outputs.emplace_back(fields.bytes()); break;
        case node_field::kName: node.name = fields.bytes(); break;
        case node_field::kOpType: node.op = fields.bytes(); break;
        case node_field::kDomain: node.domain = parse_domain(fields.bytes()); break;
        case node_field::kDocString: node.doc = fields.bytes(); break;
        case node_field::kOverload: node.overload = fields.bytes(); break;
        case node_field::kAttribute: node.attributes.push_back(attribute(fields.bytes())); break;
      }
    }
    for (const std::string& output : node.outputs) {
      if (node.name.empty()) node.name = output;
    }
    return node;
  }

  AttributeProto attribute(std::string_view message) {
    using namespace attribute_field;
    AttributeProto attribute;
    const auto share = []<class T>(T value) { return std::make_shared<const T>(std::move(value)); };
    // The oldest files do not state the type, and then the field that is present tells it.
    AttributeType present = AttributeType::Undefined;
    for (Fields fields(message); fields.next();) {
      const uint32_t field = fields.number();
      if (field >= kFloat && field <= kGraphs) present = static_cast<AttributeType>(field - kFloat + 1);
      switch (field) {
        case kName: attribute.name = fields.bytes(); break;
        case kReference: attribute.reference = fields.bytes(); break;
        case kType: attribute.type = static_cast<AttributeType>(fields.integer()); break;
        case kFloat:
        case kFloats: fields.append_to(attribute.reals); break;
        case kInt:
        case kInts: fields.append_to(attribute.integers); break;
        case kString:
        case kStrings: attribute.texts.emplace_back(fields.bytes()); break;
        case kTensor: attribute.tensor = share(tensors_.dense(fields.bytes())); break;
        case kSparseTensor: attribute.tensor = share(tensors_.sparse(fields.bytes())); break;
        case kGraph: attribute.graph = share(graph(fields.bytes())); break;
        case kTypeProto: attribute.type_proto = share(parse_type(fields.bytes())); break;
      }
    }
    if (attribute.type == AttributeType::Undefined) attribute.type = present;
    // Writers built on proto3 leave out a value that is zero or empty.
    if (attribute.type == AttributeType::Int) attribute.integers.resize(1);
    if (attribute.type == AttributeType::Float) attribute.reals.resize(1);
    if (attribute.type == AttributeType::String) attribute.texts.resize(1);
    return attribute;
  }

  const std::string& label_;
  TensorParser tensors_;
};

}  // namespace

std::vector<TypeProto::Size> parse_shape(std::string_view message) {
  std::vector<TypeProto::Size> shape;
  for (Fields dims(message); dims.next();) {
    if (dims.number() != shape_field::kDim) continue;
    check(shape.size() < kMaxRank, "a declared shape has more axes than the limit of {}", kMaxRank);
    TypeProto::Size& size = shape.emplace_back();
    for (Fields fields(dims.bytes()); fields.next();) {
      if (fields.number() == dim_field::kValue) size.value = fields.integer();
      if (fields.number() == dim_field::kParam) size.name = fields.bytes();
      if (fields.number() == dim_field::kDenotation) size.denotation = fields.bytes();
    }
  }
  return shape;
}

TypeProto parse_type(std::string_view message) {
  TypeProto type;
  fill_type(message, type);
  return type;
}

ModelProto parse_model(const SourcePtr& source) {
  ModelProto model;
  parse_or_explain(source->label(), "an ONNX model", [&] {
    scan_skeleton(*source, [&](std::string_view file) { model = Parser(source, file).model(file); });
  });
  check_calls(model);
  return model;
}

bool looks_like_model(std::string_view head) {
  // Protobuf has no signature. But every model has an IR version, and its other fields have known types.
  bool has_version = false;
  try {
    for (Fields fields(head); fields.next();) {
      const uint32_t field = fields.number();
      const bool is_number = field == model_field::kIrVersion || field == model_field::kModelVersion;
      if (field <= model_field::kOpsetImport && fields.has_length() == is_number) return false;
      if (field == model_field::kIrVersion) {
        if (has_version || fields.integer() <= 0) return false;
        has_version = true;
      }
    }
  } catch (const protozero::end_of_buffer_exception&) {
    return has_version;
  } catch (const protozero::exception&) {
    return false;
  }
  return has_version;
}

}  // namespace axil::onnx
