// Reading JSON that is not trusted, with nlohmann's parser.
#pragma once

#include <string_view>

#include "base/error.h"
#include "base/source.h"

namespace axil {

inline constexpr uint64_t kLongestJson = 256 << 20;

/// Throws if the text is too deep or has too many values. A tree takes many times the memory of its text, so
/// this comes before one is built. It leaves it to the parser to say what is malformed.
void check_json_extent(std::string_view text, const std::string& label);

/// Shows a file's text to `parser`, if it is within those limits.
void scan_json(const Source& source, FunctionRef<void(std::string_view)> parser);

/// What a parser's exception says, without its number.
std::string json_complaint(const std::exception& error);

}  // namespace axil
