// SameDiff's UI log. axil/ui_log.h explains the fields. In a log to be written, a null text is empty.
#pragma once

#include "axil/c/graph.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

typedef struct axil_ui_op {
  const char* name;
  const char* op_name;
  axil_texts inputs;
  axil_texts outputs;
  axil_texts control_deps;
  const char* ui_label_extra;
} axil_ui_op;

enum { AXIL_UI_VARIABLE, AXIL_UI_CONSTANT, AXIL_UI_ARRAY, AXIL_UI_PLACEHOLDER, AXIL_UI_TENSOR_LIST };

typedef struct axil_ui_variable {
  const char* name;
  int32_t kind;    ///< One of the constants above.
  axil_type type;  ///< A log has no names for sizes, so those are written as unknown.
  const char* output_of_op;
  axil_texts inputs_for_op;
  axil_texts control_deps;
  axil_texts control_deps_for_op;
  axil_texts control_deps_for_var;
  const char* ui_label_extra;
  const axil_tensor* constant_value;  ///< Or null.
} axil_ui_variable;

typedef struct axil_ui_event {
  const char* name;
  int64_t timestamp;
  int32_t iteration;
  int32_t epoch;
} axil_ui_event;

typedef struct axil_ui_scalar {
  axil_ui_event event;
  double value;
} axil_ui_scalar;

typedef struct axil_reals {
  const double* items;
  size_t count;
} axil_reals;

typedef struct axil_ui_histogram {
  axil_ui_event event;
  axil_reals counts;
  axil_reals lower;
  axil_reals upper;
  axil_texts labels;
} axil_ui_histogram;

typedef struct axil_ui_log {
  axil_texts inputs;
  axil_texts outputs;
  const axil_ui_variable* variables;
  size_t variable_count;
  const axil_ui_op* ops;
  size_t op_count;
  const axil_ui_scalar* scalars;
  size_t scalar_count;
  const axil_ui_histogram* histograms;
  size_t histogram_count;
  int unfinished;
} axil_ui_log;

axil_error* axil_ui_log_read(const char* path, axil_ui_log** log);
/// The structure of a model of any format, with the shapes of each op's results in its ui_label_extra.
axil_error* axil_graph_to_ui_log(const axil_graph* graph, axil_ui_log** log);
/// Writes a log that ND4J reads, whole or not at all.
axil_error* axil_ui_log_write(const axil_ui_log* log, const char* path);
/// Only for one that Axil made.
void axil_ui_log_free(axil_ui_log* log);

AXIL_END_C
// NOLINTEND(modernize-*)
