// Errors, and the plain data that all subjects share. axil/c_api.h has the rules of the C interface.
#pragma once

// NOLINTBEGIN(modernize-*)
#include <stddef.h>
#include <stdint.h>

// clang-format off
#ifdef __cplusplus
#define AXIL_BEGIN_C extern "C" { _Pragma("GCC visibility push(default)")
#define AXIL_END_C _Pragma("GCC visibility pop") }
#else
#define AXIL_BEGIN_C _Pragma("GCC visibility push(default)")
#define AXIL_END_C _Pragma("GCC visibility pop")
#endif
// clang-format on

AXIL_BEGIN_C

typedef struct axil_error axil_error;

/// One of the constants below. Types narrower than a byte fill the low bits of one.
typedef int32_t axil_dtype;
enum {
  AXIL_UNDEFINED,
  AXIL_BOOL,
  AXIL_INT2,
  AXIL_INT4,
  AXIL_INT8,
  AXIL_INT16,
  AXIL_INT32,
  AXIL_INT64,
  AXIL_UINT2,
  AXIL_UINT4,
  AXIL_UINT8,
  AXIL_UINT16,
  AXIL_UINT32,
  AXIL_UINT64,
  AXIL_FLOAT4_E2M1,
  AXIL_FLOAT8_E4M3FN,
  AXIL_FLOAT8_E4M3FNUZ,
  AXIL_FLOAT8_E5M2,
  AXIL_FLOAT8_E5M2FNUZ,
  AXIL_FLOAT8_E8M0,
  AXIL_FLOAT16,
  AXIL_BFLOAT16,
  AXIL_FLOAT32,
  AXIL_FLOAT64,
  AXIL_STRING
};

/// In place of a size or a rank that is not fixed.
enum { AXIL_ANY = -1 };

typedef struct axil_texts {
  const char* const* items;
  size_t count;
} axil_texts;

const char* axil_version(void);

/// Names the file, node or input, what came and what was expected.
const char* axil_error_message(const axil_error* error);
/// One of the constants below, which stand for the classes of axil/error.h.
int32_t axil_error_kind(const axil_error* error);
enum {
  AXIL_ERROR_OTHER,
  AXIL_ERROR_INPUT,
  AXIL_ERROR_MODEL,
  AXIL_ERROR_UNSUPPORTED,
  AXIL_ERROR_MEMORY_LIMIT,
  AXIL_ERROR_CANCELLED
};
/// Whether the cause was a timeout or a cancellation.
int axil_error_is_cancelled(const axil_error* error);
void axil_error_free(axil_error* error);

AXIL_END_C
// NOLINTEND(modernize-*)
