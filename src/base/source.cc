#include "base/source.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/budget.h"
#include "base/error.h"
#include "base/source_file.h"
#include "base/source_log.h"

namespace axil {

Source::Source() = default;
Source::~Source() = default;

SourcePtr Source::open(const std::filesystem::path& path) {
  std::shared_ptr<Source> source(new Source);
  source->path_ = path;
  source->label_ = quote(path.string());
  source->file_ = std::make_unique<const SourceFile>(path);
  source->size_ = source->stored_size_ = source->file_->size();
  source->check_has_content();
  SourceLog::note(source);
  return source;
}

SourcePtr Source::from_memory(std::string bytes, std::string name, const Source* archive) {
  std::shared_ptr<Source> source(new Source);
  source->label_ = std::move(name);
  source->size_ = bytes.size();
  source->stored_size_ = archive != nullptr ? archive->stored_size_ : bytes.size();
  source->memory_ = std::move(bytes);
  source->check_has_content();
  return source;
}

void Source::check_has_content() const {
  check(size_ > 0, "{} is empty", label_);
  constexpr std::string_view kPointer = "version https://git-lfs";
  check(head(kPointer.size()) != kPointer,
        "{} is a Git LFS pointer, not the file that it points to; run `git lfs pull` to fetch that", label_);
}

void Source::scan(FunctionRef<void(std::string_view)> parser) const {
  skim([&](std::string_view bytes, Fetch fetch) {
    fetch(bytes);
    parser(bytes);
  });
}

void Source::skim(FunctionRef<void(std::string_view, Fetch)> parser) const {
  if (!file_) return parser(memory_, [](std::string_view /*part*/) {});
  // Only the pages that are filled take memory.
  void* address =
      mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED) fail("cannot read {}: {}", label_, std::generic_category().message(errno));
  const std::shared_ptr<void> mapping(address, [this](void* start) { munmap(start, size_); });
  madvise(address, size_, MADV_NOHUGEPAGE);

  const std::string_view bytes(static_cast<const char*>(address), size_);
  std::vector<Reservation> reserved;
  uint64_t filled = 0;
  parser(bytes, [&](std::string_view part) {
    constexpr uint64_t kLeastRead = 4096;
    const auto offset = static_cast<uint64_t>(part.data() - bytes.data());
    if (offset + part.size() <= filled) return;
    const uint64_t begin = std::max(offset, filled);
    filled = std::min(std::max(offset + part.size(), begin + kLeastRead), size_);
    reserved.emplace_back(filled - begin);
    read(begin, {static_cast<std::byte*>(address) + begin, filled - begin});
  });
}

void Source::read(uint64_t offset, std::span<std::byte> into) const {
  check(offset <= size_ && into.size() <= size_ - offset,
        "{} is truncated: it has {} bytes, but {} are needed at offset {}", label_, size_, into.size(),
        offset);
  if (into.empty()) return;
  if (file_) return file_->read(offset, into);
  std::memcpy(into.data(), memory_.data() + offset, into.size());
}

std::string Source::head(size_t count) const {
  std::string bytes(std::min<uint64_t>(count, size_), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace axil
