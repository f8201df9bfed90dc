#include "serve/models/file_stamps.h"

#include <sys/stat.h>

namespace axil::cli::serve {

FileStamp FileStamp::of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  const auto changed =
      std::chrono::seconds(status.st_ctim.tv_sec) + std::chrono::nanoseconds(status.st_ctim.tv_nsec);
  return {status.st_dev, status.st_ino, status.st_size, std::chrono::system_clock::time_point(changed)};
}

FileStamps restamped(FileStamps stamps) {
  for (auto& [path, stamp] : stamps) stamp = FileStamp::of(path);
  return stamps;
}

}  // namespace axil::cli::serve
