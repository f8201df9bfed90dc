#include "serve/wire/buffer_pool.h"

#include "serve/wire/refusal.h"

namespace axil::cli::serve {

Lease& Lease::operator=(Lease&& other) noexcept {
  std::swap(pool_, other.pool_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

void Lease::resize(size_t bytes) {
  if (bytes == bytes_) return;
  if (bytes > pool_->limit_) {
    refuse(Fault::TooLarge, "the request or its answer needs {} bytes, over the {} of --max-buffers", bytes,
           pool_->limit_);
  }
  size_t used = pool_->used_;
  do {
    if (used - bytes_ + bytes > pool_->limit_)
      refuse(Fault::Unavailable, "other requests hold the {} bytes of --max-buffers", pool_->limit_);
  } while (!pool_->used_.compare_exchange_weak(used, used - bytes_ + bytes));
  bytes_ = bytes;
}

}  // namespace axil::cli::serve
