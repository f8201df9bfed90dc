#include "output/text.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"

namespace axil::cli {
namespace {

/// Three significant digits, in the largest unit that keeps the number at 1 or more.
std::string with_unit(double number, std::span<const char* const> prefixes, std::string_view unit) {
  size_t step = 0;
  for (; number >= 999.5 && step + 1 < prefixes.size(); ++step) number /= 1000;
  const int decimals = step == 0 || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
  return str("{:.{}f} {}{}", number, decimals, prefixes[step], unit);
}

}  // namespace

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

int64_t parse_integer(std::string_view text, int64_t least, int64_t most) {
  int64_t value = 0;
  check(parse_whole(text, value) && value >= least && value <= most, "{} is not a whole number from {} to {}",
        quote(text), least, most);
  return value;
}

double parse_real(std::string_view text) {
  const size_t slash = text.find('/');
  double value = 0, divisor = 1;
  const bool parsed = parse_whole(text.substr(0, slash), value) &&
                      (slash == text.npos || parse_whole(text.substr(slash + 1), divisor));
  check(parsed && std::isfinite(value / divisor), "{} is not a number", quote(text));
  return value / divisor;
}

std::string grouped(int64_t number) {
  return number < 1000 ? str("{}", number) : str("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string scaled(double number, std::string_view unit) {
  return with_unit(number, std::array{"", "k", "M", "G", "T", "P"}, unit);
}

std::string duration(double seconds) { return with_unit(seconds * 1e9, std::array{"n", "µ", "m", ""}, "s"); }

std::string percent(double fraction) { return str("{:.1f}%", fraction * 100); }

std::string speed_text(double flops, double seconds) {
  return flops > 0 && seconds > 0 ? str("{:.1f}", flops / seconds / 1e9) : "";
}

std::string bar(double fraction, int width) {
  constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const long eighths = fraction > 0 ? std::lround(std::min(fraction, 1.0) * width * 8) : 0;
  std::string text;
  for (long i = 0; i < eighths / 8; ++i) text += "█";
  return text + kEighths[eighths % 8];
}

std::string shape_text(const Dims& shape) {
  std::vector<std::string> sizes;
  for (const Dim& dim : shape) sizes.push_back(escape(to_string(dim)));
  return "[" + join(sizes) + "]";
}

std::string shape_text(const Shape& shape) { return shape_text(Dims(shape.begin(), shape.end())); }

std::string shape_text(const Value& value) { return value.shape ? shape_text(*value.shape) : "any rank"; }

std::string type_text(const Value& value) {
  return str("{}{}{}", value.optional ? "optional " : "", value.sequence ? "sequence of " : "", value.dtype);
}

std::string names_text(const std::vector<Value>& values) {
  constexpr size_t kMostNames = 5;
  std::vector<std::string> names;
  for (const Value& value : values) {
    if (names.size() == kMostNames) return str("{} and {} more", join(names), values.size() - kMostNames);
    names.push_back(quote(value.name));
  }
  return names.empty() ? "none" : join(names);
}

}  // namespace axil::cli
