// One limit for all that requests hold while they are not running: bodies, decoded inputs and responses.
#pragma once

#include <atomic>
#include <cstddef>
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
  explicit Lease(BufferPool& pool) : pool_(&pool) {}
  Lease(Lease&& other) noexcept : pool_(other.pool_), bytes_(std::exchange(other.bytes_, 0)) {}
  Lease& operator=(Lease&& other) noexcept;
  ~Lease() { resize(0); }

  size_t size() const { return bytes_; }
  /// Throws a Refusal if there is no room: 413 if there never will be, and otherwise 503.
  void resize(size_t bytes);
  void grow(size_t bytes) { resize(bytes_ + bytes); }

 private:
  BufferPool* pool_ = nullptr;
  size_t bytes_ = 0;
};

}  // namespace axil::cli::serve
