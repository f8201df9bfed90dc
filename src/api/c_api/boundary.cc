#include "api/c_api/boundary.h"

#include <cmath>
#include <new>

struct axil_error {
  std::string message;
  axil::ErrorKind kind = axil::ErrorKind::Other;
};

namespace axil::c_api {
namespace {

static_assert(AXIL_INT8 == static_cast<int>(DType::Int8) && AXIL_UINT8 == static_cast<int>(DType::UInt8) &&
              AXIL_FLOAT32 == static_cast<int>(DType::Float32) &&
              AXIL_STRING == static_cast<int>(DType::String));
static_assert(AXIL_ERROR_INPUT == static_cast<int>(ErrorKind::Input) &&
              AXIL_ERROR_MODEL == static_cast<int>(ErrorKind::Model) &&
              AXIL_ERROR_UNSUPPORTED == static_cast<int>(ErrorKind::Unsupported) &&
              AXIL_ERROR_MEMORY_LIMIT == static_cast<int>(ErrorKind::MemoryLimit) &&
              AXIL_ERROR_CANCELLED == static_cast<int>(ErrorKind::Cancelled));

/// Made in advance, as there may be no room for it when it is needed.
axil_error out_of_memory{"out of memory", ErrorKind::MemoryLimit};

}  // namespace

axil_error* guarded(FunctionRef<void()> work) noexcept try {
  try {
    work();
    return nullptr;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Error& error) {
    return new axil_error{error.what(), error.kind()};
  } catch (const std::exception& error) {
    return new axil_error{error.what()};
  }
} catch (const std::bad_alloc&) {
  return &out_of_memory;
}

DType to_dtype(axil_dtype dtype) {
  check(dtype > AXIL_UNDEFINED && dtype <= AXIL_STRING, "{} is not an element type", dtype);
  return static_cast<DType>(dtype);
}

Shape to_shape(const int64_t* sizes, int rank) {
  check(rank >= 0 && rank <= kMaxRank, "a rank must be from 0 to {}, not {}", kMaxRank, rank);
  const std::span shape = given(sizes, rank, "shape");
  return {shape.begin(), shape.end()};
}

std::span<const std::byte> to_bytes(const void* bytes, size_t size) {
  return given(static_cast<const std::byte*>(bytes), size, "bytes");
}

Interrupt to_interrupt(double seconds, int (*cancelled)(void*), void* context) {
  Interrupt interrupt;
  if (seconds != INFINITY) interrupt.timeout.emplace(seconds);
  if (cancelled) interrupt.cancelled = [=] { return cancelled(context) != 0; };
  return interrupt;
}

}  // namespace axil::c_api

using namespace axil;
using namespace axil::c_api;

const char* axil_error_message(const axil_error* error) { return error ? error->message.c_str() : ""; }

int32_t axil_error_kind(const axil_error* error) {
  return static_cast<int32_t>(error ? error->kind : ErrorKind::Other);
}

int axil_error_is_cancelled(const axil_error* error) {
  return axil_error_kind(error) == AXIL_ERROR_CANCELLED;
}

void axil_error_free(axil_error* error) {
  if (error != &out_of_memory) delete error;
}
