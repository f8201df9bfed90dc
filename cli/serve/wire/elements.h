// A tensor's elements in the protocol's two forms: as JSON, and as the bytes of the binary tensor extension.
#pragma once

#include <string>
#include <string_view>

#include "axil/tensor.h"

namespace axil::cli::serve {

/// Stores a JSON number or literal in a dense tensor that is not of strings. Floats are rounded, and may be
/// NaN, Infinity or null, which is NaN. Throws an Error for what the tensor's type cannot hold.
void parse_element(std::string_view token, const Tensor& tensor, int64_t index);
/// Fills a dense tensor. Throws an Error unless the bytes are just enough.
void parse_binary(std::string_view bytes, const Tensor& tensor);

/// At least as many bytes as append_json() writes.
size_t json_size_bound(const Tensor& tensor);
/// A flat list. JSON has only finite numbers, so the others become "NaN", "Infinity" and "-Infinity".
void append_json(const Tensor& tensor, std::string& text);

size_t binary_size(const Tensor& tensor);
void append_binary(const Tensor& tensor, std::string& bytes);

}  // namespace axil::cli::serve
