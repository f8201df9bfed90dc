// Generating tokens with a language model. See axil/generator.h.
#pragma once

#include "axil/c/model.h"

// NOLINTBEGIN(modernize-*)
AXIL_BEGIN_C

/// Any number of threads may share it.
typedef struct axil_generator axil_generator;
/// One text in the making, for one thread at a time. It may outlive its generator.
typedef struct axil_generation axil_generation;

/// `path` is a folder from ONNX Runtime GenAI's builder or from Optimum's exporter, or a model's file in one.
/// It takes the options for compiling.
axil_error* axil_generator_load(const char* path, const axil_options* options, axil_generator** generator);
/// With no configuration: it is greedy, and knows no stop token and no limit of the context.
axil_error* axil_generator_create(const axil_model* model, axil_generator** generator);
void axil_generator_free(axil_generator* generator);

/// Where the configuration was found, and the tokenizer may be. Empty if there is none.
const char* axil_generator_folder(const axil_generator* generator);
/// The most tokens in a prompt and its continuation together, or AXIL_ANY.
int64_t axil_generator_context_length(const axil_generator* generator);

/// Checks the prompt and the options. The work is done as the tokens are asked for.
axil_error* axil_generator_generate(const axil_generator* generator, const int64_t* prompt, size_t length,
                                    const axil_options* options, axil_generation** generation);
/// Computes the next token, or gives AXIL_ANY at the end. Of `options` it takes the interrupt, and after a
/// call that was cancelled, another goes on from there.
axil_error* axil_generation_next(axil_generation* generation, const axil_options* options, int64_t* token);
/// One of the constants below.
axil_error* axil_generation_ending(const axil_generation* generation, int32_t* ending);
enum { AXIL_ENDING_NONE, AXIL_ENDING_STOP_TOKEN, AXIL_ENDING_MAX_TOKENS, AXIL_ENDING_FULL_CONTEXT };
void axil_generation_free(axil_generation* generation);

AXIL_END_C
// NOLINTEND(modernize-*)
