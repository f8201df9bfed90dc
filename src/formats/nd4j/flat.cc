#include "formats/nd4j/flat.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "arrays/nd4j_stream.h"
#include "base/error.h"

namespace axil::nd4j {
namespace {

struct TypeNames {
  fb::ElementType stored;
  DType dtype;
  int64_t flags;  ///< How shape info states the type.
};

constexpr int64_t kUnsigned = 1 << 23;
constexpr std::array<TypeNames, 14> kTypes{{
    {fb::ElementType::BFloat16, DType::BFloat16, 1 << 11},
    {fb::ElementType::Float16, DType::Float16, 1 << 12},
    {fb::ElementType::Float32, DType::Float32, 1 << 13},
    {fb::ElementType::Float64, DType::Float64, 1 << 14},
    {fb::ElementType::Int8, DType::Int8, 1 << 15},
    {fb::ElementType::Int16, DType::Int16, 1 << 16},
    {fb::ElementType::Int32, DType::Int32, 1 << 17},
    {fb::ElementType::Int64, DType::Int64, 1 << 18},
    {fb::ElementType::UInt8, DType::UInt8, kUnsigned | 1 << 15},
    {fb::ElementType::UInt16, DType::UInt16, kUnsigned | 1 << 16},
    {fb::ElementType::UInt32, DType::UInt32, kUnsigned | 1 << 17},
    {fb::ElementType::UInt64, DType::UInt64, kUnsigned | 1 << 18},
    {fb::ElementType::Bool, DType::Bool, 1 << 19},
    {fb::ElementType::Utf8, DType::String, 1 << 20},
}};

std::string_view bytes_of(const fb::Array& array) {
  if (array.elements() == nullptr) return {};
  return {reinterpret_cast<const char*>(array.elements()->data()), array.elements()->size()};
}

}  // namespace

void Copier::spend(size_t bytes) {
  check(bytes <= allowance_, "its fields overlap, and would unpack to many times its size");
  allowance_ -= bytes;
}

std::string Copier::text(const flatbuffers::String* from) {
  if (from == nullptr) return {};
  spend(from->size() + 4);
  return from->str();
}

std::vector<std::string> Copier::texts(const flatbuffers::Vector<uint32_t>* offsets) {
  const auto* start = reinterpret_cast<const uint8_t*>(buffer_.data());
  const flatbuffers::Verifier verifier(start, buffer_.size());
  std::vector<std::string> list;
  for (uint32_t i = 0; offsets != nullptr && i < offsets->size(); ++i) {
    const size_t place =
        static_cast<size_t>(offsets->Data() - start) + i * sizeof(uint32_t) + offsets->Get(i);
    const auto* string =
        place < buffer_.size() ? reinterpret_cast<const flatbuffers::String*>(start + place) : nullptr;
    check(string != nullptr && verifier.VerifyString(string), "a list of texts is damaged");
    list.push_back(text(string));
  }
  return list;
}

Geometry Copier::geometry(const fb::Array& array) {
  const DType dtype = to_dtype(array.element_type());
  check(dtype != DType::Undefined, "an array has element type {}, which is not supported",
        static_cast<int>(array.element_type()));
  const size_t width = dtype == DType::String ? sizeof(int64_t) : size_of(dtype);
  spend(bytes_of(array).size());
  return parse_shape_info(numbers<int64_t>(array.shape_info()),
                          static_cast<int64_t>(bytes_of(array).size() / width));
}

/// The offsets of the strings come first. They are little-endian, whatever the array says.
Tensor Copier::strings(const fb::Array& array) {
  const Shape shape = geometry(array).shape;
  const int64_t count = element_count(shape);
  if (count == 0) return Tensor::empty(DType::String, shape);
  std::string_view bytes = bytes_of(array);
  std::vector<uint64_t> offsets(count + 1);
  check(offsets.size() <= bytes.size() / sizeof(uint64_t), "an array of strings is cut short");
  std::memcpy(offsets.data(), bytes.data(), offsets.size() * sizeof(uint64_t));
  bytes.remove_prefix(offsets.size() * sizeof(uint64_t));
  check(std::ranges::is_sorted(offsets) && offsets.back() <= bytes.size(), "an array of strings is damaged");
  std::vector<std::string> list(count);
  for (int64_t i = 0; i < count; ++i) list[i] = bytes.substr(offsets[i], offsets[i + 1] - offsets[i]);
  return Tensor::of(shape, list);
}

Tensor Copier::tensor(const fb::Array& array) {
  const DType dtype = to_dtype(array.element_type());
  if (dtype == DType::String) return strings(array);
  const Geometry layout = geometry(array);
  const std::string_view bytes = bytes_of(array);
  const Tensor flat = Tensor::empty(dtype == DType::Bool ? DType::UInt8 : dtype,
                                    {static_cast<int64_t>(bytes.size() / size_of(dtype))});
  bytes.copy(reinterpret_cast<char*>(flat.bytes()), flat.byte_size());
  if (array.byte_order() == fb::ByteOrder::Big) swap_bytes(flat);
  return flat.view(layout).dense().cast(dtype);
}

DType to_dtype(fb::ElementType type) {
  const auto found = std::ranges::find(kTypes, type, &TypeNames::stored);
  return found == kTypes.end() ? DType::Undefined : found->dtype;
}

fb::ElementType to_element_type(DType dtype) {
  const auto found = std::ranges::find(kTypes, dtype, &TypeNames::dtype);
  return found == kTypes.end() ? fb::ElementType::Unstated : found->stored;
}

flatbuffers::Offset<fb::Array> write_array(flatbuffers::FlatBufferBuilder& builder, const Tensor& tensor) {
  constexpr int64_t kEmptyFlag = 8;
  const auto type = std::ranges::find(kTypes, tensor.dtype(), &TypeNames::dtype);
  check(type != kTypes.end() && type->dtype != DType::String, "cannot write {} as an ND4J array",
        tensor.dtype());
  const Tensor copy = tensor.clone();
  swap_bytes(copy);
  std::vector<int64_t> info{copy.rank()};
  info.insert(info.end(), copy.shape().begin(), copy.shape().end());
  info.insert(info.end(), copy.strides().begin(), copy.strides().end());
  info.insert(info.end(), {type->flags | (copy.size() == 0 ? kEmptyFlag : 0), 1, 'c'});
  const auto shape_info = builder.CreateVector(info);
  const auto elements =
      builder.CreateVector(reinterpret_cast<const uint8_t*>(copy.bytes()), copy.byte_size());
  return fb::CreateArray(builder, shape_info, elements, type->stored, fb::ByteOrder::Big);
}

}  // namespace axil::nd4j
