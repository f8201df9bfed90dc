#include "axil/c/nd.h"

#include "api/c_api/handles.h"
#include "axil/ndarray.h"

using namespace axil;
using namespace axil::c_api;

namespace {

nd::Arguments to_arguments(const char* const* keys, const char* const* values, size_t count) {
  nd::Arguments arguments;
  for (size_t i = 0; i < count; ++i) {
    arguments[given(given(keys, "keys")[i], "keys[i]")] = given(given(values, "values")[i], "values[i]");
  }
  return arguments;
}

}  // namespace

axil_error* axil_nd_invoke(const char* name, axil_tensor* const* inputs, size_t input_count,
                           const char* const* keys, const char* const* values, size_t parameter_count,
                           axil_tensor* out, axil_list** results) {
  return create(results, [&] {
    std::vector<NDArray> sources, targets;
    for (const axil_tensor* input : given(inputs, input_count, "inputs")) {
      sources.push_back(input ? input->tensor : Tensor());
    }
    if (out) targets.push_back(out->tensor);
    const nd::Arguments arguments = to_arguments(keys, values, parameter_count);
    std::vector<NamedArray> arrays;
    for (const NDArray& result : nd::invoke(given(name, "name"), sources, arguments, targets)) {
      arrays.push_back({"", result});
    }
    return arrays;
  });
}

axil_error* axil_nd_view(const char* name, const axil_tensor* input, const char* const* keys,
                         const char* const* values, size_t parameter_count, axil_tensor** view) {
  return create(view, [&] {
    return nd::view(given(name, "name"), given(input, "input")->tensor,
                    to_arguments(keys, values, parameter_count));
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
