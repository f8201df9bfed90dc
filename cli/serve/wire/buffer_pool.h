// One limit for all that requests hold while they are not running: bodies, decoded inputs and responses.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

namespace axil::cli::serve {

/// It only counts. Threads may share it.
class BufferPool {
 public:
  explicit BufferPool(size_t limit) : limit_(limit) {}

  size_t used() const { return used_; }

 private:
  friend class Lease;

  size_t limit_;
  std::atomic<size_t> used_ = 0;
};

/// Bytes that count against a pool for as long as this lives.
class Lease {
 public:
  Lease() = default;
  /// The first of a request.
  explicit Lease(BufferPool& pool) : account_(std::make_shared<Account>(pool)) {}
  Lease(Lease&& other) noexcept
      : account_(std::move(other.account_)), bytes_(std::exchange(other.bytes_, 0)) {}
  Lease& operator=(Lease&& other) noexcept;
  ~Lease() { resize(0); }

  /// An empty one for the same request.
  Lease sibling() const;

  size_t size() const { return bytes_; }
  /// Throws a Refusal if there is no room: 413 if the request would not fit alone, and otherwise 503.
  void resize(size_t bytes);
  void grow(size_t bytes) { resize(bytes_ + bytes); }

 private:
  /// What the leases of one request hold together.
  struct Account {
    explicit Account(BufferPool& whole) : pool(whole) {}

    BufferPool& pool;
    std::atomic<size_t> used = 0;
  };

  std::shared_ptr<Account> account_;
  size_t bytes_ = 0;
};

}  // namespace axil::cli::serve
