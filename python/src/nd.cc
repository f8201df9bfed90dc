// What axil.nd is built on. It works with NumPy's arrays, and the package wraps them.
#include <nanobind/stl/filesystem.h>

#include "axil/ndarray.h"
#include "convert.h"

namespace axil::python {
namespace {

/// (names, [(input, optional, repeated)], [(parameter, default as text or None)]) for each operator.
nb::list describe_operators() {
  nb::list rows;
  for (const nd::Operator& op : nd::operators()) {
    nb::list names = to_strs(op.aliases);
    names.insert(0, to_str(op.name));
    nb::list inputs, parameters;
    for (const auto& [name, optional, repeated] : op.inputs)
      inputs.append(nb::make_tuple(to_str(name), optional, repeated));
    for (const auto& [name, type, text] : op.parameters) {
      parameters.append(nb::make_tuple(to_str(name), text ? nb::object(to_str(*text)) : nb::none()));
    }
    rows.append(nb::make_tuple(names, inputs, parameters));
  }
  return rows;
}

std::vector<NDArray> to_tensors(const nb::list& arrays) {
  std::vector<NDArray> tensors;
  for (const nb::handle array : arrays) tensors.push_back(array.is_none() ? Tensor() : to_tensor(array));
  return tensors;
}

nd::Arguments to_arguments(const nb::dict& parameters) {
  nd::Arguments arguments;
  for (const auto [key, value] : parameters) arguments[to_text(key)] = to_text(value);
  return arguments;
}

nb::object view_array(nb::handle name, nb::handle array, const nb::dict& parameters) {
  return from_tensor(nd::view(to_text(name), to_tensor(array), to_arguments(parameters)));
}

nb::list invoke(nb::handle name, const nb::list& inputs, const nb::dict& parameters, const nb::list& out) {
  const nd::Arguments arguments = to_arguments(parameters);
  const std::string op = to_text(name);
  const std::vector<NDArray> sources = to_tensors(inputs);
  const std::vector<NDArray> targets = to_tensors(out);
  nb::list results;
  for (const NDArray& result : without_gil([&] { return nd::invoke(op, sources, arguments, targets); })) {
    results.append(from_tensor(result));
  }
  return results;
}

nb::list load_arrays(const std::filesystem::path& path) {
  nb::list pairs;
  for (const auto& [name, tensor] : without_gil([&] { return nd::load(path); })) {
    pairs.append(nb::make_tuple(to_str(name), from_tensor(tensor)));
  }
  return pairs;
}

void save_arrays(const std::filesystem::path& path, const nb::list& pairs) {
  std::vector<NamedArray> arrays;
  for (const nb::handle pair : pairs) arrays.push_back({to_text(pair[0]), to_tensor(pair[1])});
  without_gil([&] { nd::save(path, arrays); });
}

}  // namespace

void bind_nd(nb::module_& module) {
  module.def("operators", describe_operators);
  module.def("invoke", invoke);
  module.def("view_array", view_array);
  module.def("load_arrays", load_arrays);
  module.def("save_arrays", save_arrays);
}

}  // namespace axil::python
