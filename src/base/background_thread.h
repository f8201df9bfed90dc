#pragma once

#include <functional>

namespace axil {

/// Starts a detached thread that takes no signals, as those are the host program's business. Returns whether
/// the system had one to give.
bool start_background_thread(std::function<void()> work) noexcept;

}  // namespace axil
