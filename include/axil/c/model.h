// Models that are ready to run.
#pragma once

#include "axil/c/options.h"
#include "axil/c/value.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

typedef struct axil_model axil_model;

/// A text that a model's author has stored with it. It ends in a zero, which `length` does not count.
typedef struct axil_metadata {
  const char* key;
  const char* text;
  size_t length;
} axil_metadata;

/// Reads, then compiles. The format is told from the content. `options` may be null.
axil_error* axil_model_load(const char* path, const axil_options* options, axil_model** model);
axil_error* axil_model_load_bytes(const void* bytes, size_t size, const axil_options* options,
                                  axil_model** model);
void axil_model_free(axil_model* model);

/// These give null past the last one. Labels are the names of the classes, if the model has them.
const axil_value* axil_model_input(const axil_model* model, size_t index);
const axil_value* axil_model_output(const axil_model* model, size_t index);
const char* axil_model_label(const axil_model* model, size_t index);
const axil_metadata* axil_model_metadata(const axil_model* model, size_t index);
int axil_model_threads(const axil_model* model);
/// Whether the batch size is free, and no sample of a batch changes another's result.
int axil_model_independent_samples(const axil_model* model);

/// Any number of threads may run one model. The inputs are only read, and the outputs are dense and in the
/// model's order. A sequence goes in as its name repeated, and comes out as NAME/0, NAME/1, ... An empty
/// one goes in as a null tensor. An absent optional is left out.
axil_error* axil_model_run(const axil_model* model, const char* const* names, axil_tensor* const* inputs,
                           size_t count, axil_list** outputs);
/// The same, but it gives up after `seconds`, which may be INFINITY, or once `cancelled(context)` is not
/// zero. Unless that is null, it is asked on the calling thread, at the start and then every 50 ms.
axil_error* axil_model_run_until(const axil_model* model, const char* const* names,
                                 axil_tensor* const* inputs, size_t count, double seconds,
                                 int (*cancelled)(void*), void* context, axil_list** outputs);
/// The same with the interrupt of `options`, which may be null.
axil_error* axil_model_run_with(const axil_model* model, const char* const* names, axil_tensor* const* inputs,
                                size_t count, const axil_options* options, axil_list** outputs);

AXIL_END_C
// NOLINTEND(modernize-*)
