#pragma once

#include <chrono>
#include <thread>

namespace axil {

/// Long enough to bridge the single-threaded steps of a run, short enough that an idle process is idle.
inline constexpr std::chrono::microseconds kSpinTime{1000};

/// Spins until `done()` or until kSpinTime has passed, and says which.
template <class Predicate>
bool spin_until(Predicate done) {
  constexpr int kSpinsPerLook = 256;
  std::chrono::steady_clock::time_point deadline;
  for (int spins = 1; !done(); ++spins) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    if (spins % kSpinsPerLook != 0) continue;
    const auto now = std::chrono::steady_clock::now();
    if (spins == kSpinsPerLook) deadline = now + kSpinTime;
    if (now > deadline) return false;
    std::this_thread::yield();  // in case the awaited thread needs this core
  }
  return true;
}

}  // namespace axil
