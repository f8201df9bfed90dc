#pragma once

#include <cstddef>
#include <memory>

namespace axil {

/// Every allocation starts on a cache line.
inline constexpr size_t kAlignment = 64;

/// Uninitialised memory, counted as budget.h says. Throws an Error if there is not enough.
std::shared_ptr<void> allocate(size_t bytes);

/// A buffer that only ever grows, for work that repeats. It outlives that work, so it counts against the
/// process's budget alone.
class Buffer {
 public:
  /// Room for `count` elements. What the buffer held is lost if it has to grow.
  template <class T>
  T* reserve(size_t count) {
    if (count > capacity_ / sizeof(T) || !memory_) grow(count, sizeof(T));
    return static_cast<T*>(memory_.get());
  }

 private:
  void grow(size_t count, size_t element_size);

  std::shared_ptr<void> memory_;
  size_t capacity_ = 0;
};

}  // namespace axil
