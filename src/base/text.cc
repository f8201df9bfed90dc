#include "base/text.h"

#include "base/error.h"

#include <algorithm>

namespace axil {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  return first == std::string_view::npos ? ""
                                         : text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  return lower;
}

std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::vector<std::string> lines_of(std::string_view text, const std::string& label) {
  check(text.find('\0') == text.npos, "{} is not UTF-8 text; save it as that", label);
  text = without_bom(text);
  const char ending = text.find('\n') == text.npos ? '\r' : '\n';
  std::vector<std::string> lines;
  for (size_t start = 0, end = 0; end != text.npos; start = end + 1) {
    end = text.find(ending, start);
    std::string& line = lines.emplace_back(text.substr(start, end - start));
    if (line.ends_with('\r')) line.pop_back();
  }
  return lines;
}

std::vector<std::string> labels_of(std::string_view text, const std::string& label) {
  constexpr int64_t kMostLabels = 4'000'000;
  check(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')) <= kMostLabels,
        "{} has more lines than the limit of {}", label, kMostLabels);
  std::vector<std::string> labels = lines_of(text, label);
  for (std::string& name : labels) name = std::string(trim(name));
  while (!labels.empty() && labels.back().empty()) labels.pop_back();
  return labels;
}

}  // namespace axil
