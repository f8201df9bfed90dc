// Element types with shapes, and their bytes as ONNX's and ND4J's TypeProto and TensorShapeProto.
#pragma once

#include "axil/c/base.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

/// A number, a name, or unknown if it has neither.
typedef struct axil_size {
  const char* name;  ///< Or null.
  int64_t number;    ///< Or AXIL_ANY. With a name, it is not read.
} axil_size;

typedef struct axil_shape {
  const axil_size* sizes;
  size_t rank;
} axil_shape;

typedef struct axil_type {
  const axil_shape* shape;  ///< Null if even the rank is unknown.
  axil_dtype dtype;         ///< May be AXIL_UNDEFINED.
} axil_type;

typedef struct axil_bytes {
  const void* data;
  size_t size;
} axil_bytes;

/// All that either knows: a number says more than a name, and a name more than nothing. Of two names, the
/// first stays. Fails if two element types, two ranks or two numbers differ.
axil_error* axil_type_merge(const axil_type* first, const axil_type* second, axil_type** merged);

/// A message that `is_delimited` follows its length, as a varint.
axil_error* axil_type_to_proto(const axil_type* type, int is_delimited, axil_bytes** bytes);
axil_error* axil_type_from_proto(const void* bytes, size_t size, int is_delimited, axil_type** type);
axil_error* axil_shape_to_proto(const axil_shape* shape, int is_delimited, axil_bytes** bytes);
axil_error* axil_shape_from_proto(const void* bytes, size_t size, int is_delimited, axil_shape** shape);

/// Only for those that Axil made.
void axil_type_free(axil_type* type);
void axil_shape_free(axil_shape* shape);
void axil_bytes_free(axil_bytes* bytes);

AXIL_END_C
// NOLINTEND(modernize-*)
