#include "axil/c/generator.h"

#include "api/c_api/handles.h"
#include "axil/generator.h"

using namespace axil;
using namespace axil::c_api;

struct axil_generator {
  Generator generator;
};

struct axil_generation {
  Generation generation;
};

static_assert(AXIL_ENDING_STOP_TOKEN == static_cast<int>(Generation::Ending::StopToken) &&
              AXIL_ENDING_MAX_TOKENS == static_cast<int>(Generation::Ending::MaxTokens) &&
              AXIL_ENDING_FULL_CONTEXT == static_cast<int>(Generation::Ending::FullContext));

axil_error* axil_generator_load(const char* path, const axil_options* options, axil_generator** generator) {
  return create(generator, [&] {
    const axil_options& chosen = or_defaults(options);
    return Generator(given(path, "path"), chosen.compile, chosen.interrupt());
  });
}

axil_error* axil_generator_create(const axil_model* model, axil_generator** generator) {
  return create(generator, [&] { return Generator(given(model, "model")->model); });
}

void axil_generator_free(axil_generator* generator) { delete generator; }

const char* axil_generator_folder(const axil_generator* generator) {
  return generator->generator.folder().c_str();
}

int64_t axil_generator_context_length(const axil_generator* generator) {
  return generator->generator.context_length().value_or(AXIL_ANY);
}

axil_error* axil_generator_generate(const axil_generator* generator, const int64_t* prompt, size_t length,
                                    const axil_options* options, axil_generation** generation) {
  return create(generation, [&] {
    const Generator& source = given(generator, "generator")->generator;
    return source.generate(given(prompt, length, "prompt"), or_defaults(options).generate);
  });
}

axil_error* axil_generation_next(axil_generation* generation, const axil_options* options, int64_t* token) {
  return answer(token, [&] {
    return given(generation, "generation")
        ->generation.next(or_defaults(options).interrupt())
        .value_or(AXIL_ANY);
  });
}

axil_error* axil_generation_ending(const axil_generation* generation, int32_t* ending) {
  return answer(ending,
                [&] { return static_cast<int32_t>(given(generation, "generation")->generation.ending()); });
}

void axil_generation_free(axil_generation* generation) { delete generation; }
