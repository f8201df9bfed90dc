// Conversions between Python's objects and the library's. All need the GIL.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "axil/model.h"
#include "axil/tensor.h"
#include "axil/value.h"
#include "bindings.h"

namespace axil {
class Graph;
}

namespace axil::python {

/// Bytes that are not UTF-8 become surrogates, as in file names, so any text survives the round trip.
nb::str to_str(std::string_view text);
nb::list to_strs(const std::vector<std::string>& texts);
nb::dict from_metadata(const Metadata& metadata);
/// Takes str or bytes.
std::string to_text(nb::handle text);
std::string type_name_of(nb::handle object);
/// Any mapping as a dict. None gives an empty one. `what` names the argument in the error.
nb::dict to_dict(nb::handle mapping, const char* what);

/// An int if the formula is constant, else a Dim.
nb::object from_dim(const Dim& dim);
/// Takes an integer, a Dim or a symbol's name.
Dim to_dim(nb::handle size);
/// Takes what to_dim() takes for each size of an input, or None for any size.
Dims to_shape(const std::string& input, nb::handle sizes);
/// A tuple, or None for an unknown rank.
nb::object from_shape(const std::optional<Dims>& shape);
Bindings to_bindings(nb::handle sizes);
/// Takes a Layout or its letters.
Layout to_layout(nb::handle layout);
nb::list from_values(const std::vector<Value>& values);
/// The repr of something with inputs and outputs.
nb::str signature(const char* type, const std::vector<Value>& inputs, const std::vector<Value>& outputs);

/// NumPy's type: object for strings, and None for Undefined.
nb::object from_dtype(DType dtype);
/// Takes one of Axil's names for a type, or anything that numpy.dtype does. None gives Undefined.
DType to_dtype(nb::handle dtype);
/// A view of a DLPack tensor, or of anything that NumPy can make an array of. It keeps the array alive, and
/// is a copy only for strings and for misaligned or byte-swapped elements. Python's own numbers and lists
/// have no element type, so they take `preferred` if that is of their kind or a wider one.
Tensor to_tensor(nb::handle object, DType preferred = DType::Undefined);
/// A view of an object that speaks DLPack. Nothing if it does not, or if its elements cannot be viewed.
std::optional<Tensor> from_dlpack(nb::handle object);
/// A NumPy array that shares the tensor's storage and keeps it alive.
nb::object from_tensor(const Tensor& tensor);

/// None is an absent optional. A list is a sequence, and a dict a map, if `expected` says so.
Datum to_datum(nb::handle object, const Value& expected);
nb::object from_datum(const Datum& datum);
/// A list of Python's own numbers or strings, nested like the axes.
nb::list to_list(const Tensor& tensor);
/// A dict for each row.
nb::list from_maps(const Tensor& keys, const Tensor& rows);
/// Takes a Graph, a Model, or what `read` takes.
Graph to_graph(nb::handle model);
/// A mapping of arrays by name, or None.
Inputs to_inputs(const std::vector<Value>& expected, nb::handle given);
/// A dict by name, in the order of `declared`.
nb::dict from_outputs(const std::vector<Value>& declared, const Outputs& outputs);

}  // namespace axil::python
