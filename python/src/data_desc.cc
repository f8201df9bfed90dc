#include "axil/data_desc.h"

#include <nanobind/stl/optional.h>

#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

DType any_numpy_dtype(nb::handle type) {
  const std::string name = to_text(nb::module_::import_("numpy").attr("dtype")(type).attr("name"));
  const std::optional<DType> dtype = name == "object" ? DType::String : dtype_named(name);
  check(dtype.has_value(), "{} is not a type that a tensor can have", quote(name));
  return *dtype;
}

void construct(DataDesc* self, nb::handle name, nb::handle shape, nb::handle dtype, nb::handle layout) {
  new (self) DataDesc(to_text(name), to_shape(to_text(name), shape), any_numpy_dtype(dtype),
                      layout.is_none() ? Layout() : to_layout(layout));
}

}  // namespace

Dims to_shape(const std::string& input, nb::handle sizes) {
  check(nb::isinstance<nb::iterable>(sizes) && !nb::isinstance<nb::str>(sizes),
        "the shape of {} must be a tuple of numbers and names, not {}", quote(input), type_name_of(sizes));
  Dims shape;
  for (const nb::handle size : sizes) {
    shape.push_back(size.is_none() ? Dim::symbol(str("{}_{}", input, shape.size())) : to_dim(size));
  }
  return shape;
}

void bind_data_desc(nb::module_& module) {
  nb::class_<DataDesc>(module, "DataDesc",
                       "An input's name, shape, type and layout, for the `shapes` of `read`.")
      .def("__init__", construct, nb::arg("name"), nb::arg("shape"), nb::arg("dtype") = "float32",
           nb::arg("layout") = nb::none())
      .def_prop_ro("name", [](const DataDesc& self) { return to_str(self.name); })
      .def_prop_ro("shape", [](const DataDesc& self) { return from_shape(self.shape); })
      .def_prop_ro("dtype", [](const DataDesc& self) { return from_dtype(self.dtype); })
      .def_ro("layout", &DataDesc::layout)
      .def_prop_ro("batch_axis", &DataDesc::batch_axis,
                   "Where N is: 0 if the layout is undefined, or else None.")
      .def(
          "__eq__", [](const DataDesc& a, const DataDesc& b) { return a == b; }, nb::is_operator())
      .def("__hash__", [](const DataDesc& self) { return nb::hash(to_str(to_string(self))); })
      .def("__repr__", [](const DataDesc& self) { return to_str(to_string(self)); });
}

}  // namespace axil::python
