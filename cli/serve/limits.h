#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace axil::cli::serve {

using Seconds = std::chrono::duration<double>;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

inline Instant now() { return std::chrono::steady_clock::now(); }

/// docs/serve.md explains each.
struct Limits {
  size_t max_body = 64'000'000;
  size_t max_connections = 1024;
  size_t max_queue = 256;  ///< For each model.
  int64_t max_batch = 32;
  Seconds timeout{60};  ///< From the last byte of a request to its answer.
  Seconds client_timeout{10};
};

}  // namespace axil::cli::serve
