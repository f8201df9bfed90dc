#include "arrays/zip.h"

#include <zip.h>

#include <algorithm>

#include "base/budget.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/unpacking.h"

namespace axil {
namespace {

/// The most that Deflate can shrink anything.
constexpr uint64_t kLargestRatio = 1032;
constexpr size_t kChunk = 1 << 16;

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;

struct ZipError : zip_error_t {
  ZipError() { zip_error_init(this); }
  ZipError(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(this); }
};

/// Serves a Source to libzip, which owns the cursor and frees it through ZIP_SOURCE_FREE.
struct Cursor {
  SourcePtr source;
  uint64_t position = 0;
  ZipError error;

  zip_int64_t read(void* into, uint64_t length) {
    const uint64_t count = std::min(length, source->size() - position);
    try {
      source->read(position, {static_cast<std::byte*>(into), count});
    } catch (const Error&) {
      zip_error_set(&error, ZIP_ER_READ, 0);
      return -1;
    }
    position += count;
    return static_cast<zip_int64_t>(count);
  }

  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    Cursor& self = *static_cast<Cursor*>(state);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_OPEN: self.position = 0; return 0;
      case ZIP_SOURCE_READ: return self.read(data, length);
      case ZIP_SOURCE_TELL: return static_cast<zip_int64_t>(self.position);
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&self.error, data, length);
      case ZIP_SOURCE_FREE: delete &self; return 0;
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t target =
            zip_source_seek_compute_offset(self.position, self.source->size(), data, length, &self.error);
        if (target < 0) return -1;
        self.position = static_cast<uint64_t>(target);
        return 0;
      }
      case ZIP_SOURCE_STAT: {
        auto* status = static_cast<zip_stat_t*>(data);
        status->valid = ZIP_STAT_SIZE;
        status->size = self.source->size();
        return sizeof(zip_stat_t);
      }
      default: return 0;
    }
  }
};

bool is_content(std::string_view name) {
  const std::string_view file = name.substr(name.rfind('/') + 1);
  return !file.empty() && !name.starts_with("__MACOSX/") && !file.starts_with("._") && file != ".DS_Store";
}

}  // namespace

bool is_zip(const Source& source) {
  const std::string magic = source.head(4);
  return magic == "PK\x03\x04" || magic == "PK\x05\x06";
}

ZipReader::ZipReader(SourcePtr source) : source_(std::move(source)) {
  ZipError error;
  ZipSource bytes(zip_source_function_create(Cursor::serve, new Cursor{source_}, &error), zip_source_free);
  zip* archive = zip_open_from_source(bytes.get(), ZIP_RDONLY, &error);
  if (!archive)
    fail("{} is a truncated or damaged ZIP archive ({})", source_->label(), zip_error_strerror(&error));
  zip_source_keep(bytes.get());
  archive_.reset(archive, zip_discard);

  UnpackingLimit limit(*source_);
  uint64_t room = source_->size() * kLargestRatio;
  for (int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t status;
    if (zip_stat_index(archive, index, 0, &status) != 0)
      fail("{}: {}", source_->label(), zip_strerror(archive));
    Entry entry{status.name, status.size, status.index};
    // Some tools on Windows write its separator. In the name of an array it is a letter.
    if (!entry.name.ends_with(".npy")) std::ranges::replace(entry.name, '\\', '/');
    check(entry.size <= room, "{} claims {} bytes, more than the archive can hold", label(entry), entry.size);
    room -= entry.size;
    limit.count(entry.size, label(entry));
    if (is_content(entry.name)) entries_.push_back(entry);
  }
}

std::string ZipReader::label(const Entry& entry) const {
  return str("{} in {}", quote(entry.name), source_->label());
}

void ZipReader::stream(const Entry& entry, FunctionRef<void(ReadNext)> consumer) const {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
      zip_fopen_index(archive_.get(), entry.index, 0), zip_fclose);
  if (!file) fail("cannot unpack {}: {}", label(entry), zip_strerror(archive_.get()));

  uint64_t total = 0;
  const auto read_some = [&](std::span<std::byte> into) {
    const zip_int64_t count = zip_fread(file.get(), into.data(), into.size());
    if (count < 0) fail("{} is damaged: {}", label(entry), zip_file_strerror(file.get()));
    total += static_cast<uint64_t>(count);
    if (total > entry.size) fail("{} is damaged: it is longer than it claims", label(entry));
    return static_cast<size_t>(count);
  };
  consumer([&](std::span<std::byte> into) {
    if (read_some(into) != into.size()) fail("{} is truncated", label(entry));
  });
  // libzip compares the checksum when it meets the end.
  std::vector<std::byte> rest(kChunk);
  while (read_some(rest) > 0) {
  }
}

SourcePtr ZipReader::extract(const Entry& entry) const {
  Budget::of_process().check_room(entry.size);
  std::string bytes(entry.size, '\0');
  stream(entry, [&](ReadNext read) { read(std::as_writable_bytes(std::span(bytes))); });
  return Source::from_memory(std::move(bytes), label(entry), source_.get());
}

void write_zip(const std::filesystem::path& path, std::span<const ZipMember> members) {
  OutputFile file(path);
  write_zip([&](std::string_view chunk) { file.write(chunk); }, quote(path.string()), members);
  file.commit();
}

void write_zip(FunctionRef<void(std::string_view)> write, const std::string& label,
               std::span<const ZipMember> members) {
  check(!members.empty(), "there is nothing to write to {}", label);

  // The archive is put together in memory, since libzip must seek and the file may be a pipe.
  const ZipSource memory(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  std::unique_ptr<zip, decltype(&zip_discard)> archive(
      zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) throw std::bad_alloc();
  zip_source_keep(memory.get());

  for (const auto& [name, content] : members) {
    const ZipSource bytes(zip_source_buffer(archive.get(), content.data(), content.size(), 0),
                          zip_source_free);
    const bool nameable = name.find('\0') == std::string::npos;
    const zip_int64_t index = nameable ? zip_file_add(archive.get(), name.c_str(), bytes.get(), 0) : -1;
    check(index >= 0, "cannot write {} to {}: {}", quote(name), label,
          nameable ? zip_strerror(archive.get()) : "not a file name");
    zip_source_keep(bytes.get());
    zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0);
  }
  zip* closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    fail("cannot write {}: {}", label, zip_strerror(closing));
  }

  zip_source_open(memory.get());
  std::string chunk(kChunk, '\0');
  while (const zip_int64_t count = zip_source_read(memory.get(), chunk.data(), chunk.size())) {
    if (count < 0) throw std::bad_alloc();
    write({chunk.data(), static_cast<size_t>(count)});
  }
}

}  // namespace axil
