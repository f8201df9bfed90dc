#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace axil::cli {

/// The cells of a CSV file.
struct Sheet {
  struct Row {
    size_t number;  ///< As a spreadsheet shows it.
    std::vector<std::string> cells;
  };

  std::string label;  ///< Names the file in errors.
  char separator;
  std::vector<Row> rows;  ///< At least one, all equally wide, and none empty.

  size_t width() const { return rows.front().cells.size(); }
};

/// The separator is whichever of tab, semicolon, comma, bar and space gives the most rows of one width. If
/// `one_column_will_do` and the first line has no separator, each line is one cell. Lines of one cell above a
/// table are left out as its title.
Sheet parse_csv(std::string_view text, const std::string& label, bool one_column_will_do);

}  // namespace axil::cli
