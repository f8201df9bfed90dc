#include "axil/c_api.h"

#include <algorithm>
#include <cmath>
#include <new>

#include "axil/graph.h"
#include "axil/ndarray.h"
#include "base/error.h"
#include "base/watch.h"

using namespace axil;

struct axil_error {
  std::string message;
  ErrorKind kind = ErrorKind::Other;
};
struct axil_tensor {
  Tensor tensor;
};
struct axil_list {
  std::vector<NamedArray> arrays;
};
struct axil_options {
  ReadOptions read;
  CompileOptions compile;
  Interrupt interrupt;
};
struct axil_value {
  Value value;
};
struct axil_model {
  Model model;
  std::vector<axil_value> inputs;
  std::vector<axil_value> outputs;
  std::vector<std::string> labels;
};

static_assert(AXIL_INT8 == static_cast<int>(DType::Int8) && AXIL_UINT8 == static_cast<int>(DType::UInt8) &&
              AXIL_FLOAT32 == static_cast<int>(DType::Float32) &&
              AXIL_STRING == static_cast<int>(DType::String));
static_assert(AXIL_ERROR_INPUT == static_cast<int>(ErrorKind::Input) &&
              AXIL_ERROR_MODEL == static_cast<int>(ErrorKind::Model) &&
              AXIL_ERROR_UNSUPPORTED == static_cast<int>(ErrorKind::Unsupported) &&
              AXIL_ERROR_MEMORY_LIMIT == static_cast<int>(ErrorKind::MemoryLimit) &&
              AXIL_ERROR_CANCELLED == static_cast<int>(ErrorKind::Cancelled));

namespace {

/// Made in advance, as there may be no room for it when it is needed.
axil_error out_of_memory{"out of memory", ErrorKind::MemoryLimit};

/// No exception may cross into C.
template <class Work>
axil_error* guarded(const Work& work) noexcept try {
  try {
    work();
    return nullptr;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Error& error) {
    return new axil_error{error.what(), error.kind()};
  } catch (const std::exception& error) {
    return new axil_error{error.what()};
  }
} catch (const std::bad_alloc&) {
  return &out_of_memory;
}

template <class T>
T* given(T* pointer, const char* argument) {
  check(pointer != nullptr, "the argument `{}` is null", argument);
  return pointer;
}

template <class T>
std::span<T> given(T* pointer, size_t count, const char* argument) {
  return {count == 0 ? pointer : given(pointer, argument), count};
}

/// Hands the caller a new handle with what `make` returns.
template <class Handle, class Make>
axil_error* create(Handle** result, const Make& make) {
  return guarded([&] {
    check(result != nullptr, "the argument for the result is null");
    *result = new Handle{make()};
  });
}

DType to_dtype(axil_dtype dtype) {
  check(dtype > AXIL_UNDEFINED && dtype <= AXIL_STRING, "{} is not an element type", dtype);
  return static_cast<DType>(dtype);
}

Shape to_shape(const int64_t* sizes, int rank) {
  check(rank >= 0 && rank <= kMaxRank, "a rank must be from 0 to {}, not {}", kMaxRank, rank);
  const std::span shape = given(sizes, rank, "shape");
  return {shape.begin(), shape.end()};
}

Tensor borrow(axil_dtype type, Geometry geometry, const void* data) {
  const DType dtype = to_dtype(type);
  check(dtype != DType::String, "strings have no buffer: use axil_tensor_set_string and _get_string");
  check(data != nullptr || geometry.size() == 0, "the elements are null");
  check(reinterpret_cast<uintptr_t>(data) % size_of(dtype) == 0, "the elements are not aligned for {}",
        dtype);
  return {dtype, std::move(geometry), const_cast<void*>(data)};
}

/// The caller's buffer, in the shape of `tensor`.
Tensor buffer_for(const Tensor& tensor, axil_dtype dtype, size_t count, const void* buffer) {
  check(tensor.dtype() != DType::String, "the tensor holds strings, not numbers");
  check(count == static_cast<size_t>(tensor.size()), "the tensor {} has {} elements, not {}", tensor.shape(),
        tensor.size(), count);
  return borrow(dtype, Geometry::dense(tensor.shape()), buffer);
}

std::string& string_at(const axil_tensor* handle, size_t index) {
  const Tensor& tensor = given(handle, "tensor")->tensor;
  check(tensor.dtype() == DType::String, "the tensor holds {}, not strings", tensor.dtype());
  check(index < static_cast<size_t>(tensor.size()), "the tensor has {} strings, so none has index {}",
        tensor.size(), index);
  return tensor.data<std::string>()[index];
}

template <class Source>
axil_model load_model(const Source& source, const axil_options* chosen) {
  const axil_options options = chosen ? *chosen : axil_options();
  axil_model loaded = watched(options.interrupt, [&] {
    const Graph graph = read(source, options.read);
    return axil_model{.model = graph.compile(options.compile), .labels = graph.labels()};
  });
  for (const Value& input : loaded.model.inputs()) loaded.inputs.push_back({input});
  for (const Value& output : loaded.model.outputs()) loaded.outputs.push_back({output});
  return loaded;
}

Inputs to_inputs(const Model& model, std::span<const char* const> names,
                 std::span<axil_tensor* const> tensors) {
  std::map<std::string, Sequence> by_name;
  for (size_t i = 0; i < names.size(); ++i) {
    by_name[given(names[i], "names[i]")].push_back(given(tensors[i], "inputs[i]")->tensor);
  }
  Inputs inputs;
  for (const auto& [name, items] : by_name) {
    const auto declared = std::ranges::find(model.inputs(), name, &Value::name);
    const bool sequence = declared != model.inputs().end() && declared->sequence;
    check(sequence || items.size() == 1, "input {} is given twice", quote(name));
    inputs[name] = sequence ? Datum(items) : Datum(items[0]);
  }
  return inputs;
}

}  // namespace

const char* axil_version() { return AXIL_VERSION; }

const char* axil_error_message(const axil_error* error) { return error ? error->message.c_str() : ""; }

int32_t axil_error_kind(const axil_error* error) {
  return static_cast<int32_t>(error ? error->kind : ErrorKind::Other);
}

int axil_error_is_cancelled(const axil_error* error) {
  return axil_error_kind(error) == AXIL_ERROR_CANCELLED;
}

void axil_error_free(axil_error* error) {
  if (error != &out_of_memory) delete error;
}

axil_error* axil_tensor_create(axil_dtype dtype, const int64_t* shape, int rank, axil_tensor** tensor) {
  return create(tensor, [&] { return Tensor::zeros(to_dtype(dtype), to_shape(shape, rank)); });
}

axil_error* axil_tensor_wrap(axil_dtype dtype, const int64_t* shape, const int64_t* strides, int rank,
                             void* data, axil_tensor** tensor) {
  return create(tensor, [&] {
    Geometry geometry = Geometry::dense(to_shape(shape, rank));
    element_count(geometry.shape);
    if (strides) geometry.strides.assign(strides, strides + rank);
    return borrow(dtype, std::move(geometry), data);
  });
}

void axil_tensor_free(axil_tensor* tensor) { delete tensor; }

axil_dtype axil_tensor_dtype(const axil_tensor* tensor) {
  return static_cast<axil_dtype>(tensor->tensor.dtype());
}

int axil_tensor_rank(const axil_tensor* tensor) { return tensor->tensor.rank(); }

const int64_t* axil_tensor_shape(const axil_tensor* tensor) { return tensor->tensor.shape().data(); }

const int64_t* axil_tensor_strides(const axil_tensor* tensor) { return tensor->tensor.strides().data(); }

size_t axil_tensor_size(const axil_tensor* tensor) { return tensor->tensor.size(); }

void* axil_tensor_data(const axil_tensor* tensor) {
  return tensor->tensor.dtype() == DType::String ? nullptr : tensor->tensor.bytes();
}

axil_error* axil_tensor_read(const axil_tensor* tensor, axil_dtype dtype, size_t count, void* buffer) {
  return guarded([&] {
    const Tensor target = buffer_for(given(tensor, "tensor")->tensor, dtype, count, buffer);
    target.copy_from(tensor->tensor.cast(target.dtype()));
  });
}

axil_error* axil_tensor_write(axil_tensor* tensor, axil_dtype dtype, size_t count, const void* buffer) {
  return guarded([&] {
    const Tensor& target = given(tensor, "tensor")->tensor;
    target.copy_from(buffer_for(target, dtype, count, buffer).cast(target.dtype()));
  });
}

axil_error* axil_tensor_get_string(const axil_tensor* tensor, size_t index, const char** text,
                                   size_t* length) {
  return guarded([&] {
    const std::string& element = string_at(tensor, index);
    *given(text, "text") = element.c_str();
    if (length) *length = element.size();
  });
}

axil_error* axil_tensor_set_string(axil_tensor* tensor, size_t index, const char* text, size_t length) {
  return guarded([&] {
    const std::span letters = given(text, length, "text");
    string_at(tensor, index).assign(letters.begin(), letters.end());
  });
}

size_t axil_list_size(const axil_list* list) { return list->arrays.size(); }

const char* axil_list_name(const axil_list* list, size_t index) {
  return index < list->arrays.size() ? list->arrays[index].name.c_str() : nullptr;
}

axil_error* axil_list_get(const axil_list* list, size_t index, axil_tensor** tensor) {
  return create(tensor, [&] {
    const size_t size = given(list, "list")->arrays.size();
    check(index < size, "the list has {} tensors, so none has index {}", size, index);
    return list->arrays[index].tensor;
  });
}

axil_error* axil_list_find(const axil_list* list, const char* name, axil_tensor** tensor) {
  return create(tensor, [&] {
    const auto found = std::ranges::find(given(list, "list")->arrays, given(name, "name"), &NamedArray::name);
    check(found != list->arrays.end(), "the list has no tensor {}", quote(name));
    return found->tensor;
  });
}

void axil_list_free(axil_list* list) { delete list; }

axil_error* axil_options_create(axil_options** options) {
  return create(options, [] { return axil_options(); });
}

void axil_options_free(axil_options* options) { delete options; }

axil_error* axil_options_set_weights(axil_options* options, const char* path) {
  return guarded([&] { given(options, "options")->read.weights = given(path, "path"); });
}

axil_error* axil_options_set_normalizer(axil_options* options, int is_applied) {
  return guarded([&] { given(options, "options")->read.normalizer = is_applied != 0; });
}

axil_error* axil_options_describe_input(axil_options* options, const char* name, axil_dtype dtype,
                                        const int64_t* shape, int rank, const char* layout) {
  return guarded([&] {
    given(name, "name");
    Dims sizes;
    for (const int64_t size : to_shape(shape, rank)) {
      sizes.push_back(size == AXIL_ANY ? Dim::symbol(str("{}_{}", name, sizes.size())) : Dim(size));
    }
    const bool typed = dtype != AXIL_UNDEFINED;
    const DataDesc input(name, sizes, typed ? to_dtype(dtype) : DType::Float32, Layout(layout ? layout : ""));
    given(options, "options")->read.describe(input);
    if (!typed) options->read.dtypes.erase(name);
  });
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

axil_error* axil_options_set_load_timeout(axil_options* options, double seconds) {
  return guarded([&] { given(options, "options")->interrupt.timeout.emplace(seconds); });
}

axil_error* axil_model_load(const char* path, const axil_options* options, axil_model** model) {
  return create(model, [&] { return load_model(std::filesystem::path(given(path, "path")), options); });
}

axil_error* axil_model_load_bytes(const void* bytes, size_t size, const axil_options* options,
                                  axil_model** model) {
  return create(
      model, [&] { return load_model(given(static_cast<const std::byte*>(bytes), size, "bytes"), options); });
}

void axil_model_free(axil_model* model) { delete model; }

const axil_value* axil_model_input(const axil_model* model, size_t index) {
  return index < model->inputs.size() ? &model->inputs[index] : nullptr;
}

const axil_value* axil_model_output(const axil_model* model, size_t index) {
  return index < model->outputs.size() ? &model->outputs[index] : nullptr;
}

const char* axil_model_label(const axil_model* model, size_t index) {
  return index < model->labels.size() ? model->labels[index].c_str() : nullptr;
}

const char* axil_value_name(const axil_value* value) { return value->value.name.c_str(); }

axil_dtype axil_value_dtype(const axil_value* value) { return static_cast<axil_dtype>(value->value.dtype); }

int axil_value_rank(const axil_value* value) {
  return value->value.shape ? static_cast<int>(value->value.shape->size()) : AXIL_ANY;
}

int64_t axil_value_size(const axil_value* value, int axis) {
  if (axis < 0 || axis >= axil_value_rank(value)) return AXIL_ANY;
  const Dim& size = (*value->value.shape)[axis];
  return size.is_constant() ? size.value() : int64_t{AXIL_ANY};
}

const char* axil_value_layout(const axil_value* value) { return value->value.layout.letters().c_str(); }

axil_error* axil_model_run(const axil_model* model, const char* const* names, axil_tensor* const* inputs,
                           size_t count, axil_list** outputs) {
  return axil_model_run_until(model, names, inputs, count, INFINITY, nullptr, nullptr, outputs);
}

axil_error* axil_model_run_until(const axil_model* model, const char* const* names,
                                 axil_tensor* const* inputs, size_t count, double seconds,
                                 int (*cancelled)(void*), void* context, axil_list** outputs) {
  return create(outputs, [&] {
    Interrupt interrupt;
    if (seconds != INFINITY) interrupt.timeout.emplace(seconds);
    if (cancelled) interrupt.cancelled = [=] { return cancelled(context) != 0; };
    const Model& loaded = given(model, "model")->model;
    return to_arrays(loaded.run(
        to_inputs(loaded, given(names, count, "names"), given(inputs, count, "inputs")), interrupt));
  });
}

axil_error* axil_nd_invoke(const char* name, axil_tensor* const* inputs, size_t input_count,
                           const char* const* keys, const char* const* values, size_t parameter_count,
                           axil_tensor* out, axil_list** results) {
  return create(results, [&] {
    std::vector<NDArray> sources, targets;
    for (const axil_tensor* input : given(inputs, input_count, "inputs")) {
      sources.push_back(input ? input->tensor : Tensor());
    }
    if (out) targets.push_back(out->tensor);
    nd::Arguments arguments;
    for (size_t i = 0; i < parameter_count; ++i) {
      arguments[given(given(keys, "keys")[i], "keys[i]")] = given(given(values, "values")[i], "values[i]");
    }
    std::vector<NamedArray> arrays;
    for (const NDArray& result : nd::invoke(given(name, "name"), sources, arguments, targets)) {
      arrays.push_back({"", result});
    }
    return arrays;
  });
}

axil_error* axil_nd_load(const char* path, axil_list** arrays) {
  return create(arrays, [&] {
    std::vector<NamedArray> loaded = read_arrays(given(path, "path"));
    for (NamedArray& array : loaded) array.tensor = array.tensor.dense();
    return loaded;
  });
}

axil_error* axil_nd_save(const char* path, const char* const* names, axil_tensor* const* arrays,
                         size_t count) {
  return guarded([&] {
    std::vector<NamedArray> named;
    for (const axil_tensor* array : given(arrays, count, "arrays")) {
      named.push_back(
          {names ? given(names[named.size()], "names[i]") : "", given(array, "arrays[i]")->tensor});
    }
    nd::save(given(path, "path"), named);
  });
}
