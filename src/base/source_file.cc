#include "base/source_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <memory>
#include <system_error>

#include "base/brief_lock.h"
#include "base/error.h"

namespace axil {
namespace {

[[noreturn]] void fail_to_read(const std::string& label) {
  fail("cannot read {}: {}", label, std::generic_category().message(errno));
}

int64_t nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

class Descriptor {
 public:
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  Descriptor(const std::filesystem::path& path, const std::string& label)
      : number_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (number_ < 0) fail_to_read(label);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int number() const { return number_; }

 private:
  int number_;
};

/// Shared, so that one that is let go stays open until a read has ended.
using DescriptorPtr = std::shared_ptr<const Descriptor>;

class NewestDescriptors {
 public:
  /// Returns the ticket to find it by.
  uint64_t add(DescriptorPtr descriptor) {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const auto lock = brief_lock(this);
    held_.emplace(++last_ticket_, std::move(descriptor));
    while (held_.size() > limit.rlim_cur / 4) held_.erase(held_.begin());
    return last_ticket_;
  }

  /// Null if it has made room for newer ones.
  DescriptorPtr find(uint64_t ticket) const {
    const auto lock = brief_lock(this);
    const auto found = held_.find(ticket);
    return found == held_.end() ? nullptr : found->second;
  }

  void remove(uint64_t ticket) {
    const auto lock = brief_lock(this);
    held_.erase(ticket);
  }

 private:
  std::map<uint64_t, DescriptorPtr> held_;
  uint64_t last_ticket_ = 0;
};

/// Never destroyed, since a model may be a static object.
NewestDescriptors& newest_descriptors() {
  static auto* const kDescriptors = new NewestDescriptors;
  return *kDescriptors;
}

}  // namespace

SourceFile::SourceFile(const std::filesystem::path& path) : label_(quote(path.string())) {
  auto descriptor = std::make_shared<const Descriptor>(path, label_);
  version_ = version_of(descriptor->number());
  path_ = std::filesystem::absolute(path);
  ticket_ = newest_descriptors().add(std::move(descriptor));
}

SourceFile::~SourceFile() { newest_descriptors().remove(ticket_); }

SourceFile::Version SourceFile::version_of(int descriptor) const {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_to_read(label_);
  check(!S_ISDIR(status.st_mode), "{} is a folder, not a file", label_);
  check(S_ISREG(status.st_mode), "{} is not a regular file", label_);
  return {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size), nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim)};
}

void SourceFile::check_unchanged(bool is_unchanged) const {
  check(is_unchanged, "{} has changed since it was opened; read it again", label_);
}

void SourceFile::read(uint64_t offset, std::span<std::byte> into) const {
  DescriptorPtr descriptor = newest_descriptors().find(ticket_);
  if (!descriptor) {
    descriptor = std::make_shared<const Descriptor>(path_, label_);
    check_unchanged(version_of(descriptor->number()) == version_);
  }
  while (!into.empty()) {
    const ssize_t count = pread(descriptor->number(), into.data(), into.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_read(label_);
    check_unchanged(count > 0);
    offset += static_cast<uint64_t>(count);
    into = into.subspan(static_cast<size_t>(count));
  }
  // Deleting an open file changes its status, and leaves its bytes.
  const Version now = version_of(descriptor->number());
  check_unchanged(now.size == version_.size && now.written == version_.written);
}

}  // namespace axil
