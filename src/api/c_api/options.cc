#include <utility>

#include "api/c_api/handles.h"
#include "api/c_api/structs.h"

namespace axil::c_api {
namespace {

/// For an axis that may have any size.
Dim free_size(const char* input, size_t axis) { return Dim::symbol(str("{}_{}", input, axis)); }

Dims to_symbolic_shape(const char* input, const TensorType::Sizes& sizes) {
  Dims shape;
  for (const TensorType::Size& size : sizes) {
    const auto* number = std::get_if<int64_t>(&size);
    const auto* name = std::get_if<std::string>(&size);
    shape.push_back(number ? Dim(*number) : name ? Dim::symbol(*name) : free_size(input, shape.size()));
  }
  return shape;
}

}  // namespace

const axil_options& or_defaults(const axil_options* options) {
  static const auto* const defaults = new axil_options();
  return options != nullptr ? *options : *defaults;
}

}  // namespace axil::c_api

using namespace axil;
using namespace axil::c_api;

Interrupt axil_options::interrupt() const {
  if (!limits.cancelled) return limits;
  // The question at the start is skipped: a callback into a virtual machine takes as long as a small run.
  const auto later_questions = [this, is_first = true]() mutable {
    return !std::exchange(is_first, false) && limits.cancelled();
  };
  return {limits.timeout, later_questions};
}

axil_error* axil_options_create(axil_options** options) {
  return create(options, [] { return axil_options(); });
}

void axil_options_free(axil_options* options) { delete options; }

axil_error* axil_options_set_interrupt(axil_options* options, double seconds, int (*cancelled)(void*),
                                       void* context) {
  return guarded([&] { given(options, "options")->limits = to_interrupt(seconds, cancelled, context); });
}

axil_error* axil_options_set_load_timeout(axil_options* options, double seconds) {
  return guarded([&] { given(options, "options")->limits.timeout.emplace(seconds); });
}

axil_error* axil_options_set_weights(axil_options* options, const char* path) {
  return guarded([&] { given(options, "options")->read.weights = given(path, "path"); });
}

axil_error* axil_options_set_normalizer(axil_options* options, int is_applied) {
  return guarded([&] { given(options, "options")->read.normalizer = is_applied != 0; });
}

axil_error* axil_options_set_masks(axil_options* options, int has_masks) {
  return guarded([&] { given(options, "options")->read.masks = has_masks != 0; });
}

axil_error* axil_options_set_states(axil_options* options, int has_states) {
  return guarded([&] { given(options, "options")->read.states = has_states != 0; });
}

axil_error* axil_options_describe_input(axil_options* options, const char* name, axil_dtype dtype,
                                        const int64_t* shape, int rank, const char* layout) {
  return guarded([&] {
    given(name, "name");
    Dims sizes;
    for (const int64_t size : c_api::to_shape(shape, rank)) {
      sizes.push_back(size == AXIL_ANY ? free_size(name, sizes.size()) : Dim(size));
    }
    const bool typed = dtype != AXIL_UNDEFINED;
    const DataDesc input(name, sizes, typed ? to_dtype(dtype) : DType::Float32, Layout(layout ? layout : ""));
    given(options, "options")->read.describe(input);
    if (!typed) options->read.dtypes.erase(name);
  });
}

axil_error* axil_options_set_input_type(axil_options* options, const char* name, const axil_type* type) {
  return guarded([&] {
    ReadOptions& read = given(options, "options")->read;
    given(name, "name");
    const TensorType stated = from_struct(*given(type, "type"));
    if (stated.shape()) read.shapes[name] = to_symbolic_shape(name, *stated.shape());
    if (stated.dtype() != DType::Undefined) read.dtypes[name] = stated.dtype();
  });
}

axil_error* axil_options_set_layout(axil_options* options, const char* name, const char* layout) {
  return guarded([&] {
    given(options, "options")->read.layouts[given(name, "name")] = Layout(given(layout, "layout"));
  });
}

axil_error* axil_options_set_size(axil_options* options, const char* symbol, int64_t size) {
  return guarded([&] { given(options, "options")->read.sizes.set(given(symbol, "symbol"), size); });
}

axil_error* axil_options_add_output(axil_options* options, const char* name) {
  return guarded([&] { given(options, "options")->read.outputs.emplace_back(given(name, "name")); });
}

axil_error* axil_options_set_threads(axil_options* options, int threads) {
  return guarded([&] { given(options, "options")->compile.threads = threads; });
}

axil_error* axil_options_set_memory_limit(axil_options* options, size_t bytes) {
  return guarded([&] { given(options, "options")->compile.memory_limit = bytes; });
}

axil_error* axil_options_set_optimize(axil_options* options, int is_optimized) {
  return guarded([&] { given(options, "options")->compile.optimize = is_optimized != 0; });
}

axil_error* axil_options_set_opset(axil_options* options, int opset) {
  return guarded([&] { given(options, "options")->save.opset = opset; });
}

axil_error* axil_options_set_simplify(axil_options* options, int is_simplified) {
  return guarded([&] { given(options, "options")->save.simplify = is_simplified != 0; });
}

axil_error* axil_options_set_float32(axil_options* options, int is_narrowed) {
  return guarded([&] { given(options, "options")->save.float32 = is_narrowed != 0; });
}

axil_error* axil_options_set_standard(axil_options* options, int is_standard) {
  return guarded([&] { given(options, "options")->save.standard = is_standard != 0; });
}

axil_error* axil_options_set_check(axil_options* options, int is_checked) {
  return guarded([&] { given(options, "options")->save.check = is_checked != 0; });
}

axil_error* axil_options_add_input(axil_options* options, const char* name, const axil_tensor* tensor) {
  return guarded([&] {
    given(options, "options")->inputs.push_back({given(name, "name"), tensor ? tensor->tensor : Tensor()});
  });
}

axil_error* axil_options_set_tolerance(axil_options* options, double tolerance) {
  return guarded([&] { given(options, "options")->save.verify.tolerance = tolerance; });
}

axil_error* axil_options_add_sample(axil_options* options, const char* const* names,
                                    axil_tensor* const* inputs, size_t count) {
  return guarded([&] {
    std::vector<NamedArray> sample;
    for (size_t i = 0; i < count; ++i) {
      const axil_tensor* input = given(inputs, "inputs")[i];
      sample.push_back({given(given(names, "names")[i], "name"), input ? input->tensor : Tensor()});
    }
    given(options, "options")->samples.push_back(std::move(sample));
  });
}

axil_error* axil_options_set_min_cosine(axil_options* options, double cosine) {
  return guarded([&] { given(options, "options")->quantize.min_cosine = cosine; });
}

axil_error* axil_options_set_progress(axil_options* options,
                                      void (*progress)(void*, const char*, size_t, size_t), void* context) {
  return guarded([&] {
    given(progress, "progress");
    given(options, "options")->quantize.progress = [=](std::string_view stage, size_t done, size_t total) {
      progress(context, std::string(stage).c_str(), done, total);
    };
  });
}

axil_error* axil_options_set_max_tokens(axil_options* options, int64_t count) {
  return guarded([&] { given(options, "options")->generate.max_tokens = count; });
}

axil_error* axil_options_set_temperature(axil_options* options, double temperature) {
  return guarded([&] { given(options, "options")->generate.temperature = temperature; });
}

axil_error* axil_options_set_top_k(axil_options* options, int64_t count) {
  return guarded([&] { given(options, "options")->generate.top_k = count; });
}

axil_error* axil_options_set_top_p(axil_options* options, double probability) {
  return guarded([&] { given(options, "options")->generate.top_p = probability; });
}

axil_error* axil_options_set_repetition_penalty(axil_options* options, double penalty) {
  return guarded([&] { given(options, "options")->generate.repetition_penalty = penalty; });
}

axil_error* axil_options_set_seed(axil_options* options, uint64_t seed) {
  return guarded([&] { given(options, "options")->generate.seed = seed; });
}

axil_error* axil_options_set_stop(axil_options* options, const int64_t* tokens, size_t count) {
  return guarded([&] {
    const std::span stop = given(tokens, count, "tokens");
    given(options, "options")->generate.stop.emplace(stop.begin(), stop.end());
  });
}
