// What every function of the C interface does: it checks its arguments, and lets no exception out.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "axil/c/base.h"
#include "axil/interrupt.h"
#include "axil/tensor.h"
#include "base/error.h"
#include "base/function_ref.h"

namespace axil::c_api {

/// Null, or what `work` has thrown.
axil_error* guarded(FunctionRef<void()> work) noexcept;

template <class T>
T* given(T* pointer, const char* argument) {
  check(pointer != nullptr, "the argument `{}` is null", argument);
  return pointer;
}

template <class T>
std::span<T> given(T* pointer, size_t count, const char* argument) {
  return {count == 0 ? pointer : given(pointer, argument), count};
}

/// Hands the caller what `make` returns.
template <class T, class Make>
axil_error* answer(T* result, const Make& make) {
  return guarded([&] {
    check(result != nullptr, "the argument for the result is null");
    *result = make();
  });
}

/// The same in a new handle.
template <class Handle, class Make>
axil_error* create(Handle** result, const Make& make) {
  return answer(result, [&] { return new Handle{make()}; });
}

/// Null past the end.
template <class T>
const T* item_at(const std::vector<T>& items, size_t index) {
  return index < items.size() ? &items[index] : nullptr;
}

inline const char* text_at(const std::vector<std::string>& texts, size_t index) {
  return index < texts.size() ? texts[index].c_str() : nullptr;
}

DType to_dtype(axil_dtype dtype);
Shape to_shape(const int64_t* sizes, int rank);
std::span<const std::byte> to_bytes(const void* bytes, size_t size);
Interrupt to_interrupt(double seconds, int (*cancelled)(void*), void* context);

}  // namespace axil::c_api
