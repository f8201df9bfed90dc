#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace axil {

class SourceFile;

/// The bytes of a file or of memory, from which ranges are read when they are needed.
class Source {
 public:
  /// Refuses a folder, an empty file and a Git LFS pointer, saying which it is. SourceFile tells what happens
  /// if the file is later deleted or replaced.
  static std::shared_ptr<const Source> open(const std::filesystem::path& path);
  /// `name` stands for the path in messages. `archive` is what the bytes were unpacked from, if anything.
  static std::shared_ptr<const Source> from_memory(std::string bytes, std::string name,
                                                   const Source* archive = nullptr);

  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  /// Ready for a message: the quoted path, or the name.
  const std::string& label() const { return label_; }
  /// Empty for memory.
  const std::filesystem::path& path() const { return path_; }
  uint64_t size() const { return size_; }

  /// The size of the outermost archive that this is in, or else its own.
  uint64_t stored_size() const { return stored_size_; }

  /// Shows all the bytes to a parser, until that returns. They are a copy: a mapping of the file would crash
  /// the process if another cut the file short.
  void scan(FunctionRef<void(std::string_view)> parser) const;
  /// The same for a parser that skips most of them. It must fetch each part before it looks at it, in order.
  using Fetch = FunctionRef<void(std::string_view part)>;
  void skim(FunctionRef<void(std::string_view, Fetch)> parser) const;
  /// Throws if the range is not inside, or if the file has been written to since it was opened.
  void read(uint64_t offset, std::span<std::byte> into) const;
  /// Up to `count` bytes from the start, to tell the format by.
  std::string head(size_t count) const;

 private:
  Source();
  void check_has_content() const;

  std::string label_;
  std::filesystem::path path_;
  uint64_t size_ = 0;
  uint64_t stored_size_ = 0;
  std::unique_ptr<const SourceFile> file_;  ///< Null for memory.
  std::string memory_;
};

using SourcePtr = std::shared_ptr<const Source>;

}  // namespace axil
