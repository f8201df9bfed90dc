// Tensors, and lists of named ones.
#pragma once

#include "axil/c/base.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

typedef struct axil_tensor axil_tensor;
typedef struct axil_list axil_list;

/// Dense, and filled with zeros or empty strings.
axil_error* axil_tensor_create(axil_dtype dtype, const int64_t* shape, int rank, axil_tensor** tensor);
/// The same for a caller who will write every element, which it leaves unset. Up to 64 MB of large ones that
/// have been freed are kept for the next of the same size.
axil_error* axil_tensor_allocate(axil_dtype dtype, const int64_t* shape, int rank, axil_tensor** tensor);
/// A view of the caller's memory, which must outlive it. Strides count elements, and null means row-major.
axil_error* axil_tensor_wrap(axil_dtype dtype, const int64_t* shape, const int64_t* strides, int rank,
                             void* data, axil_tensor** tensor);
/// Another handle on the same elements.
axil_error* axil_tensor_share(const axil_tensor* tensor, axil_tensor** shared);
void axil_tensor_free(axil_tensor* tensor);

axil_dtype axil_tensor_dtype(const axil_tensor* tensor);
int axil_tensor_rank(const axil_tensor* tensor);
const int64_t* axil_tensor_shape(const axil_tensor* tensor);
const int64_t* axil_tensor_strides(const axil_tensor* tensor);
/// The number of elements.
size_t axil_tensor_size(const axil_tensor* tensor);
/// The first element. Null for strings.
void* axil_tensor_data(const axil_tensor* tensor);

/// These copy all `count` elements in row-major order, converting to or from the buffer's `dtype`.
axil_error* axil_tensor_read(const axil_tensor* tensor, axil_dtype dtype, size_t count, void* buffer);
axil_error* axil_tensor_write(axil_tensor* tensor, axil_dtype dtype, size_t count, const void* buffer);

/// `index` is row-major. The text ends in a zero, which `length` does not count.
axil_error* axil_tensor_get_string(const axil_tensor* tensor, size_t index, const char** text,
                                   size_t* length);
axil_error* axil_tensor_set_string(axil_tensor* tensor, size_t index, const char* text, size_t length);

// Lists of named tensors

size_t axil_list_size(const axil_list* list);
/// Null if there is no such index.
const char* axil_list_name(const axil_list* list, size_t index);
/// The tensor shares its elements with the list, and may outlive it.
axil_error* axil_list_get(const axil_list* list, size_t index, axil_tensor** tensor);
axil_error* axil_list_find(const axil_list* list, const char* name, axil_tensor** tensor);
void axil_list_free(axil_list* list);

AXIL_END_C
// NOLINTEND(modernize-*)
