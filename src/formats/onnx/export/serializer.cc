#include "formats/onnx/export/serializer.h"

#include <protozero/pbf_writer.hpp>

#include "base/rounding.h"

namespace axil::onnx {
namespace {

using protozero::pbf_writer;

/// Smaller tensors stay in the model, where shape inference can read them.
constexpr uint64_t kSmallestExternal = 4096;
/// A page, so that a reader can map each weight.
constexpr int64_t kExternalAlignment = 4096;

/// Types narrower than a byte are packed, low bits first.
std::string packed(const Tensor& tensor) {
  const int bits = bits_of(tensor.dtype());
  std::string bytes(divide_up(tensor.size() * bits, 8), '\0');
  const auto* elements = reinterpret_cast<const uint8_t*>(tensor.bytes());
  for (int64_t i = 0, count = tensor.size(); i < count; ++i) {
    char& byte = bytes[i * bits / 8];
    byte = static_cast<char>(byte | (elements[i] & ((1 << bits) - 1)) << (i * bits % 8));
  }
  return bytes;
}

void add_message(Bytes& parent, uint32_t field, Bytes content) {
  const auto wire = static_cast<uint32_t>(protozero::pbf_wire_type::length_delimited);
  protozero::add_varint_to_buffer(&parent.tail(), field << 3 | wire);
  protozero::add_varint_to_buffer(&parent.tail(), content.size());
  parent.append(std::move(content));
}

void add_entry(pbf_writer& parent, uint32_t field, const std::string& key, const std::string& value) {
  pbf_writer entry(parent, field);
  entry.add_string(entry_field::kKey, key);
  entry.add_string(entry_field::kValue, value);
}

void add_value_infos(Bytes& graph, uint32_t field, const std::vector<ValueInfoProto>& infos) {
  pbf_writer fields(graph.tail());
  for (const ValueInfoProto& info : infos) {
    pbf_writer message(fields, field);
    message.add_string(value_info_field::kName, info.name);
    if (info.type.dtype != DType::Undefined)
      message.add_message(value_info_field::kType, serialize(info.type));
  }
}

class Serializer {
 public:
  explicit Serializer(ExternalData* external) : external_(external) {}

  Bytes graph(const GraphProto& graph) {
    Bytes bytes;
    for (const NodeProto& each : graph.nodes) add_message(bytes, graph_field::kNode, node(each));
    pbf_writer(bytes.tail()).add_string(graph_field::kName, graph.name.empty() ? "graph" : graph.name);
    for (const TensorProto& each : graph.initializers)
      add_message(bytes, graph_field::kInitializer, tensor(each));
    bytes.tail() += graph.metadata;
    add_value_infos(bytes, graph_field::kInput, graph.inputs);
    add_value_infos(bytes, graph_field::kOutput, graph.outputs);
    add_value_infos(bytes, graph_field::kValueInfo, graph.value_infos);
    return bytes;
  }

 private:
  Bytes node(const NodeProto& node) {
    Bytes bytes;
    {
      pbf_writer fields(bytes.tail());
      for (const std::string& input : node.inputs) fields.add_string(node_field::kInput, input);
      for (const std::string& output : node.outputs) fields.add_string(node_field::kOutput, output);
      fields.add_string(node_field::kName, node.name);
      fields.add_string(node_field::kOpType, node.op);
      if (!node.domain.empty()) fields.add_string(node_field::kDomain, node.domain);
    }
    for (const AttributeProto& each : node.attributes)
      add_message(bytes, node_field::kAttribute, attribute(each));
    return bytes;
  }

  Bytes attribute(const AttributeProto& attribute) {
    using namespace attribute_field;
    const AttributeType type = attribute.type;
    Bytes bytes;
    {
      pbf_writer fields(bytes.tail());
      fields.add_string(kName, attribute.name);
      // A sparse tensor has become a dense one when it was read.
      fields.add_int32(kType, static_cast<int32_t>(attribute.tensor ? AttributeType::Tensor : type));
      for (const int64_t value : attribute.integers)
        fields.add_int64(type == AttributeType::Int ? kInt : kInts, value);
      for (const float value : attribute.reals)
        fields.add_float(type == AttributeType::Float ? kFloat : kFloats, value);
      for (const std::string& value : attribute.texts) {
        fields.add_string(type == AttributeType::String ? kString : kStrings, value);
      }
      if (attribute.type_proto) fields.add_message(kTypeProto, serialize(*attribute.type_proto));
    }
    if (attribute.tensor) add_message(bytes, kTensor, tensor(*attribute.tensor));
    if (attribute.graph) add_message(bytes, kGraph, graph(*attribute.graph));
    return bytes;
  }

  Bytes tensor(const TensorProto& tensor) {
    using namespace tensor_field;
    const ir::Constant& value = *tensor.value;
    Bytes bytes;
    pbf_writer fields(bytes.tail());
    for (const int64_t size : value.shape()) fields.add_int64(kDims, size);
    fields.add_int32(kDataType, code_of(value.dtype()));
    fields.add_string(kName, tensor.name);
    if (value.dtype() == DType::String) {
      for (const std::string& text : value.load().to_vector<std::string>())
        fields.add_string(kStringData, text);
    } else if (external_ != nullptr && stored_size(value) >= kSmallestExternal) {
      const auto end = static_cast<int64_t>(external_->bytes.size());
      const int64_t offset = round_up(end, kExternalAlignment);
      external_->bytes.tail().append(offset - end, '\0');
      external_->bytes.append(tensor.value);
      add_entry(fields, kExternalData, "location", external_->name);
      add_entry(fields, kExternalData, "offset", std::to_string(offset));
      add_entry(fields, kExternalData, "length", std::to_string(stored_size(value)));
      fields.add_int32(kDataLocation, kExternalLocation);
    } else {
      Bytes elements;
      elements.append(tensor.value);
      add_message(bytes, kRawData, std::move(elements));
    }
    return bytes;
  }

  ExternalData* external_;
};

std::string wrapped(uint32_t field, const std::string& content) {
  std::string message;
  pbf_writer(message).add_message(field, content);
  return message;
}

}  // namespace

std::string& Bytes::tail() {
  if (pieces_.empty() || pieces_.back().weights) pieces_.emplace_back();
  return pieces_.back().text;
}

void Bytes::append(ir::ConstantPtr weights) {
  tail();
  pieces_.back().weights = std::move(weights);
}

void Bytes::append(Bytes more) {
  for (Piece& piece : more.pieces_) {
    tail() += piece.text;
    pieces_.back().weights = std::move(piece.weights);
  }
}

uint64_t Bytes::size() const {
  uint64_t total = 0;
  for (const Piece& piece : pieces_)
    total += piece.text.size() + (piece.weights ? stored_size(*piece.weights) : 0);
  return total;
}

void Bytes::write(FunctionRef<void(std::string_view)> sink) const {
  for (const Piece& piece : pieces_) {
    sink(piece.text);
    if (!piece.weights) continue;
    const Tensor tensor = piece.weights->load();
    if (bits_of(tensor.dtype()) < 8) {
      sink(packed(tensor));
    } else {
      sink({reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size()});
    }
  }
}

std::string Bytes::joined() const {
  std::string all;
  write([&](std::string_view part) { all += part; });
  return all;
}

uint64_t stored_size(const ir::Constant& constant) {
  if (constant.dtype() == DType::String) return constant.size() * size_of(DType::String);
  return divide_up(constant.size() * bits_of(constant.dtype()), 8);
}

Bytes serialize(const ModelProto& model, ExternalData* external) {
  Bytes bytes;
  {
    pbf_writer fields(bytes.tail());
    fields.add_int64(model_field::kIrVersion, model.ir_version);
    fields.add_string(model_field::kProducerName, "axil");
  }
  add_message(bytes, model_field::kGraph, Serializer(external).graph(model.graph));
  for (const auto& [domain, version] : model.opsets) {
    pbf_writer fields(bytes.tail());
    pbf_writer opset(fields, model_field::kOpsetImport);
    opset.add_string(opset_field::kDomain, domain);
    opset.add_int64(opset_field::kVersion, version);
  }
  bytes.tail() += model.metadata;
  return bytes;
}

std::string serialize(const TypeProto& type) {
  std::string message;
  if (type.dtype != DType::Undefined)
    pbf_writer(message).add_int32(element_field::kType, code_of(type.dtype));
  if (type.shape) message += wrapped(element_field::kShape, serialize(*type.shape));
  message = wrapped(type_field::kTensor, message);
  if (type.key != DType::Undefined) {
    std::string key;
    pbf_writer(key).add_int32(map_field::kKey, code_of(type.key));
    message = wrapped(type_field::kMap, key + wrapped(map_field::kValue, message));
  }
  if (type.sequence) message = wrapped(type_field::kSequence, wrapped(element_field::kType, message));
  if (type.optional) message = wrapped(type_field::kOptional, wrapped(element_field::kType, message));
  return message;
}

std::string serialize(const std::vector<TypeProto::Size>& shape) {
  std::string message;
  for (const TypeProto::Size& size : shape) {
    std::string dim;
    if (size.value >= 0) {
      pbf_writer(dim).add_int64(dim_field::kValue, size.value);
    } else if (!size.name.empty()) {
      pbf_writer(dim).add_string(dim_field::kParam, size.name);
    }
    message += wrapped(shape_field::kDim, dim);
  }
  return message;
}

}  // namespace axil::onnx
