#include <protozero/pbf_writer.hpp>

#include "axil/arrays.h"
#include "base/error.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/schema.h"

namespace axil {
namespace {

using namespace onnx::tensor_field;

void add_elements(protozero::pbf_writer& fields, const Tensor& tensor, ProtoDialect dialect) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::String) {
    for (const std::string& text : std::span(tensor.data<std::string>(), tensor.size()))
      fields.add_bytes(kStringData, text);
  } else if (dialect == ProtoDialect::Nd4j && is_half(dtype)) {
    const auto* bits = reinterpret_cast<const uint16_t*>(tensor.bytes());
    fields.add_packed_int32(kHalfData, bits, bits + tensor.size());
  } else if (dialect == ProtoDialect::Nd4j && dtype == DType::Bool) {
    fields.add_packed_bool(kBoolData, tensor.data<bool>(), tensor.data<bool>() + tensor.size());
  } else if (tensor.size() > 0) {
    fields.add_bytes(kRawData, reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size());
  }
}

}  // namespace

NamedArray from_tensor_proto(std::string_view bytes) {
  NamedArray array;
  array.tensor = onnx::read_tensor(Source::from_memory(std::string(bytes), "the data"), &array.name);
  return array;
}

std::string to_tensor_proto(const NamedArray& array, ProtoDialect dialect) {
  const Tensor tensor = array.tensor.dense();
  const int32_t code = onnx::code_of(tensor.dtype());
  check(tensor.defined() && code <= onnx::code_of(DType::BFloat16), "ND4J's TensorProto cannot hold {}",
        tensor.dtype());
  check(tensor.byte_size() < INT32_MAX / 2, "a tensor of {} bytes is over the limit of 1 GiB",
        tensor.byte_size());
  std::string bytes;
  protozero::pbf_writer fields(bytes);
  fields.add_packed_int64(kDims, tensor.shape().begin(), tensor.shape().end());
  fields.add_int32(kDataType, code);
  if (!array.name.empty()) fields.add_string(kName, array.name);
  add_elements(fields, tensor, dialect);
  return bytes;
}

}  // namespace axil
