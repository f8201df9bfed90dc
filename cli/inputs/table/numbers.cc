#include "inputs/table/numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "output/text.h"

namespace axil::cli {
namespace {

constexpr std::array<std::string_view, 7> kMissing = {"", "na", "n/a", "#n/a", "<na>", "null", "none"};
constexpr std::array<std::string_view, 4> kOtherGroupMarks = {" ", "'", "\u00a0", "\u202f"};
constexpr std::string_view kMinusSign = "\u2212";

/// Removes the marks, if they part the digits before the decimal mark in threes.
void ungroup(std::string& text, std::string_view mark, char decimal_mark) {
  size_t end = std::min(text.find(decimal_mark), text.size());
  const size_t group = mark.size() + 3, start = text.starts_with('-') ? 1 : 0;
  std::string plain = text;
  for (; end > start + group && text.compare(end - group, mark.size(), mark) == 0; end -= group) {
    plain.erase(end - group, mark.size());
  }
  if (end <= start + 3 && text[start] != '0' && text.find('e') == text.npos) text = plain;
}

}  // namespace

std::optional<Number> parse_number(std::string_view cell, char decimal_mark) {
  std::string text = lower_case(trim(cell));
  if (std::ranges::count(kMissing, text) > 0) return NAN;
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (text.starts_with(kMinusSign)) text.replace(0, kMinusSign.size(), "-");
  if (text.starts_with('+')) text.erase(0, 1);

  const std::string_view group_mark = decimal_mark == '.' ? "," : ".";
  ungroup(text, group_mark, decimal_mark);
  for (const std::string_view mark : kOtherGroupMarks) ungroup(text, mark, decimal_mark);
  if (text.find(group_mark) != text.npos) return {};
  std::ranges::replace(text, decimal_mark, '.');

  if (uint64_t natural = 0; parse_whole(text, natural)) return natural;
  if (int64_t negative = 0; parse_whole(text, negative)) return negative;
  if (double real = 0; parse_whole(text, real)) return real;
  return {};
}

char find_decimal_mark(const Sheet& sheet, std::span<const size_t> columns) {
  // The first cell that needs a decimal point, that needs a comma, and that differs with the two.
  std::string needs_point, needs_comma, unclear;
  char unclear_mark = 0;
  for (const auto& [number, cells] : sheet.rows) {
    for (const size_t column : columns) {
      const std::string& cell = cells[column];
      const auto place = [&] { return str("{} in row {}, column {}", quote(cell), number, column + 1); };
      const size_t mark = cell.find_first_of(".,");
      const bool with_point = parse_number(cell, '.').has_value();
      const bool with_comma = mark == cell.npos ? with_point : parse_number(cell, ',').has_value();
      if (!with_point && !with_comma) fail("{} has {}, which is not a number", sheet.label, place());
      if (mark == cell.npos) continue;

      std::string& first = !with_comma ? needs_point : !with_point ? needs_comma : unclear;
      if (first.empty()) first = place();
      // Semicolons go with decimal commas, and other separators with points.
      const bool is_usual = (cell[mark] == ',') == (sheet.separator == ';');
      if (with_point && with_comma && !is_usual) unclear_mark = cell[mark];
    }
  }
  check(needs_point.empty() || needs_comma.empty(), "{} mixes decimal points and commas: {}, but {}",
        sheet.label, needs_point, needs_comma);
  if (!needs_point.empty()) return '.';
  if (!needs_comma.empty()) return ',';
  check(unclear_mark == 0,
        "in {}, a \"{}\" may mark decimals or thousands, as in {}; save it with commas between the cells, "
        "decimal points, and no marks for thousands",
        sheet.label, unclear_mark, unclear);
  return sheet.separator == ';' ? ',' : '.';
}

}  // namespace axil::cli
