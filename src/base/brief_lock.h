#pragma once

#include <mutex>

namespace axil {

/// Locks an object for a moment. `fork` waits for every such lock, so that a child never inherits one from a
/// thread that it does not have. Objects share mutexes, so the holder must not take a second one.
[[nodiscard]] std::unique_lock<std::mutex> brief_lock(const void* object);

}  // namespace axil
