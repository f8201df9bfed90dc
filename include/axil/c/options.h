// The options of all calls. Each takes those that concern it, and calls on many threads may share them.
#pragma once

#include "axil/c/tensor.h"
#include "axil/c/tensor_type.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

typedef struct axil_options axil_options;

axil_error* axil_options_create(axil_options** options);
void axil_options_free(axil_options* options);

/// The call gives up after `seconds`, which may be INFINITY, or once `cancelled(context)` is not zero. Unless
/// that is null, it is asked on the calling thread after every 50 ms, so a short call never pays for it.
axil_error* axil_options_set_interrupt(axil_options* options, double seconds, int (*cancelled)(void*),
                                       void* context);
/// Sets only the seconds.
axil_error* axil_options_set_load_timeout(axil_options* options, double seconds);

// Reading

/// For a format that keeps its weights in a file of their own.
axil_error* axil_options_set_weights(axil_options* options, const char* path);
/// Zero leaves out the normaliser that a DL4J model stores, so that the caller scales the data.
axil_error* axil_options_set_normalizer(axil_options* options, int is_applied);
/// Not zero adds an input NAME_mask for each series that a DL4J model takes.
axil_error* axil_options_set_masks(axil_options* options, int has_masks);
/// Not zero makes the recurrent state of a DL4J model inputs and outputs, for a session.
axil_error* axil_options_set_states(axil_options* options, int has_states);
/// In place of what the file declares. A size may be AXIL_ANY, `dtype` AXIL_UNDEFINED, and `layout` null.
axil_error* axil_options_describe_input(axil_options* options, const char* name, axil_dtype dtype,
                                        const int64_t* shape, int rank, const char* layout);
/// The same in parts. What `type` leaves unknown stays the file's, and a name in its shape is a symbol.
axil_error* axil_options_set_input_type(axil_options* options, const char* name, const axil_type* type);
axil_error* axil_options_set_layout(axil_options* options, const char* name, const char* layout);
/// Fixes a symbol in the inputs' shapes.
axil_error* axil_options_set_size(axil_options* options, const char* symbol, int64_t size);
/// Makes any tensor of the file an output, in place of the model's own.
axil_error* axil_options_add_output(axil_options* options, const char* name);

// Compiling

/// By default, one for each physical core that the process may use. Verifying and quantising take this too.
axil_error* axil_options_set_threads(axil_options* options, int threads);
/// Bytes that a run may take for intermediate results and outputs. By default, what the machine or cgroup
/// has.
axil_error* axil_options_set_memory_limit(axil_options* options, size_t bytes);
/// Zero means plain kernels and no rewrites: slow, and the reference for the rest.
axil_error* axil_options_set_optimize(axil_options* options, int is_optimized);

// Saving

/// From 13 on. By default 17, or the oldest after it that can hold the graph.
axil_error* axil_options_set_opset(axil_options* options, int opset);
/// Zero means no rewrites, so that every tensor keeps its name.
axil_error* axil_options_set_simplify(axil_options* options, int is_simplified);
/// Not zero writes float32 wherever the model has float64, in its inputs and outputs too.
axil_error* axil_options_set_float32(axil_options* options, int is_narrowed);
/// Not zero spells out fused and quantised operators too. Otherwise an ONNX file that has such keeps its
/// nodes.
axil_error* axil_options_set_standard(axil_options* options, int is_standard);
/// Not zero compares the result with the original, and writes it only if they agree.
axil_error* axil_options_set_check(axil_options* options, int is_checked);

// Verifying, and that check

/// An input to compare on, which the options share. Those that are left out are made up.
axil_error* axil_options_add_input(axil_options* options, const char* name, const axil_tensor* tensor);
/// By default 1e-4, and more for an output that the model's own rounding moves by more.
axil_error* axil_options_set_tolerance(axil_options* options, double tolerance);

// Quantising

/// Real inputs, as axil_model_run takes them, which the options share. A batch counts as several samples.
axil_error* axil_options_add_sample(axil_options* options, const char* const* names,
                                    axil_tensor* const* inputs, size_t count);
/// Layers stay in float until this holds on held-out samples. By default 0.99, and 0.95 for AXIL_INT4.
axil_error* axil_options_set_min_cosine(axil_options* options, double cosine);
/// It is told, on the calling thread, how far each stage has come. A stage is named as in "layers rounded".
axil_error* axil_options_set_progress(axil_options* options,
                                      void (*progress)(void* context, const char* stage, size_t done,
                                                       size_t total),
                                      void* context);

// Generating. What is not set comes from the configuration in the model's folder.

/// Of new ones.
axil_error* axil_options_set_max_tokens(axil_options* options, int64_t count);
/// 0 always takes the likeliest token.
axil_error* axil_options_set_temperature(axil_options* options, double temperature);
/// Draws among that many of the likeliest. 0 is for all.
axil_error* axil_options_set_top_k(axil_options* options, int64_t count);
/// Draws among the fewest that together are this likely.
axil_error* axil_options_set_top_p(axil_options* options, double probability);
/// Over 1, it lowers the chance of tokens that the text has already.
axil_error* axil_options_set_repetition_penalty(axil_options* options, double penalty);
/// The same seed gives the same draws.
axil_error* axil_options_set_seed(axil_options* options, uint64_t seed);
/// Tokens that end the text, and are not given out. With none, it never stops early.
axil_error* axil_options_set_stop(axil_options* options, const int64_t* tokens, size_t count);

AXIL_END_C
// NOLINTEND(modernize-*)
