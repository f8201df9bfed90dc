// A model as its file states it: to inspect, compile or convert.
#pragma once

#include "axil/c/model.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

typedef struct axil_graph axil_graph;

/// Something that the inputs' sizes must satisfy.
typedef struct axil_constraint {
  const char* formula;  ///< "H % 32 == 0"
  const char* cause;    ///< `Conv "stem" needs 3 channels`
  const char* text;     ///< "H is a multiple of 32", or the formula where that reads as well.
  const char* branch;   ///< "if use_cache", for one that holds only there. Empty for most.
} axil_constraint;

/// Reads no weights yet. The format is told from the content. `options` may be null, here and below.
axil_error* axil_graph_read(const char* path, const axil_options* options, axil_graph** graph);
axil_error* axil_graph_read_bytes(const void* bytes, size_t size, const axil_options* options,
                                  axil_graph** graph);
void axil_graph_free(axil_graph* graph);

/// As in "ONNX, opset 17".
const char* axil_graph_format(const axil_graph* graph);
/// Whether it can be read with axil_options_set_masks, and with axil_options_set_states.
int axil_graph_takes_masks(const axil_graph* graph);
int axil_graph_has_states(const axil_graph* graph);

/// Those with an index give null past the last one.
const axil_value* axil_graph_input(const axil_graph* graph, size_t index);
const axil_value* axil_graph_output(const axil_graph* graph, size_t index);
/// Every tensor that the file names, in order of definition.
const axil_value* axil_graph_value(const axil_graph* graph, size_t index);
const axil_constraint* axil_graph_constraint(const axil_graph* graph, size_t index);
/// Why it cannot be compiled, with an entry for each kind of operator.
const char* axil_graph_unsupported(const axil_graph* graph, size_t index);
const char* axil_graph_label(const axil_graph* graph, size_t index);
const axil_metadata* axil_graph_metadata(const axil_graph* graph, size_t index);

/// See axil_model_independent_samples.
axil_error* axil_graph_independent_samples(const axil_graph* graph, int* are_independent);
/// The number of elements in the weights.
axil_error* axil_graph_parameter_count(const axil_graph* graph, int64_t* count);
/// Arithmetic operations in one run; a multiply-add counts as two.
axil_error* axil_graph_flops(const axil_graph* graph, axil_dim** flops);
/// What one run needs for intermediate results and outputs. AXIL_ANY if that depends on data, or on a symbol
/// that is not given a size. Fails if the sizes break a constraint.
axil_error* axil_graph_peak_memory(const axil_graph* graph, const char* const* symbols, const int64_t* sizes,
                                   size_t count, int64_t* bytes);
/// The arrays that the file stores.
axil_error* axil_graph_weights(const axil_graph* graph, axil_list** weights);

/// Reads the weights. The model needs neither the graph nor the file afterwards.
axil_error* axil_graph_compile(const axil_graph* graph, const axil_options* options, axil_model** model);

AXIL_END_C
// NOLINTEND(modernize-*)
