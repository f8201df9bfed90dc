#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "axil/error.h"

#pragma GCC visibility push(default)
namespace axil {

/// When a call should give up. It then throws Cancelled, and the graph or model stays usable.
struct Interrupt {
  /// Counted from the start of the call.
  std::optional<std::chrono::duration<double>> timeout;
  /// Asked on the calling thread, at the start and then every 50 ms. What it throws leaves the call.
  std::function<bool()> cancelled;
};

}  // namespace axil
#pragma GCC visibility pop
