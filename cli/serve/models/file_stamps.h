// Telling that files have changed. This polls, since inotify misses network mounts and links that are
// swapped.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>

namespace axil::cli::serve {

/// What a path leads to, with all links followed. All zero if there is nothing.
struct FileStamp {
  uint64_t device = 0;
  uint64_t inode = 0;
  int64_t size = 0;
  /// When its content or status last changed. Unlike the time of writing, a copy cannot set this back.
  std::chrono::system_clock::time_point changed;

  static FileStamp of(const std::filesystem::path& path);
  bool operator==(const FileStamp&) const = default;
};

using FileStamps = std::map<std::filesystem::path, FileStamp>;

/// The same paths as they are now.
FileStamps restamped(FileStamps stamps);

}  // namespace axil::cli::serve
