// MXNet's array operators by name, and its files of arrays. nd.h adds a typed function for each operator.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "axil/arrays.h"
#include "axil/tensor.h"

#pragma GCC visibility push(default)
namespace axil {

/// MXNet's name for a tensor.
using NDArray = Tensor;

namespace nd {

struct Parameter {
  /// The Maybe types also take None, and Bounds is a tuple whose elements may be None.
  enum class Type : uint8_t { Bool, Int, Float, Text, Ints, Floats, Bounds, MaybeBool, MaybeInt, MaybeFloat };

  std::string name;
  Type type;
  std::optional<std::string> default_text;  ///< As a symbol file would spell it. Nothing if it must be given.
};

struct Operand {
  std::string name;
  bool optional = false;
  bool repeated = false;  ///< Stands for any number of arrays.
};

/// One row of the table in operators.inc.
struct Operator {
  enum class Result : uint8_t {
    One,
    View,  ///< One array, which only picks or rearranges the input's elements. See view().
    Many,  ///< As many arrays as the parameters call for.
  };

  std::string name;
  std::vector<std::string> aliases;
  Result result;
  std::vector<Operand> inputs;
  std::vector<Parameter> parameters;
};

const std::vector<Operator>& operators();

/// Values for parameters, as a symbol file would spell them: {{"kernel", "(3, 3)"}, {"no_bias", "true"}}.
using Arguments = std::map<std::string, std::string, std::less<>>;

/// Runs an operator at once. As in MXNet, the results share no memory with the inputs. If `out` is not empty,
/// they are written to its arrays and those are returned. They must have the results' shapes and types, and
/// may overlap the inputs.
std::vector<NDArray> invoke(std::string_view name, const std::vector<NDArray>& inputs,
                            const Arguments& arguments = {}, const std::vector<NDArray>& out = {});

/// The result of an operator such as reshape or slice_axis, sharing the elements of `array` wherever strides
/// allow. MXNet's methods `x.reshape` and `x.at` do that.
NDArray view(std::string_view name, const NDArray& array, const Arguments& arguments = {});

/// Reads a .params or .nd file of any version. Sparse arrays become dense.
std::vector<NamedArray> load(const std::filesystem::path& path);
/// Writes a file that MXNet opens. Either every array has a name, or none has.
void save(const std::filesystem::path& path, const std::vector<NamedArray>& arrays);

}  // namespace nd
}  // namespace axil
#pragma GCC visibility pop
