#include "system/streams.h"

#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

#include "base/budget.h"
#include "base/error.h"
#include "base/text.h"
#include "base/watch.h"

namespace axil::cli {
namespace {

std::string read_to_end(FILE* stream, const std::string& label) {
  check(stream != nullptr, "cannot read {}", label);
  std::string bytes;
  std::vector<Reservation> counted;
  std::array<char, 1 << 16> chunk{};
  while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), stream)) {
    checkpoint();
    counted.emplace_back(3 * count);  // As a string grows, it holds its old bytes and twice the room.
    bytes.append(chunk.data(), count);
  }
  check(std::ferror(stream) == 0, "cannot read {}", label);
  return bytes;
}

std::string label_of(const std::string& path) { return path == "-" ? "standard input" : quote(path); }

bool is_utf16(std::string_view head) { return head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF"); }

/// Nothing if the text is not valid in that encoding.
std::optional<std::string> to_utf8(std::string text, const char* encoding) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", encoding), iconv_close);
  std::string result(2 * text.size(), '\0');
  char *from = text.data(), *to = result.data();
  size_t left = text.size(), room = result.size();
  iconv(converter.get(), &from, &left, &to, &room);
  result.resize(result.size() - room);
  return left == 0 ? std::optional(result) : std::nullopt;
}

}  // namespace

SourcePtr open_input(const std::string& path) {
  std::error_code absent;
  const bool is_stream = path == "-" || std::filesystem::is_fifo(path, absent);
  return is_stream ? Source::from_memory(read_input(path), label_of(path)) : Source::open(path);
}

std::string read_input(const std::string& path) {
  if (path == "-") return read_to_end(stdin, label_of(path));
  const auto close = [](FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  return read_to_end(file.get(), label_of(path));
}

std::string decode_text(const std::string& bytes, const std::string& label) {
  if (!is_utf16(bytes)) return std::string(without_bom(bytes));
  const std::optional<std::string> text = to_utf8(bytes, "UTF-16");
  check(text.has_value(), "{} is damaged UTF-16 text", label);
  return *text;
}

bool is_text(const Source& source) {
  const std::string head = source.head(4096);
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  return is_utf16(head) || std::ranges::none_of(head, is_control);
}

bool is_utf8(std::string_view text) { return to_utf8(std::string(text), "UTF-8").has_value(); }

bool is_standard_output(const std::string& path) {
  struct stat named{}, standard{};
  if (path == "-") return true;
  if (path == "/dev/null" || stat(path.c_str(), &named) != 0 || fstat(STDOUT_FILENO, &standard) != 0)
    return false;
  return named.st_dev == standard.st_dev && named.st_ino == standard.st_ino;
}

void write_binary_to_standard_output(std::string_view bytes) {
  check(isatty(STDOUT_FILENO) == 0, "standard output is a terminal; send it to a file or a pipe");
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

}  // namespace axil::cli
