#include "axil/tensor_type.h"

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "formats/onnx/export/serializer.h"
#include "formats/onnx/wire.h"

namespace axil {
namespace {

using Framing = TensorType::Framing;
using Size = TensorType::Size;
using ProtoShape = std::vector<onnx::TypeProto::Size>;

constexpr std::string_view kLabel = "the data";

void validate(const Size& size) {
  const auto* number = std::get_if<int64_t>(&size);
  if (number != nullptr && *number < 0)
    fail("a size cannot be {}; leave it unknown, or give it a name", *number);
  check(size != Size(std::string()), "the name of a size cannot be empty");
}

ProtoShape to_proto_shape(const TensorType::Sizes& sizes) {
  ProtoShape shape(sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (const auto* number = std::get_if<int64_t>(&sizes[axis])) shape[axis].value = *number;
    if (const auto* name = std::get_if<std::string>(&sizes[axis])) shape[axis].name = *name;
  }
  return shape;
}

/// Some writers put -1 for a size that is unknown.
TensorType::Sizes from_proto_shape(const ProtoShape& shape) {
  TensorType::Sizes sizes;
  for (const auto& [value, name, denotation] : shape)
    sizes.push_back(value >= 0 ? Size(value) : name.empty() ? Size() : Size(name));
  return sizes;
}

std::string framed(const std::string& message, Framing framing) {
  std::string length;
  if (framing == Framing::Delimited) protozero::add_varint_to_buffer(&length, message.size());
  return length + message;
}

/// Takes one delimited message off the front of `stream`.
std::string_view take_message(std::string_view& stream) {
  const char* start = stream.data();
  uint64_t length = 0;
  onnx::parse_or_explain(kLabel, "a length-delimited message",
                         [&] { length = protozero::decode_varint(&start, stream.data() + stream.size()); });
  stream.remove_prefix(start - stream.data());
  check(length <= stream.size(), "{} is truncated: a message of {} bytes has only {}", kLabel, length,
        stream.size());
  const std::string_view message = stream.substr(0, length);
  stream.remove_prefix(length);
  return message;
}

std::string_view unframed(std::string_view bytes, Framing framing) {
  if (framing == Framing::Plain) return bytes;
  const std::string_view message = take_message(bytes);
  check(bytes.empty(), "{} has {} more bytes after its message", kLabel, bytes.size());
  return message;
}

}  // namespace

TensorType::TensorType(DType dtype, std::optional<Sizes> shape) : dtype_(dtype) {
  if (shape) set_shape(std::move(*shape));
}

TensorType TensorType::of(const Value& value) {
  check(!value.sequence && !value.optional, "{} is a sequence or an optional, not a tensor",
        quote(value.name));
  if (!value.shape) return TensorType(value.dtype);
  Sizes sizes;
  for (const Dim& dim : *value.shape) {
    sizes.push_back(dim.is_constant()            ? Size(dim.value())
                    : dim.as_symbol() != nullptr ? *dim.as_symbol()
                                                 : to_string(dim));
  }
  return TensorType(value.dtype, std::move(sizes));
}

void TensorType::set_shape(Sizes shape) {
  for (const Size& size : shape) validate(size);
  shape_ = std::move(shape);
}

void TensorType::set_size(int axis, Size size) {
  if (!shape_) fail("{} has no shape, so it has no axis {}", *this, axis);
  validate(size);
  (*shape_)[normalize_axis(axis, static_cast<int>(shape_->size()))] = std::move(size);
}

void TensorType::merge(const TensorType& other) {
  const DType dtype = dtype_ == DType::Undefined ? other.dtype_ : dtype_;
  check(other.dtype_ == dtype || other.dtype_ == DType::Undefined,
        "cannot merge {} with {}: the element types differ", *this, other);
  if (!other.shape_) return set_dtype(dtype);
  Sizes merged = shape_.value_or(*other.shape_);
  check(merged.size() == other.shape_->size(), "cannot merge {} with {}: the ranks differ", *this, other);
  for (size_t axis = 0; axis < merged.size(); ++axis) {
    const Size& theirs = (*other.shape_)[axis];
    const bool is_number = std::holds_alternative<int64_t>(theirs);
    check(!is_number || !std::holds_alternative<int64_t>(merged[axis]) || merged[axis] == theirs,
          "cannot merge {} with {}: axis {} differs", *this, other, axis);
    if (is_number || merged[axis] == Size()) merged[axis] = theirs;
  }
  dtype_ = dtype;
  shape_ = std::move(merged);
}

std::string TensorType::to_proto(Framing framing) const {
  onnx::TypeProto type{dtype_};
  if (shape_) type.shape = to_proto_shape(*shape_);
  return framed(onnx::serialize(type), framing);
}

TensorType TensorType::from_proto(std::string_view bytes, Framing framing) {
  onnx::TypeProto type;
  onnx::parse_or_explain(kLabel, "a TypeProto", [&] { type = onnx::parse_type(unframed(bytes, framing)); });
  check(!type.sequence && !type.optional,
        "the TypeProto is that of a sequence or an optional, not of a tensor");
  check(type.key == DType::Undefined, "the TypeProto is that of a map, not of a tensor");
  const bool only_lacks_dtype = type.unsupported == onnx::describe_missing_type(0);
  check(type.unsupported.empty() || only_lacks_dtype, "a TensorType cannot hold the TypeProto's {}",
        type.unsupported);
  return type.shape ? TensorType(type.dtype, from_proto_shape(*type.shape)) : TensorType(type.dtype);
}

std::vector<TensorType> TensorType::from_proto_stream(std::string_view bytes) {
  std::vector<TensorType> types;
  while (!bytes.empty()) types.push_back(from_proto(take_message(bytes)));
  return types;
}

std::string TensorType::shape_to_proto(Framing framing) const {
  if (!shape_) fail("{} has no shape, and an empty TensorShapeProto would mean a scalar", *this);
  return framed(onnx::serialize(to_proto_shape(*shape_)), framing);
}

void TensorType::set_shape_from_proto(std::string_view bytes, Framing framing) {
  onnx::parse_or_explain(kLabel, "a TensorShapeProto",
                         [&] { shape_ = from_proto_shape(onnx::parse_shape(unframed(bytes, framing))); });
}

std::string to_string(const TensorType& type) {
  std::string dtype = type.dtype() == DType::Undefined ? "?" : to_string(type.dtype());
  if (!type.shape()) return dtype;
  std::vector<std::string> sizes;
  for (const auto& [value, name, denotation] : to_proto_shape(*type.shape())) {
    sizes.push_back(value >= 0 ? std::to_string(value) : name.empty() ? "?" : escape(name));
  }
  return str("{}{}", dtype, sizes);
}

}  // namespace axil
