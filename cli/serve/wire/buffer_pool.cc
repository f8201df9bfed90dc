#include "serve/wire/buffer_pool.h"

#include "serve/wire/refusal.h"

namespace axil::cli::serve {

Lease& Lease::operator=(Lease&& other) noexcept {
  std::swap(account_, other.account_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Lease Lease::sibling() const {
  Lease lease;
  lease.account_ = account_;
  return lease;
}

void Lease::resize(size_t bytes) {
  if (bytes == bytes_) return;
  BufferPool& pool = account_->pool;
  const size_t needed = account_->used - bytes_ + bytes;
  if (needed > pool.limit_) {
    refuse(Fault::TooLarge, "the request and its answer need {} bytes, over the {} of --max-buffers", needed,
           pool.limit_);
  }
  size_t used = pool.used_;
  do {
    if (used - bytes_ + bytes > pool.limit_)
      refuse(Fault::Unavailable, "other requests hold the {} bytes of --max-buffers", pool.limit_);
  } while (!pool.used_.compare_exchange_weak(used, used - bytes_ + bytes));
  account_->used += bytes - bytes_;
  bytes_ = bytes;
}

}  // namespace axil::cli::serve
