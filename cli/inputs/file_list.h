// The files of a run over many.
#pragma once

#include <string>
#include <vector>

namespace axil::cli {

struct FileList {
  std::vector<std::string> files;
  /// What lies in the folders, but is no input by its name or by its content, such as Thumbs.db.
  std::vector<std::string> strays;
};

/// Replaces each folder with the files under it, sorted, leaving out hidden ones. A folder that cannot be
/// read stays, to be reported in its turn. CSV files in a folder are strays unless `with_tables`.
FileList expand_folders(const std::vector<std::string>& paths, bool with_tables);

/// One path on each line of a file, or of standard input for "-".
std::vector<std::string> read_paths(const std::string& list);

}  // namespace axil::cli
