#include "serve/wire/elements.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <span>

#include "base/error.h"
#include "base/number_casts.h"
#include "serve/wire/datatypes.h"
#include "serve/wire/documents.h"

namespace axil::cli::serve {
namespace {

/// In binary form, each string comes after its length.
using StringLength = uint32_t;

/// With its comma, as in "-1.7976931348623157e+308,".
constexpr size_t kLongestNumber = 25;

template <class T>
bool parse_number(std::string_view token, T& value) {
  const auto [end, error] = std::from_chars(token.begin(), token.end(), value);
  return error == std::errc() && end == token.end();
}

template <class T>
void store(T value, std::byte* element) {
  std::memcpy(element, &value, sizeof value);
}

bool store_float(std::string_view token, DType dtype, std::byte* element) {
  double value = NAN;
  if (!parse_number(token, value) && token != "null") {
    if (token != R"("NaN")" && token != R"("Infinity")" && token != R"("-Infinity")") return false;
    parse_number(token.substr(1, token.size() - 2), value);
  }
  if (dtype == DType::Float64) {
    store(value, element);
    return true;
  }
  auto stored = static_cast<float>(value);
  if (dtype == DType::Float32) {
    store(stored, element);
  } else {
    const uint16_t bits = dtype == DType::Float16 ? to_float16(stored) : to_bfloat16(stored);
    stored = dtype == DType::Float16 ? from_float16(bits) : from_bfloat16(bits);
    store(bits, element);
  }
  return std::isfinite(stored) == std::isfinite(value);
}

template <class Wide>
bool store_integer(std::string_view token, size_t size, std::byte* element) {
  // A table that has passed through floats has "3.0" for 3.
  if (token.ends_with(".0")) token.remove_suffix(2);
  Wide value = 0;
  if (!parse_number(token, value)) return false;
  std::memcpy(element, &value, size);
  const size_t spare_bits = 8 * (sizeof value - size);
  return static_cast<Wide>(value << spare_bits) >> spare_bits == value;
}

bool store_token(std::string_view token, DType dtype, size_t size, std::byte* element) {
  if (is_float(dtype)) return store_float(token, dtype, element);
  if (is_signed(dtype)) return store_integer<int64_t>(token, size, element);
  if (is_unsigned(dtype)) return store_integer<uint64_t>(token, size, element);
  const bool is_true = token == "true" || token == "1";
  store(is_true, element);
  return is_true || token == "false" || token == "0";
}

std::span<std::string> strings_of(const Tensor& dense) {
  return {dense.data<std::string>(), static_cast<size_t>(dense.size())};
}

void parse_binary_strings(std::string_view bytes, const Tensor& tensor) {
  const auto take = [&](size_t count) {
    check(count <= bytes.size(), "its binary data ends before its {} strings do", tensor.size());
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  for (std::string& text : strings_of(tensor)) {
    StringLength length = 0;
    std::memcpy(&length, take(sizeof length).data(), sizeof length);
    text = take(length);
  }
  check(bytes.empty(), "its binary data has {} bytes after its {} strings", bytes.size(), tensor.size());
}

char* write_word(std::string_view word, char* out) { return std::ranges::copy(word, out).out; }

/// With no more digits than tell it from its neighbours.
template <class T>
char* write_element(T value, char* out) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return write_word(R"("NaN")", out);
    if (std::isinf(value)) return write_word(value > 0 ? R"("Infinity")" : R"("-Infinity")", out);
    // Parsers take "-0" for an integer, and lose its sign.
    if (value == 0) return write_word(std::signbit(value) ? "-0.0" : "0.0", out);
  }
  return fmt::format_to(out, FMT_COMPILE("{}"), value);
}

/// Each element as a T, with a comma after it.
template <class T>
void append_elements(const Tensor& tensor, std::string& text) {
  constexpr int64_t kPiece = 512;
  const Tensor flat = tensor.reshape({tensor.size()});
  std::array<char, kPiece * kLongestNumber> written;
  for (int64_t start = 0; start < flat.size(); start += kPiece) {
    const Tensor piece =
        flat.slice(0, start, std::min(kPiece, flat.size() - start)).cast(dtype_of<T>()).dense();
    char* out = written.data();
    for (const T value : std::span(piece.data<T>(), piece.size())) {
      out = write_element(value, out);
      *out++ = ',';
    }
    text.append(written.data(), out);
  }
}

}  // namespace

void parse_element(std::string_view token, const Tensor& tensor, int64_t index) {
  const size_t size = size_of(tensor.dtype());
  if (store_token(token, tensor.dtype(), size, tensor.bytes() + index * size)) return;
  fail("element {} is {}, which {} cannot hold", index, escape(token.substr(0, 2 * kLongestNumber)),
       *datatype_of(tensor.dtype()));
}

void parse_binary(std::string_view bytes, const Tensor& tensor) {
  if (tensor.dtype() == DType::String) return parse_binary_strings(bytes, tensor);
  check(bytes.size() == tensor.byte_size(), "its binary_data_size is {}, but {} of shape {} takes {} bytes",
        bytes.size(), *datatype_of(tensor.dtype()), tensor.shape(), tensor.byte_size());
  if (tensor.dtype() == DType::Bool) {
    std::ranges::transform(bytes, tensor.data<bool>(), [](char byte) { return byte != 0; });
  } else {
    bytes.copy(reinterpret_cast<char*>(tensor.bytes()), bytes.size());
  }
}

size_t json_size_bound(const Tensor& tensor) {
  constexpr size_t kBrackets = 2;
  constexpr size_t kLongestEscape = 6;  // \u0000
  constexpr size_t kLongestFloat = 18;  // -1234567900000000,
  if (tensor.dtype() == DType::String) return kBrackets + kLongestEscape * binary_size(tensor);
  const size_t size = size_of(tensor.dtype());
  const size_t longest_integer = 3 * size + 3;
  return kBrackets + tensor.size() * (!is_float(tensor.dtype()) ? longest_integer
                                      : size == sizeof(double)  ? kLongestNumber
                                                                : kLongestFloat);
}

void append_json(const Tensor& tensor, std::string& text) {
  const DType dtype = tensor.dtype();
  text += '[';
  if (dtype == DType::String) {
    const Tensor dense = tensor.dense();
    for (const std::string& element : strings_of(dense)) text += exact_json_string(element) + ',';
  } else if (dtype == DType::Bool) {
    append_elements<bool>(tensor, text);
  } else if (dtype == DType::Float64) {
    append_elements<double>(tensor, text);
  } else if (is_float(dtype)) {
    append_elements<float>(tensor, text);
  } else if (is_signed(dtype)) {
    append_elements<int64_t>(tensor, text);
  } else {
    append_elements<uint64_t>(tensor, text);
  }
  if (text.ends_with(',')) text.pop_back();
  text += ']';
}

size_t binary_size(const Tensor& tensor) {
  if (tensor.dtype() != DType::String) return tensor.byte_size();
  const Tensor dense = tensor.dense();
  size_t size = 0;
  for (const std::string& text : strings_of(dense)) size += sizeof(StringLength) + text.size();
  return size;
}

void append_binary(const Tensor& tensor, std::string& bytes) {
  const Tensor dense = tensor.dense();
  if (dense.dtype() != DType::String) {
    bytes.append(reinterpret_cast<const char*>(dense.bytes()), dense.byte_size());
    return;
  }
  for (const std::string& text : strings_of(dense)) {
    const auto length = static_cast<StringLength>(text.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length).append(text);
  }
}

}  // namespace axil::cli::serve
