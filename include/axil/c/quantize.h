// Writing a model in narrower numbers, with the loss measured and bounded. See docs/quantize.md.
#pragma once

#include "axil/c/graph.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

typedef struct axil_float_layer {
  const char* name;
  const char* reason;  ///< As in "too small to gain".
} axil_float_layer;

/// A figure that was not measured is NaN.
typedef struct axil_quantize_report {
  int64_t bytes_before;  ///< AXIL_ANY for a model in memory.
  int64_t bytes_after;
  double seconds_before;  ///< The median time of a run on one sample.
  double seconds_after;
  double cosine;          ///< For the worst output, the mean over the held-out samples.
  double top1_agreement;  ///< The share of rows of class scores whose best class stays the same.
  size_t calibration_samples;
  size_t held_out_samples;
  size_t narrowed_layers;
  const axil_float_layer* float_layers;
  size_t float_layer_count;
  axil_texts notes;  ///< Sentences for the user.
} axil_quantize_report;

/// Writes the model as ONNX, whole or not at all. `to` is AXIL_INT8, AXIL_INT4, AXIL_FLOAT16 or AXIL_FLOAT32.
/// It fails, and writes nothing, if no result meets the least cosine.
axil_error* axil_graph_quantize(const axil_graph* graph, const char* path, axil_dtype to,
                                const axil_options* options, axil_quantize_report** report);
void axil_quantize_report_free(axil_quantize_report* report);

AXIL_END_C
// NOLINTEND(modernize-*)
