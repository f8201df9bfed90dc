// Results go to stdout and all else to stderr. Either has colour only on a terminal, and without NO_COLOR.
// Nothing here escapes text: callers do that for whatever comes from a file.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace axil::cli {

enum class Style { Plain, Strong, Faint, Accent, Alert };

inline constexpr size_t kScreenColumns = 120;

/// The end of a text that takes more columns than that, after an ellipsis.
std::string cut_front(std::string_view text, size_t columns);

void print_line(std::string_view text = "", Style style = Style::Plain);
/// A title, with a remark beside it. It is set off by an empty line from anything printed before.
void print_heading(std::string_view title, std::string_view remark = "", Style style = Style::Strong);
void print_note(std::string_view text);
void print_error(std::string_view text);

/// A bar on stderr, if that is a terminal. Anything else that is printed erases it until the next `show`.
class Progress {
 public:
  explicit Progress(size_t total, std::string unit = "files") : total_(total), unit_(std::move(unit)) {}
  Progress(const Progress&) = delete;
  ~Progress();

  void show(size_t done) const;

 private:
  size_t total_;
  std::string unit_;
};

/// Indented rows whose columns line up. A column that is empty in every row takes no room.
class Table {
 public:
  struct Column {
    Style style = Style::Plain;
    bool right = false;
    const char* title = "";
    size_t widest = 60;  ///< A cell that is wider pushes only its own row aside.
  };

  explicit Table(std::vector<Column> columns) : columns_(std::move(columns)) {}
  /// Cells that are left out at the end are empty.
  void add(std::vector<std::string> row);
  /// A faint line of its own under the last row.
  void add_remark(std::string text) { remarks_[rows_.size()] = std::move(text); }
  /// A line that would take more than `columns` ends in an ellipsis.
  void print(size_t columns = SIZE_MAX) const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
  std::map<size_t, std::string> remarks_;  // by the number of rows before them
};

}  // namespace axil::cli
