#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace axil {

/// A regular file that gives the bytes that it had when it was opened, or else an error.
///
/// The newest of these stay open, so their files may be deleted or replaced. They take at most a quarter of
/// the descriptors that the process may have, and older ones are opened again for each read.
class SourceFile {
 public:
  explicit SourceFile(const std::filesystem::path& path);
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;
  ~SourceFile();

  uint64_t size() const { return version_.size; }
  void read(uint64_t offset, std::span<std::byte> into) const;

 private:
  /// Tells a file from what it becomes, and from another that takes its place.
  struct Version {
    uint64_t device;
    uint64_t inode;
    uint64_t size;
    int64_t written;
    int64_t status_changed;  ///< Unlike the time of writing, this cannot be set back.

    bool operator==(const Version&) const = default;
  };

  Version version_of(int descriptor) const;
  void check_unchanged(bool is_unchanged) const;

  std::string label_;
  std::filesystem::path path_;  ///< Absolute, since the working directory may change.
  Version version_{};
  uint64_t ticket_ = 0;
};

}  // namespace axil
