#include "file_list.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/error.h"
#include "text.h"

namespace axil::cli {
namespace {

namespace fs = std::filesystem;

void add_folder(const fs::path& folder, std::vector<std::string>& files) {
  std::error_code error;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  if (error) files.push_back(folder);
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    if (entry.path().filename().string().starts_with('.')) continue;
    // A link to a folder could lead in a circle, so it is reported, not followed.
    if (entry.is_directory(error) && !entry.is_symlink(error)) {
      add_folder(entry, files);
    } else {
      files.push_back(entry.path());
    }
  }
}

}  // namespace

std::vector<std::string> expand_folders(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (std::error_code absent; fs::is_directory(path, absent)) {
      add_folder(path, files);
    } else {
      files.push_back(path);
    }
  }
  return files;
}

std::vector<std::string> read_paths(const std::string& list) {
  std::ifstream file;
  if (list != "-") file.open(list, std::ios::binary);
  check(list == "-" || (file && !fs::is_directory(list)), "cannot read the list {}", quote(list));
  std::istream& stream = list == "-" ? std::cin : file;
  std::vector<std::string> paths =
      lines_of(std::string(std::istreambuf_iterator<char>(stream), {}), quote(list));
  std::erase_if(paths, [](const std::string& path) { return trim(path).empty(); });
  return paths;
}

}  // namespace axil::cli
