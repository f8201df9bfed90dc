#include "formats/onnx/tensor_parser.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/checked.h"
#include "base/confinement.h"
#include "formats/onnx/onnx.h"
#include "formats/onnx/wire.h"

namespace axil::onnx {
namespace {

namespace fs = std::filesystem;

/// The field that holds elements of this type when they are not raw bytes.
uint32_t list_field(DType dtype) {
  switch (dtype) {
    case DType::Float32: return tensor_field::kFloatData;
    case DType::Float64: return tensor_field::kDoubleData;
    case DType::Int64: return tensor_field::kInt64Data;
    case DType::UInt32:
    case DType::UInt64: return tensor_field::kUInt64Data;
    case DType::String: return tensor_field::kStringData;
    default: return tensor_field::kInt32Data;
  }
}

/// ND4J's own field for the type, if the message does not use ONNX's.
uint32_t list_field(DType dtype, std::string_view message) {
  if (!is_half(dtype) && dtype != DType::Bool) return list_field(dtype);
  for (Fields fields(message); fields.next();) {
    if (fields.number() == list_field(dtype)) return list_field(dtype);
  }
  return is_half(dtype) ? tensor_field::kHalfData : tensor_field::kBoolData;
}

uint64_t packed_size(DType dtype, const Shape& shape) {
  return static_cast<uint64_t>(checked_add(checked_mul(element_count(shape), bits_of(dtype)), 7) / 8);
}

template <class T>
std::vector<T> read_list(std::string_view message, uint32_t field, int64_t expected) {
  std::vector<T> list;
  for (Fields fields(message); fields.next();) {
    if (fields.number() != field) continue;
    if constexpr (std::is_same_v<T, std::string>) {
      list.emplace_back(fields.bytes());
    } else {
      fields.append_to(list);
    }
  }
  check(std::ssize(list) == expected, "it holds {} values, but its shape needs {}", list.size(), expected);
  return list;
}

Tensor decode_list(std::string_view message, DType dtype, const Shape& shape) {
  const int64_t count = element_count(shape);
  const uint32_t field = count == 0 ? list_field(dtype) : list_field(dtype, message);
  if (dtype == DType::String) return Tensor::of(shape, read_list<std::string>(message, field, count));
  if (dtype == DType::Float32) return Tensor::of(shape, read_list<float>(message, field, count));
  if (dtype == DType::Float64) return Tensor::of(shape, read_list<double>(message, field, count));
  if (dtype == DType::Bool) return Tensor::of(shape, read_list<int64_t>(message, field, count), dtype);

  // Each integer holds the bits of one element, or one byte of packed ones.
  const size_t width = size_of(dtype);
  std::string bytes(packed_size(dtype, shape), '\0');
  const auto words = read_list<int64_t>(message, field, static_cast<int64_t>(bytes.size() / width));
  if (words.empty()) return Tensor::empty(dtype, shape);
  for (size_t i = 0; i < words.size(); ++i) std::memcpy(&bytes[i * width], &words[i], width);
  // A byte in front keeps the elements from being taken for the start of a file.
  return ir::Constant::stored(Source::from_memory('\0' + bytes, "a list"), 1, dtype, shape)->load();
}

/// A model must not be able to read any file that it likes.
fs::path confined_path(const fs::path& model, const std::string& location) {
  check(!model.empty(), "its data is in the file {}, so the model must be read from a path, not from memory",
        quote(location));
  const fs::path relative = fs::path(location).lexically_normal();
  check(!relative.empty() && location.find('\0') == std::string::npos, "it names no valid data file");
  fs::path path = model.parent_path() / relative;
  check(relative.is_relative() && *relative.begin() != ".." && belongs_to(path, model),
        "its data file {} is outside the model's folder", quote(location));
  return path;
}

Tensor scatter(const Tensor& values, const Tensor& indices, const Shape& shape) {
  const Tensor dense = Tensor::zeros(values.dtype(), shape);
  const Tensor flat = dense.reshape({dense.size()});
  // An index is a position in the flattened tensor, or one position for each axis.
  const Shape limits = indices.rank() == 1 ? flat.shape() : shape;
  const std::vector<int64_t> positions = indices.to_vector<int64_t>();
  auto position = positions.begin();
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t at = 0;
    for (const int64_t limit : limits) {
      check(*position >= 0 && *position < limit, "index {} is outside a sparse tensor of shape {}", *position,
            shape);
      at = at * limit + *position++;
    }
    flat.slice(0, at, 1).copy_from(values.slice(0, i, 1));
  }
  return dense;
}

}  // namespace

struct TensorParser::Header {
  std::string name;
  DType dtype = DType::Undefined;
  Shape shape;
  std::optional<std::string_view> raw;
  std::map<uint32_t, std::string_view> packed_floats;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external;

  std::optional<uint64_t> external_number(std::string_view key) const {
    const auto entry = external.find(key);
    if (entry == external.end()) return std::nullopt;
    const std::string_view text = entry->second;
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    check(error == std::errc() && end == text.end(), "its {} is {}, which is no count of bytes", key,
          quote(text));
    return number;
  }
};

TensorProto TensorParser::dense(std::string_view message) {
  Header header;
  int64_t code = 0;
  for (Fields fields(message); fields.next();) {
    switch (fields.number()) {
      case tensor_field::kName: header.name = fields.bytes(); break;
      case tensor_field::kDims: fields.append_to(header.shape); break;
      case tensor_field::kDataType: code = fields.integer(); break;
      case tensor_field::kRawData: header.raw = fields.bytes(); break;
      case tensor_field::kDataLocation: header.is_external = fields.integer() == kExternalLocation; break;
      case tensor_field::kExternalData: header.external.insert(parse_entry(fields.bytes())); break;
      case tensor_field::kSegment:
        fail("{} holds a tensor in segments, which is not supported", source_->label());
      case tensor_field::kFloatData:
      case tensor_field::kDoubleData:
        if (fields.has_length()) header.packed_floats[fields.number()] = fields.bytes();
        break;
    }
  }
  header.dtype = dtype_from_code(code);
  if (header.dtype == DType::Undefined) return {header.name, nullptr, code};
  try {
    return {header.name, locate(header, message), code};
  } catch (const Error& error) {
    fail("tensor {} of {}: {}", quote(header.name), source_->label(), error.what());
  }
}

ir::ConstantPtr TensorParser::locate(const Header& header, std::string_view message) {
  const DType dtype = header.dtype;
  const Shape& shape = header.shape;
  check(shape.size() <= kMaxRank, "its rank {} is over the limit of {}", shape.size(), kMaxRank);
  const uint64_t size = packed_size(dtype, shape);
  const bool is_raw = header.raw && !header.raw->empty();
  check(dtype != DType::String || !(is_raw || header.is_external), "strings cannot be stored as raw bytes");
  if (header.is_external) return size > 0 ? external(header) : ir::Constant::of(Tensor::empty(dtype, shape));
  if (is_raw) {
    check(header.raw->size() == size, "it holds {} bytes, but {}{} needs {}", header.raw->size(), dtype,
          shape, size);
    return ir::Constant::stored(source_, offset_of(*header.raw), dtype, shape);
  }
  const auto packed = header.packed_floats.find(list_field(dtype));
  if (packed != header.packed_floats.end() && packed->second.size() == size) {
    return ir::Constant::stored(source_, offset_of(packed->second), dtype, shape);
  }

  // In a list, each element, or each byte of packed ones, takes at least a byte.
  check(size / size_of(dtype) <= message.size(), "it holds too few values for {}{}", dtype, shape);
  if (element_count(shape) <= ir::Constant::kSmall)
    return ir::Constant::of(decode_list(message, dtype, shape));
  const auto decode = [source = source_, offset = offset_of(message), length = message.size(), dtype, shape,
                       label = str("tensor {} of {}", quote(header.name), source_->label())] {
    std::string bytes(length, '\0');
    source->read(offset, std::as_writable_bytes(std::span(bytes)));
    Tensor tensor;
    parse_or_explain(label, "a tensor", [&] {
      try {
        tensor = decode_list(bytes, dtype, shape);
      } catch (const Error& error) {
        fail("{}: {}", label, error.what());
      }
    });
    return tensor;
  };
  return ir::Constant::computed(dtype, shape, decode);
}

ir::ConstantPtr TensorParser::external(const Header& header) {
  const auto entry = header.external.find("location");
  const std::string location(entry == header.external.end() ? "" : entry->second);
  SourcePtr& data = data_files_[location];
  if (!data) data = Source::open(confined_path(source_->path(), location));

  const uint64_t size = packed_size(header.dtype, header.shape);
  const uint64_t offset = header.external_number("offset").value_or(0);
  const uint64_t length = header.external_number("length").value_or(0);
  check(length == 0 || length == size, "it has {} bytes of data, but {}{} needs {}", length, header.dtype,
        header.shape, size);
  check(offset <= data->size() && size <= data->size() - offset,
        "{} is truncated: it has {} bytes, but {} are needed at offset {}", data->label(), data->size(), size,
        offset);
  return ir::Constant::stored(data, offset, header.dtype, header.shape);
}

TensorProto TensorParser::sparse(std::string_view message) {
  TensorProto tensor;
  ir::ConstantPtr indices;
  Shape shape;
  for (Fields fields(message); fields.next();) {
    switch (fields.number()) {
      case sparse_tensor_field::kValues: tensor = dense(fields.bytes()); break;
      case sparse_tensor_field::kIndices: indices = dense(fields.bytes()).value; break;
      case sparse_tensor_field::kDims: fields.append_to(shape); break;
    }
  }
  const ir::ConstantPtr values = tensor.value;
  if (!values) return tensor;
  const int64_t count = values->size();
  const bool fits = indices && is_integer(indices->dtype()) && values->shape().size() == 1 &&
                    (indices->shape() == Shape{count} || indices->shape() == Shape{count, std::ssize(shape)});
  check(fits, "the indices of sparse tensor {} of {} do not fit its {} values", quote(tensor.name),
        source_->label(), count);
  sparse_limit_.count(checked_mul(element_count(shape), size_of(values->dtype())),
                      str("sparse tensor {} of shape {}", quote(tensor.name), shape));
  tensor.value = ir::Constant::computed(values->dtype(), shape, [values, indices, shape] {
    return scatter(values->load(), indices->load(), shape);
  });
  return tensor;
}

std::string describe_missing_type(int64_t code) {
  static const std::map<int64_t, std::string_view> kNames{
      {0, "undefined"}, {14, "complex64"}, {15, "complex128"}, {27, "float6_e2m3fn"}, {28, "float6_e3m2fn"}};
  const auto known = kNames.find(code);
  return known == kNames.end() ? str("element type {}", code) : str("element type {}", known->second);
}

Tensor read_tensor(const SourcePtr& source, std::string* name) {
  TensorProto tensor;
  source->scan([&](std::string_view file) {
    parse_or_explain(source->label(), "an ONNX tensor",
                     [&] { tensor = TensorParser(source, file).dense(file); });
  });
  check(tensor.type_code != 0, "{} is not an ONNX tensor: it has no element type", source->label());
  check(tensor.value != nullptr, "{} has {}, which is not supported", source->label(),
        describe_missing_type(tensor.type_code));
  if (name != nullptr) *name = tensor.name;
  return tensor.value->load();
}

}  // namespace axil::onnx
