#include "axil/pixels.h"

#include <nanobind/stl/optional.h>

#include "base/error.h"
#include "convert.h"

namespace axil::python {
namespace {

std::vector<double> to_numbers(nb::handle numbers) {
  return numbers.is_none() ? std::vector<double>() : to_tensor(numbers, DType::Float64).to_vector<double>();
}

/// NumPy would see a Pillow image's palette indices or inks, so those are turned into colours first.
Tensor to_pixels(nb::handle picture) {
  if (!nb::hasattr(picture, "getbands")) return to_tensor(picture, DType::UInt8);
  const std::string mode = to_text(nb::getattr(picture, "mode"));
  const bool is_deep = mode.starts_with('I') || mode == "F";
  return to_tensor(is_deep ? nb::borrow(picture) : picture.attr("convert")("RGBA"));
}

nb::object prepare(const Graph& graph, nb::handle picture, nb::handle input, std::optional<double> scale,
                   nb::handle mean, nb::handle deviation, bool bgr) {
  check(!input.is_none() || graph.inputs().size() == 1, "the model has {} inputs, so `input` must name one",
        graph.inputs().size());
  const std::string name = input.is_none() ? graph.inputs().front().name : to_text(input);
  const Tensor pixels = to_pixels(picture);
  const PixelOptions options{scale, to_numbers(mean), to_numbers(deviation), bgr};
  return from_tensor(without_gil([&] { return prepare_pixels(graph, name, pixels, options).tensor; }));
}

}  // namespace

void bind_pixels(nb::module_& module) {
  module.def("prepare_pixels", prepare, nb::arg("graph"), nb::arg("pixels"), nb::arg("input") = nb::none(),
             nb::kw_only(), nb::arg("scale") = nb::none(), nb::arg("mean") = nb::none(),
             nb::arg("std") = nb::none(), nb::arg("bgr") = false,
             "Gives a picture the size, channels, layout and type of an input, as `axil run` does.");
}

}  // namespace axil::python
