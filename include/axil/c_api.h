// Axil for C, and for any language that can call C.
//
// A function that can fail returns null, or an error that the caller frees. It writes its last argument only
// if it succeeds. A handle that comes through such an argument is the caller's to free, and freeing null does
// nothing. Any other pointer that Axil returns lives as long as the handle that it came from. Text is UTF-8.
#pragma once

// NOLINTBEGIN(modernize-*)
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct axil_error axil_error;
typedef struct axil_tensor axil_tensor;
typedef struct axil_list axil_list;
typedef struct axil_options axil_options;
typedef struct axil_value axil_value;
typedef struct axil_model axil_model;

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

// Tensors

/// Dense, and filled with zeros or empty strings.
axil_error* axil_tensor_create(axil_dtype dtype, const int64_t* shape, int rank, axil_tensor** tensor);
/// A view of the caller's memory, which must outlive it. Strides count elements, and null means row-major.
axil_error* axil_tensor_wrap(axil_dtype dtype, const int64_t* shape, const int64_t* strides, int rank,
                             void* data, axil_tensor** tensor);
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

// Options for loading

axil_error* axil_options_create(axil_options** options);
void axil_options_free(axil_options* options);

/// For a format that keeps its weights in a file of their own.
axil_error* axil_options_set_weights(axil_options* options, const char* path);
/// Zero leaves out the normaliser that a DL4J model stores, so that the caller scales the data.
axil_error* axil_options_set_normalizer(axil_options* options, int is_applied);
/// In place of what the file declares. A size may be AXIL_ANY, `dtype` AXIL_UNDEFINED, and `layout` null.
axil_error* axil_options_describe_input(axil_options* options, const char* name, axil_dtype dtype,
                                        const int64_t* shape, int rank, const char* layout);
/// Makes any tensor of the file an output, in place of the model's own.
axil_error* axil_options_add_output(axil_options* options, const char* name);
/// By default, as many as the process may use.
axil_error* axil_options_set_threads(axil_options* options, int threads);
/// Bytes that a run may take for intermediate results and outputs. By default, what the machine or cgroup
/// has.
axil_error* axil_options_set_memory_limit(axil_options* options, size_t bytes);
/// How long loading may take.
axil_error* axil_options_set_load_timeout(axil_options* options, double seconds);

// Models

/// The format is told from the content. `options` may be null.
axil_error* axil_model_load(const char* path, const axil_options* options, axil_model** model);
axil_error* axil_model_load_bytes(const void* bytes, size_t size, const axil_options* options,
                                  axil_model** model);
void axil_model_free(axil_model* model);

/// These three give null past the last one. Labels are the names of the classes, if the model has them.
const axil_value* axil_model_input(const axil_model* model, size_t index);
const axil_value* axil_model_output(const axil_model* model, size_t index);
const char* axil_model_label(const axil_model* model, size_t index);

const char* axil_value_name(const axil_value* value);
axil_dtype axil_value_dtype(const axil_value* value);
/// These two may give AXIL_ANY.
int axil_value_rank(const axil_value* value);
int64_t axil_value_size(const axil_value* value, int axis);
/// As in "NCHW". Empty if it is not known.
const char* axil_value_layout(const axil_value* value);

/// Any number of threads may run one model. The inputs are only read, and the outputs are dense and in the
/// model's order. A sequence goes in as its name repeated, and comes out as NAME/0, NAME/1, ... An absent
/// optional is left out.
axil_error* axil_model_run(const axil_model* model, const char* const* names, axil_tensor* const* inputs,
                           size_t count, axil_list** outputs);
/// The same, but it gives up after `seconds`, which may be INFINITY, or once `cancelled(context)` is not
/// zero. Unless that is null, it is asked on the calling thread, at the start and then every 50 ms.
axil_error* axil_model_run_until(const axil_model* model, const char* const* names,
                                 axil_tensor* const* inputs, size_t count, double seconds,
                                 int (*cancelled)(void*), void* context, axil_list** outputs);

// MXNet's array operators and files of arrays

/// Runs an operator of operators.inc. An optional input may be null. Values are spelled as in a symbol file:
/// "(3, 3)". Unless `out` is null, the result is written to it.
axil_error* axil_nd_invoke(const char* name, axil_tensor* const* inputs, size_t input_count,
                           const char* const* keys, const char* const* values, size_t parameter_count,
                           axil_tensor* out, axil_list** results);
/// Reads .npy, .npz, MXNet's lists and ONNX's tensors.
axil_error* axil_nd_load(const char* path, axil_list** arrays);
/// Writes a file that MXNet opens. `names` may be null.
axil_error* axil_nd_save(const char* path, const char* const* names, axil_tensor* const* arrays,
                         size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
