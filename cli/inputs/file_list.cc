#include "inputs/file_list.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "axil/arrays.h"
#include "base/error.h"
#include "inputs/picture/picture.h"
#include "output/text.h"
#include "system/streams.h"

namespace axil::cli {
namespace {

namespace fs = std::filesystem;

/// A file of such a name is meant as an input, so one that is damaged must be reported.
constexpr std::array<std::string_view, 15> kInputExtensions = {".png",  ".jpg",  ".jpeg", ".jfif", ".webp",
                                                               ".bmp",  ".gif",  ".tif",  ".tiff", ".heic",
                                                               ".heif", ".avif", ".npy",  ".npz",  ".pb"};

bool holds_input(const fs::path& path) try {
  return is_picture(*Source::open(path)) || !read_arrays(path).empty();
} catch (const Error&) {
  return false;
}

bool is_stray(const fs::directory_entry& entry, bool with_tables) {
  std::error_code error;
  if (entry.is_directory(error)) return false;
  if (entry.is_other(error)) return true;
  const std::string extension = lower_case(entry.path().extension().string());
  if (with_tables && (extension == ".csv" || extension == ".tsv")) return false;
  return std::ranges::count(kInputExtensions, extension) == 0 && !holds_input(entry);
}

void add_folder(const fs::path& folder, bool with_tables, FileList& list) {
  std::error_code error;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, error), {});
  if (error) list.files.push_back(folder);
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    if (entry.path().filename().string().starts_with('.')) continue;
    // A link to a folder could lead in a circle, so it is reported, not followed.
    if (entry.is_directory(error) && !entry.is_symlink(error)) {
      add_folder(entry, with_tables, list);
    } else {
      (is_stray(entry, with_tables) ? list.strays : list.files).push_back(entry.path());
    }
  }
}

/// Without the blanks around it and the quotes of Windows' "Copy as path", unless a file has that very name.
std::string path_on(const std::string& line) {
  if (std::error_code absent; fs::exists(line, absent)) return line;
  const std::string_view path = trim(line);
  const bool quoted = path.size() > 1 && path.starts_with('"') && path.ends_with('"');
  return std::string(quoted ? path.substr(1, path.size() - 2) : path);
}

}  // namespace

FileList expand_folders(const std::vector<std::string>& paths, bool with_tables) {
  FileList list;
  for (const std::string& path : paths) {
    if (std::error_code absent; fs::is_directory(path, absent)) {
      add_folder(path, with_tables, list);
    } else {
      list.files.push_back(path);
    }
  }
  return list;
}

std::vector<std::string> read_paths(const std::string& list) {
  std::vector<std::string> paths = lines_of(decode_text(read_input(list), quote(list)), quote(list));
  std::ranges::transform(paths, paths.begin(), path_on);
  std::erase(paths, "");
  return paths;
}

}  // namespace axil::cli
