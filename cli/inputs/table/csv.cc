#include "inputs/table/csv.h"

#include <csv.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace axil::cli {
namespace {

using Rows = std::vector<Sheet::Row>;

constexpr std::string_view kSeparators = "\t;,|";
/// Text has no such character.
constexpr char kNoSeparator = '\0';

size_t filled_cells(const Sheet::Row& row) { return row.cells.size() - std::ranges::count(row.cells, ""); }

/// Gathers what libcsv finds.
struct Collector {
  char separator;
  Rows rows;
  Sheet::Row row{1};
  int last_ending = 0;

  static void end_cell(void* bytes, size_t size, void* context) {
    Collector& self = *static_cast<Collector*>(context);
    if (size > 0 || self.separator != ' ')
      self.row.cells.emplace_back(std::string_view(static_cast<char*>(bytes), size));
  }

  static void end_row(int ending, void* context) {
    Collector& self = *static_cast<Collector*>(context);
    const bool follows_return = std::exchange(self.last_ending, ending) == '\r';
    if (follows_return && ending == '\n' && self.row.cells.empty()) return;
    Sheet::Row ended = std::exchange(self.row, {self.row.number + 1});
    if (filled_cells(ended) > 0) self.rows.push_back(std::move(ended));
  }
};

/// Leaves out empty rows. Stray quotes stay in their cells.
Rows split_rows(std::string_view text, char separator, const std::string* label_if_whole = nullptr) {
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL | CSV_APPEND_NULL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> cleanup(&parser, csv_free);
  csv_set_delim(&parser, separator);
  Collector collector{separator};
  csv_parse(&parser, text.data(), text.size(), Collector::end_cell, Collector::end_row, &collector);
  if (csv_error(&parser) != 0) throw std::bad_alloc();
  if (label_if_whole != nullptr) csv_set_opts(&parser, csv_get_opts(&parser) | CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser, Collector::end_cell, Collector::end_row, &collector) != 0)
    fail("row {} of {} opens a quote that is never closed", collector.row.number, *label_if_whole);
  return std::move(collector.rows);
}

struct Width {
  size_t cells = 1;
  size_t rows = 0;
};

/// The most common one above 1.
Width usual_width(const Rows& rows) {
  std::map<size_t, size_t> counts;
  Width usual;
  for (const Sheet::Row& row : rows) {
    const size_t cells = row.cells.size();
    if (cells > 1 && ++counts[cells] > usual.rows) usual = {cells, counts[cells]};
  }
  return usual;
}

char find_separator(std::string_view text, bool one_column_will_do) {
  const std::string_view head = text.substr(0, size_t{1} << 20);
  char best = kNoSeparator;
  size_t most_rows = 0;
  for (const char separator : kSeparators) {
    const Rows rows = split_rows(head, separator);
    if (rows.empty() || (one_column_will_do && rows.front().cells.size() == 1)) continue;
    const size_t alike = usual_width(rows).rows;
    if (alike <= most_rows) continue;
    best = separator;
    most_rows = alike;
  }
  return best == kNoSeparator && !one_column_will_do && usual_width(split_rows(head, ' ')).rows > 0 ? ' '
                                                                                                    : best;
}

}  // namespace

Sheet parse_csv(std::string_view text, const std::string& label, bool one_column_will_do) {
  // Excel reads the separator from a first line such as "sep=;".
  constexpr std::string_view kHint = "sep=";
  const bool hinted = text.starts_with(kHint) && text.find_first_of("\r\n") == kHint.size() + 1;
  const char separator = hinted ? text[kHint.size()] : find_separator(text, one_column_will_do);
  Rows rows = split_rows(text.substr(hinted ? kHint.size() + 1 : 0), separator, &label);
  check(!rows.empty(), "{} has no rows", label);

  const size_t width = usual_width(rows).cells;
  const auto is_title = [&](const Sheet::Row& row) {
    const bool stands_out = row.cells.size() < width || width > 2;
    return stands_out && filled_cells(row) == 1 &&
           row.cells[0].find_first_not_of("0123456789+-.,eE") != std::string::npos;
  };
  const auto first = std::ranges::find_if_not(rows, is_title);
  if (first != rows.end()) rows.erase(rows.begin(), first);
  for (const auto& [number, cells] : rows) {
    check(cells.size() == width, "row {} of {} has {} cells, but others have {}", number, label, cells.size(),
          width);
  }
  return {label, separator, std::move(rows)};
}

}  // namespace axil::cli
