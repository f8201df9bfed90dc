#pragma once

#include <cstddef>
#include <cstdint>

#include "axil/dtype.h"

namespace axil::kernels {

/// A pointer to float32, float16 or bfloat16 weights. Arithmetic on it counts elements.
class Weights {
 public:
  Weights(const float* data = nullptr)  // NOLINT(google-explicit-constructor)
      : Weights(data, DType::Float32) {}
  Weights(const void* data, DType element) : data_(static_cast<const std::byte*>(data)), element_(element) {}

  DType element() const { return element_; }
  int64_t element_size() const { return element_ == DType::Float32 ? 4 : 2; }
  template <class T = float>
  const T* as() const {
    return reinterpret_cast<const T*>(data_);
  }

  Weights operator+(int64_t count) const { return {data_ + count * element_size(), element_}; }

 private:
  const std::byte* data_;
  DType element_;
};

}  // namespace axil::kernels
