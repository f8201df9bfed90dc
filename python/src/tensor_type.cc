#include "axil/tensor_type.h"

#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

using Framing = TensorType::Framing;

TensorType::Size to_size(nb::handle size) {
  if (size.is_none()) return {};
  if (nb::isinstance<nb::str>(size)) return to_text(size);
  return TensorType::of({.dtype = DType::Bool, .shape = Dims{to_dim(size)}}).shape().value()[0];
}

TensorType::Sizes to_sizes(nb::handle shape) {
  check(nb::isinstance<nb::iterable>(shape) && !nb::isinstance<nb::str>(shape),
        "a shape is a tuple of numbers, names and None, not {}", type_name_of(shape));
  TensorType::Sizes sizes;
  for (const nb::handle size : shape) sizes.push_back(to_size(size));
  return sizes;
}

nb::object stated_shape_of(const TensorType& self) {
  if (!self.shape()) return nb::none();
  nb::list sizes;
  for (const TensorType::Size& size : *self.shape()) {
    const auto* number = std::get_if<int64_t>(&size);
    const auto* name = std::get_if<std::string>(&size);
    sizes.append(number != nullptr ? nb::int_(*number)
                 : name != nullptr ? nb::object(to_str(*name))
                                   : nb::none());
  }
  return nb::tuple(sizes);
}

void set_shape(TensorType& self, nb::handle shape) {
  shape.is_none() ? self.clear_shape() : self.set_shape(to_sizes(shape));
}

Framing framing(bool delimited) { return delimited ? Framing::Delimited : Framing::Plain; }
nb::bytes to_bytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

std::string from_buffer(nb::handle data) {
  check(PyObject_CheckBuffer(data.ptr()) != 0, "expected bytes, but got {}", type_name_of(data));
  return to_text(nb::bytes(data));
}

}  // namespace

void bind_tensor_type(nb::module_& module) {
  const auto delimited = nb::arg("delimited") = false;
  nb::class_<TensorType> type(
      module, "TensorType",
      "An element type, and a shape of numbers and names. None stands for what is unknown.");
  type.def(
          "__init__",
          [](TensorType* self, nb::handle dtype, nb::handle shape) {
            TensorType made(to_dtype(dtype));
            set_shape(made, shape);
            new (self) TensorType(std::move(made));
          },
          nb::arg("dtype") = nb::none(), nb::arg("shape") = nb::none())
      .def_static("of", &TensorType::of, nb::arg("value"),
                  "That of a graph's tensor. A formula becomes a name.")
      .def_prop_rw(
          "dtype", [](const TensorType& self) { return from_dtype(self.dtype()); },
          [](TensorType& self, nb::handle dtype) { self.set_dtype(to_dtype(dtype)); },
          nb::for_setter(nb::arg("dtype").none()))
      .def_prop_rw("shape", stated_shape_of, set_shape, nb::for_setter(nb::arg("shape").none()),
                   "None if the rank is unknown, and () for a scalar.")
      .def(
          "set_size", [](TensorType& self, int axis, nb::handle size) { self.set_size(axis, to_size(size)); },
          nb::arg("axis"), nb::arg("size").none())
      .def("clear_dtype", &TensorType::clear_dtype)
      .def("clear_shape", &TensorType::clear_shape)
      .def("merge", &TensorType::merge, nb::arg("other"), "Adds what `other` knows. A conflict is an error.")
      .def(
          "to_proto",
          [](const TensorType& self, bool framed) { return to_bytes(self.to_proto(framing(framed))); },
          delimited, "As an ONNX TypeProto.")
      .def_static(
          "from_proto",
          [](nb::handle data, bool framed) {
            return TensorType::from_proto(from_buffer(data), framing(framed));
          },
          nb::arg("data"), delimited)
      .def_static(
          "from_proto_stream",
          [](nb::handle data) {
            nb::list types;
            for (TensorType& each : TensorType::from_proto_stream(from_buffer(data)))
              types.append(std::move(each));
            return types;
          },
          nb::arg("data"), "Any number of delimited TypeProtos.")
      .def(
          "shape_to_proto",
          [](const TensorType& self, bool framed) { return to_bytes(self.shape_to_proto(framing(framed))); },
          delimited, "As an ONNX TensorShapeProto.")
      .def(
          "set_shape_from_proto",
          [](TensorType& self, nb::handle data, bool framed) {
            self.set_shape_from_proto(from_buffer(data), framing(framed));
          },
          nb::arg("data"), delimited)
      .def(
          "__eq__", [](const TensorType& a, const TensorType& b) { return a == b; }, nb::is_operator())
      .def("__reduce__",
           [](nb::pointer_and_handle<TensorType> self) {
             return nb::make_tuple(self.h.type(),
                                   nb::make_tuple(from_dtype(self.p->dtype()), stated_shape_of(*self.p)));
           })
      .def("__str__", [](const TensorType& self) { return to_str(to_string(self)); })
      .def("__repr__", [](const TensorType& self) {
        const nb::object dtype =
            self.dtype() == DType::Undefined ? nb::none() : nb::object(to_str(to_string(self.dtype())));
        return nb::str("TensorType({!r}, {!r})").format(dtype, stated_shape_of(self));
      });
  type.attr("__hash__") = nb::none();
}

}  // namespace axil::python
