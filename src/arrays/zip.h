// ZIP archives, through libzip.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "base/source.h"

struct zip;

namespace axil {

/// Fills a buffer with the next bytes of a stream, or throws.
using ReadNext = FunctionRef<void(std::span<std::byte>)>;

bool is_zip(const Source& source);

class ZipReader {
 public:
  struct Entry {
    std::string name;
    uint64_t size;  ///< Unpacked. The sizes together are no more than the archive could hold.
    uint64_t index;
  };

  explicit ZipReader(SourcePtr source);

  /// The files, without folders and without the metadata that macOS adds.
  const std::vector<Entry>& entries() const { return entries_; }
  /// Ready for a message, as in `"x.npy" in "inputs.npz"`.
  std::string label(const Entry& entry) const;
  /// Unpacks an entry as `consumer` asks for it, and then verifies its checksum.
  void stream(const Entry& entry, FunctionRef<void(ReadNext)> consumer) const;
  /// The whole entry, in memory.
  SourcePtr extract(const Entry& entry) const;

 private:
  SourcePtr source_;
  std::shared_ptr<zip> archive_;
  std::vector<Entry> entries_;
};

struct ZipMember {
  std::string name;
  std::string content;
};

/// Writes an uncompressed archive, whole or not at all.
void write_zip(const std::filesystem::path& path, std::span<const ZipMember> members);
/// The same in chunks, to anywhere. `label` names that place in errors.
void write_zip(FunctionRef<void(std::string_view)> write, const std::string& label,
               std::span<const ZipMember> members);

}  // namespace axil
