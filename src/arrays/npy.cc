#include "arrays/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "arrays/npy_header.h"
#include "arrays/zip.h"
#include "base/checked.h"
#include "base/error.h"
#include "base/rounding.h"
#include "base/text.h"
#include "base/unpacking.h"

namespace axil::npy {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::string_view kSuffix = ".npy";
constexpr uint32_t kLongestHeader = 1 << 16;

constexpr std::array kTypes = {DType::Bool,   DType::Int8,    DType::Int16,   DType::Int32,
                               DType::Int64,  DType::UInt8,   DType::UInt16,  DType::UInt32,
                               DType::UInt64, DType::Float16, DType::Float32, DType::Float64};

char kind_of(DType type) {
  return is_float(type) ? 'f' : is_signed(type) ? 'i' : is_unsigned(type) ? 'u' : 'b';
}

template <class T>
std::span<std::byte> bytes_of(T& container) {
  return std::as_writable_bytes(std::span(container));
}

void swap_bytes(std::span<std::byte> bytes, size_t width) {
  for (size_t at = 0; at < bytes.size(); at += width) std::ranges::reverse(bytes.subspan(at, width));
}

// A path is the standard library's one converter between UTF-8 and UTF-32.
std::string to_utf8(const std::u32string& text) { return std::filesystem::path(text).string(); }
std::u32string to_utf32(const std::string& text) { return std::filesystem::path(text).u32string(); }

/// NumPy pads strings with zeros to a common width.
template <class String>
String read_padded(const Header& header, ReadNext read) {
  String text(static_cast<size_t>(header.width), 0);
  read(bytes_of(text));
  if (header.big_endian) swap_bytes(bytes_of(text), sizeof(text[0]));
  text.erase(text.find_last_not_of(typename String::value_type{}) + 1);
  return text;
}

Tensor read_strings(const Header& header, ReadNext read, const std::string& label) try {
  Tensor tensor = Tensor::empty(DType::String, header.shape);
  std::generate_n(tensor.data<std::string>(), tensor.size(), [&] {
    return header.kind == 'S' ? read_padded<std::string>(header, read)
                              : to_utf8(read_padded<std::u32string>(header, read));
  });
  return tensor;
} catch (const std::filesystem::filesystem_error&) {
  fail("{} holds a string that is not Unicode", label);
}

Tensor read_numbers(const Header& header, ReadNext read, const std::string& label) {
  const auto* dtype = std::ranges::find_if(kTypes, [&](DType type) {
    return kind_of(type) == header.kind && size_of(type) == static_cast<size_t>(header.width);
  });
  check(dtype != kTypes.end(), "{} has the element type {}, which is not a boolean, integer, real or string",
        label, quote(str("{}{}", header.kind, header.width)));
  Tensor tensor = Tensor::empty(*dtype, header.shape);
  const std::span bytes(tensor.bytes(), tensor.byte_size());
  read(bytes);
  if (header.big_endian) swap_bytes(bytes, size_of(*dtype));
  if (*dtype == DType::Bool) {
    for (std::byte& flag : bytes) flag = std::byte{flag != std::byte{0}};
  }
  return tensor;
}

/// Whether the elements that the header promises fit in `available` bytes.
bool fits(const Header& header, uint64_t available) {
  if (std::ranges::count(header.shape, 0) > 0) return true;
  available /= header.kind == 'U' ? sizeof(char32_t) : 1;
  for (const int64_t size : header.shape) available /= static_cast<uint64_t>(size);
  return available >= static_cast<uint64_t>(std::max<int64_t>(header.width, 1));
}

/// Reads an array from a stream that has `remaining` bytes.
Tensor parse(ReadNext source, uint64_t remaining, UnpackingLimit& limit, const std::string& label) {
  const auto read = [&](std::span<std::byte> into) {
    check(into.size() <= remaining, "{} is truncated", label);
    remaining -= into.size();
    source(into);
  };

  std::string lead(std::min<uint64_t>(kMagic.size(), remaining), '\0');
  read(bytes_of(lead));
  check(lead == kMagic, "{} is not a NumPy array", label);
  std::array<uint8_t, 2> version{};
  read(bytes_of(version));
  check(version[0] >= 1 && version[0] <= 3, "{} has the unknown .npy version {}", label, version[0]);
  std::array<uint32_t, 1> length{};
  read(bytes_of(length).first(version[0] == 1 ? 2 : 4));
  check(length[0] <= kLongestHeader, "{} has a damaged .npy header", label);
  std::string text(length[0], '\0');
  read(bytes_of(text));

  Header header = parse_header(text, label);
  check(fits(header, remaining), "{} is truncated: {} bytes are too few for an array of shape {}", label,
        remaining, header.shape);
  std::vector<int> order(header.shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (header.fortran_order) {
    std::ranges::reverse(header.shape);
    std::ranges::reverse(order);
  }
  const bool strings = header.kind == 'U' || header.kind == 'S';
  if (strings) limit.count(checked_mul(element_count(header.shape), sizeof(std::string)), label);
  return (strings ? read_strings : read_numbers)(header, read, label).transpose(order);
}

std::string encode(const Header& header, std::string_view elements) {
  constexpr int64_t kLead = kMagic.size() + 4, kAlignment = 64;
  std::string text = to_string(header);
  text.resize(round_up(kLead + std::ssize(text) + 1, kAlignment) - kLead, ' ');
  text.back() = '\n';
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(text.size() & 0xff), static_cast<char>(text.size() >> 8)};
  file.append(text).append(elements);
  return file;
}

std::string encode_strings(const Tensor& tensor) try {
  std::vector<std::u32string> texts;
  size_t width = 1;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    width = std::max(width, texts.emplace_back(to_utf32(tensor.data<std::string>()[i])).size());
  }
  std::u32string padded;
  for (const std::u32string& text : texts) padded.append(text).append(width - text.size(), 0);
  return encode({.kind = 'U', .width = static_cast<int64_t>(width), .shape = tensor.shape()},
                {reinterpret_cast<const char*>(padded.data()), padded.size() * sizeof(char32_t)});
} catch (const std::filesystem::filesystem_error&) {
  fail("a string that is not UTF-8 cannot be saved for NumPy");
}

std::vector<ZipMember> members_for(const std::vector<NamedArray>& arrays) {
  std::vector<ZipMember> members;
  for (const auto& [name, tensor] : arrays)
    members.push_back({str("{}{}", name, kSuffix), npy::encode(tensor)});
  return members;
}

}  // namespace

bool is_npy(const Source& source) { return source.head(kMagic.size()) == kMagic; }

Tensor read(const Source& source) {
  uint64_t offset = 0;
  const auto next = [&](std::span<std::byte> into) {
    source.read(offset, into);
    offset += into.size();
  };
  UnpackingLimit limit(source);
  return parse(next, source.size(), limit, source.label());
}

std::string encode(const Tensor& tensor) {
  DType dtype = tensor.dtype();
  if (dtype == DType::String) return encode_strings(tensor.dense());
  if (std::ranges::count(kTypes, dtype) == 0) {
    dtype = is_float(dtype) ? DType::Float32 : is_signed(dtype) ? DType::Int8 : DType::UInt8;
  }
  const Tensor dense = tensor.cast(dtype).dense();
  return encode(
      {.kind = kind_of(dtype), .width = static_cast<int64_t>(size_of(dtype)), .shape = dense.shape()},
      {reinterpret_cast<const char*>(dense.bytes()), dense.byte_size()});
}

std::vector<NamedArray> read_archive(const SourcePtr& source) {
  const ZipReader archive(source);
  UnpackingLimit limit(*source);
  std::vector<NamedArray> arrays;
  for (const ZipReader::Entry& entry : archive.entries()) {
    NamedArray& array = arrays.emplace_back(NamedArray{entry.name});
    if (lower_case(array.name).ends_with(kSuffix)) array.name.resize(array.name.size() - kSuffix.size());
    archive.stream(
        entry, [&](ReadNext next) { array.tensor = parse(next, entry.size, limit, archive.label(entry)); });
  }
  return arrays;
}

std::string encode_archive(const std::vector<NamedArray>& arrays) {
  std::string bytes;
  write_zip([&](std::string_view chunk) { bytes += chunk; }, "the archive", members_for(arrays));
  return bytes;
}

void write_archive(const std::filesystem::path& path, const std::vector<NamedArray>& arrays) {
  write_zip(path, members_for(arrays));
}

}  // namespace axil::npy
