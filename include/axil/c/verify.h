// Converting to ONNX, and whether two ways to compute a model agree. See docs/convert.md.
#pragma once

#include "axil/c/graph.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

/// How far a tensor lies from the one that was expected, on the inputs where it is worst.
typedef struct axil_comparison {
  const char* name;
  const char* mismatch;  ///< What is wrong. Empty if they agree.
  double difference;     ///< The largest of two elements, as a share of the largest element.
  double tolerance;
  double cosine;          ///< NaN unless they are floats that are not all zero.
  double top1_agreement;  ///< The share of rows whose largest element is in the same place, or NaN.
} axil_comparison;

/// Where an optimised run first leaves the plain one.
typedef struct axil_culprit {
  axil_comparison tensor;
  const char* node;
  const char* rewrite;  ///< Empty if it differs with none.
} axil_culprit;

typedef struct axil_verification {
  const axil_comparison* outputs;
  size_t output_count;
  const axil_comparison* tensors;  ///< Of two models: the other tensors that both name.
  size_t tensor_count;
  axil_texts samples;           ///< A line for each set of inputs that was compared.
  axil_texts never_ran;         ///< What none of those reached.
  const axil_culprit* culprit;  ///< Of one model, if an output differs. Otherwise null.
  int agree;
} axil_verification;

/// Compares `other` as it usually runs with `graph` on plain kernels. If `other` is null, it is `graph` too.
axil_error* axil_graph_verify(const axil_graph* graph, const axil_graph* other, const axil_options* options,
                              axil_verification** verification);
/// Writes an ONNX model, whole or not at all. Unless `verification` is null, it receives what the check has
/// found, or null if there was none. A result that replaces its original is always checked.
axil_error* axil_graph_save(const axil_graph* graph, const char* path, const axil_options* options,
                            axil_verification** verification);
void axil_verification_free(axil_verification* verification);

/// For an ONNX model, a sentence such as "ONNX Runtime cannot run Conv or LSTM in float64". It is empty
/// unless that is so. axil_options_set_float32 is the remedy.
axil_error* axil_graph_float64_caveat(const axil_graph* graph, axil_bytes** caveat);

AXIL_END_C
// NOLINTEND(modernize-*)
