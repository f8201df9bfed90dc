#include "output/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "output/text.h"

namespace axil::cli {
namespace {

bool printed_before = false;
bool progress_shown = false;

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool is_terminal(FILE* stream) { return isatty(fileno(stream)) && setting("TERM") != "dumb"; }

bool has_colour(FILE* stream) { return is_terminal(stream) && setting("NO_COLOR").empty(); }

void erase_progress() {
  if (std::exchange(progress_shown, false)) std::fputs("\r\x1b[K", stderr);
}

std::string styled(std::string_view text, Style style, FILE* stream = stdout) {
  constexpr std::array kCodes = {"", "1", "2", "36", "1;31"};
  if (text.empty() || style == Style::Plain || !has_colour(stream)) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes[static_cast<size_t>(style)], text);
}

void put(std::string line, FILE* stream) {
  erase_progress();
  if (stream == stderr) std::fflush(stdout);
  line += '\n';
  std::fwrite(line.data(), 1, line.size(), stream);
}

/// The columns that text takes on a terminal, told from how much fmt pads it.
size_t width_of(std::string_view text) {
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

bool continues_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

/// No column needs more bytes, so what lies beyond need not be measured.
constexpr size_t kBytesPerColumn = 4;

std::string cut_back(std::string_view text, size_t columns) {
  if (width_of(text) <= columns) return std::string(text);
  size_t end = std::min(text.size() - 1, columns * kBytesPerColumn);
  while (end > 0 && (continues_a_character(text[end]) || width_of(text.substr(0, end)) >= columns)) --end;
  return std::string(text.substr(0, end)) + "…";
}

}  // namespace

std::string cut_front(std::string_view text, size_t columns) {
  if (width_of(text) <= columns) return std::string(text);
  text.remove_prefix(text.size() - std::min(text.size(), columns * kBytesPerColumn));
  while (!text.empty() && (continues_a_character(text[0]) || width_of(text) >= columns))
    text.remove_prefix(1);
  return "…" + std::string(text);
}

void print_line(std::string_view text, Style style) {
  printed_before = true;
  put(styled(text, style), stdout);
}

void print_heading(std::string_view title, std::string_view remark, Style style) {
  if (printed_before) print_line();
  print_line(styled(title, style) + (remark.empty() ? "" : "  ") + styled(remark, Style::Faint));
}

void print_note(std::string_view text) { put(styled(text, Style::Faint, stderr), stderr); }

void print_error(std::string_view text) {
  put(fmt::format("{} {}", styled("error:", Style::Alert, stderr), text), stderr);
}

Progress::~Progress() { erase_progress(); }

void Progress::show(size_t done) const {
  if (!is_terminal(stderr)) return;
  constexpr int kWidth = 24;
  const std::string filled = bar(static_cast<double>(done) / static_cast<double>(total_), kWidth);
  std::fflush(stdout);
  erase_progress();
  fmt::print(stderr, "{} {} of {} {}", styled(fmt::format("{:·<{}}", filled, kWidth), Style::Accent, stderr),
             done, total_, unit_);
  progress_shown = true;
}

void Table::add(std::vector<std::string> row) {
  row.resize(columns_.size());
  rows_.push_back(std::move(row));
}

void Table::print(size_t columns) const {
  constexpr size_t kShortestStub = 12;  // less of a cell would tell nothing
  constexpr std::string_view kGap = "  ";
  std::vector<size_t> widths;
  std::vector<std::string> titles;
  for (const Column& column : columns_) {
    size_t width = 0;
    for (const auto& row : rows_) width = std::max(width, width_of(row[widths.size()]));
    titles.emplace_back(width > 0 ? column.title : "");
    widths.push_back(std::min(std::max(width, titles.back().size()), column.widest));
  }

  const auto print_row = [&](const std::vector<std::string>& row, bool faint) {
    std::string line;
    size_t room = columns;
    for (size_t i = 0; i < row.size() && room > kGap.size(); ++i) {
      if (widths[i] == 0) continue;
      room -= kGap.size();
      if (room < kShortestStub && width_of(row[i]) > room) break;
      const std::string text = cut_back(row[i], room);
      const size_t width = std::clamp(widths[i], width_of(text), room);
      const std::string padding(width - width_of(text), ' ');
      const std::string cell = styled(text, faint ? Style::Faint : columns_[i].style);
      line.append(kGap).append(columns_[i].right ? padding + cell : cell + padding);
      room -= width;
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) print_line(line);
  };
  print_row(titles, true);
  for (size_t i = 0; i < rows_.size(); ++i) {
    print_row(rows_[i], false);
    if (remarks_.contains(i + 1)) print_line(cut_back("    " + remarks_.at(i + 1), columns), Style::Faint);
  }
}

}  // namespace axil::cli
