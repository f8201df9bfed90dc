#pragma once

#include <atomic>

#include "base/error.h"

namespace axil::api {

/// Holds an object for one call, and refuses a second caller.
class Turn {
 public:
  Turn(std::atomic_flag& busy, std::string_view object) : busy_(busy) {
    if (busy.test_and_set(std::memory_order_acquire))
      throw InputError(str("the {} is in use; it serves one thread at a time, so give each its own", object));
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { busy_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& busy_;
};

}  // namespace axil::api
