#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

namespace axil {

/// While it lives, it finds the most that a run's Budget holds whenever this thread takes from it.
class MemoryMeter {
 public:
  MemoryMeter() : outer_(std::exchange(innermost, this)) {}
  MemoryMeter(const MemoryMeter&) = delete;
  MemoryMeter& operator=(const MemoryMeter&) = delete;
  ~MemoryMeter() { innermost = outer_; }

  size_t peak() const { return peak_; }

  /// For Budget.
  static void record(size_t bytes) {
    if (innermost != nullptr) innermost->peak_ = std::max(innermost->peak_, bytes);
  }

 private:
  static inline constinit thread_local MemoryMeter* innermost = nullptr;

  MemoryMeter* outer_;
  size_t peak_ = 0;
};

}  // namespace axil
