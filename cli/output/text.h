// Values as people read and type them.
#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "axil/geometry.h"
#include "axil/value.h"
#include "base/text.h"

namespace axil::cli {

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
std::vector<std::string> split(std::string_view text, char separator);

/// Whether all of the text is a number of that type.
template <class T>
bool parse_whole(std::string_view text, T& value) {
  text = trim(text);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

/// These take the whole text, or throw.
int64_t parse_integer(std::string_view text, int64_t least, int64_t most = INT32_MAX);
/// A finite number, or a quotient such as 1/255.
double parse_real(std::string_view text);

std::string grouped(int64_t number);                       ///< "25,557,032"
std::string scaled(double number, std::string_view unit);  ///< "8.18 GFLOP"
std::string duration(double seconds);                      ///< "1.25 ms"
std::string percent(double fraction);                      ///< "97.3%"
/// In GFLOP/s, without the unit. Empty where there is no arithmetic to speak of.
std::string speed_text(double flops, double seconds);
/// Up to `width` characters long.
std::string bar(double fraction, int width);

std::string shape_text(const Dims& shape);  ///< "[N, 3, 224, 224]"
std::string shape_text(const Shape& shape);
std::string shape_text(const Value& value);
std::string type_text(const Value& value);  ///< "optional sequence of float32"
/// The quoted names, or the first few.
std::string names_text(const std::vector<Value>& values);

}  // namespace axil::cli
