#include "arrays/tar.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <charconv>

#include "base/budget.h"
#include "base/error.h"
#include "base/unpacking.h"
#include "base/watch.h"

namespace axil {
namespace {

constexpr size_t kBlock = 512;
constexpr size_t kTarChunk = 1 << 20;
constexpr size_t kMagicAt = 257;
constexpr size_t kLongestName = 1 << 16;

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }
bool is_header(std::string_view bytes) {
  return bytes.size() > kMagicAt && bytes.substr(kMagicAt).starts_with("ustar");
}

/// The archive's bytes in order, inflated if need be.
class Stream {
 public:
  Stream(const Source& source, std::string_view bytes)
      : rest_(bytes), label_(source.label()), limit_(source), packed_(is_gzip(bytes)) {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&zlib_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  Stream(const Stream&) = delete;
  ~Stream() { inflateEnd(&zlib_); }

  /// `bytes` grows with what really comes, whatever `count` claims. If not `keep`, it stays as it is.
  void append(std::string& bytes, uint64_t count, bool keep) {
    limit_.count(count, label_);
    if (keep) Budget::of_process().check_room(count);
    while (count > 0) {
      const std::string chunk = some(std::min<uint64_t>(count, kTarChunk));
      check(!chunk.empty(), "{} is truncated", label_);
      if (keep) bytes += chunk;
      count -= chunk.size();
    }
  }

  std::string read(uint64_t count, bool keep = true) {
    std::string bytes;
    append(bytes, count, keep);
    return bytes;
  }

  /// Reads on to the checksum.
  void finish() {
    while (packed_ && !ended_) limit_.count(some(kTarChunk).size(), label_);
  }

 private:
  /// Empty only at the end.
  std::string some(size_t count) {
    checkpoint();
    if (!packed_) {
      const std::string_view chunk = rest_.substr(0, count);
      rest_.remove_prefix(chunk.size());
      return std::string(chunk);
    }
    std::string chunk(count, '\0');
    zlib_.next_out = reinterpret_cast<Bytef*>(chunk.data());
    zlib_.avail_out = count;
    while (zlib_.avail_out > 0 && !ended_) inflate_some();
    chunk.resize(count - zlib_.avail_out);
    return chunk;
  }

  void inflate_some() {
    const size_t offered = std::min(rest_.size(), kTarChunk);
    zlib_.next_in = reinterpret_cast<const Bytef*>(rest_.data());
    zlib_.avail_in = offered;
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    rest_.remove_prefix(offered - zlib_.avail_in);
    check(status == Z_OK || status == Z_STREAM_END, "{} is truncated or damaged", label_);
    if (status == Z_STREAM_END) {
      ended_ = !is_gzip(rest_);  // Parallel compressors write several streams in a row.
      inflateReset(&zlib_);
    }
  }

  std::string_view rest_;
  std::string label_;
  UnpackingLimit limit_;
  bool packed_;
  bool ended_ = false;
  z_stream zlib_{};
};

std::string field(std::string_view bytes, size_t offset, size_t length) {
  const std::string_view text = bytes.substr(offset, length);
  return std::string(text.substr(0, text.find('\0')));
}

/// The "path" among a POSIX extended header's lines of "LENGTH KEY=VALUE".
std::string extended_path(std::string_view records) {
  constexpr std::string_view kKey = " path=";
  const size_t key = records.find(kKey);
  if (key == std::string_view::npos) return {};
  records.remove_prefix(key + kKey.size());
  return std::string(records.substr(0, records.find('\n')));
}

}  // namespace

bool is_tar(const Source& source) {
  const std::string head = source.head(kBlock);
  return is_gzip(head) || is_header(head);
}

std::vector<TarMember> read_tar(const Source& source, TarFilter wanted) {
  std::vector<TarMember> members;
  source.scan([&](std::string_view bytes) {
    Stream stream(source, bytes);
    std::string long_name;  // From the record before the one that it names.
    for (std::string header = stream.read(kBlock); header[0] != '\0'; header = stream.read(kBlock)) {
      const std::string digits = field(header, 124, 12);
      uint64_t size = 0;
      const char* first = digits.data() + std::min(digits.find_first_not_of(' '), digits.size());
      const bool sized = std::from_chars(first, digits.data() + digits.size(), size, 8).ec == std::errc();
      check(is_header(header) && sized, "{} is not a tar archive, or is damaged", source.label());

      const char type = header[156];
      const std::string folder = header[kMagicAt + 5] == '\0' ? field(header, 345, 155) : "";
      std::string name = std::exchange(long_name, "");
      if (name.empty()) name = folder + (folder.empty() ? "" : "/") + field(header, 0, 100);
      if ((type == 'L' || type == 'x') && size <= kLongestName) {
        const std::string text = stream.read(size);
        long_name = type == 'L' ? field(text, 0, size) : extended_path(text);
      } else if ((type == '0' || type == '\0') && size > 0) {
        std::string content = stream.read(std::min<uint64_t>(size, kBlock));
        const bool keep = wanted(name, content);
        stream.append(content, size - content.size(), keep);
        const std::string label = str("{} in {}", quote(name), source.label());
        if (keep) members.push_back({name, Source::from_memory(std::move(content), label, &source)});
      } else {
        stream.read(size, false);
      }
      stream.read(-size % kBlock);
    }
    stream.finish();
  });
  return members;
}

}  // namespace axil
