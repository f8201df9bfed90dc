// A function and a struct of parameters for each of MXNet's operators:
//
//   NDArray swapped = nd::swapaxes(x, {.dim1 = 0, .dim2 = 2});
//   nd::Convolution({x, weight, bias}, {.kernel = {3, 3}, .num_filter = 8, .out = y});
//
// Both are made from the table in operators.inc.
#pragma once

#include <charconv>
#include <initializer_list>

#include "axil/error.h"
#include "axil/ndarray.h"

#pragma GCC visibility push(default)
namespace axil::nd {

using Bool = bool;
using Int = int64_t;
using Float = double;
using Text = std::string;
using Ints = std::vector<int64_t>;
using Floats = std::vector<double>;
using MaybeBool = std::optional<bool>;
using MaybeInt = std::optional<int64_t>;
using MaybeFloat = std::optional<double>;
using Bounds = std::vector<MaybeInt>;

inline constexpr std::nullopt_t None = std::nullopt;

/// No array, one, or several in braces.
struct Arrays : std::vector<NDArray> {
  Arrays() = default;
  Arrays(const NDArray& array) : vector{array} {}                     // NOLINT(google-explicit-constructor)
  Arrays(std::vector<NDArray> arrays) : vector(std::move(arrays)) {}  // NOLINT(google-explicit-constructor)
  Arrays(std::initializer_list<NDArray> arrays) : vector(arrays) {}
};

namespace detail {

/// The initialiser of a parameter that has no default, so it runs only if the parameter is left out.
template <class T>
T missing(const char* name) {
  throw Error(std::string("the parameter ") + name + " must be given");
}

inline std::string spell(const Text& value) { return value; }
inline std::string spell(Bool value) { return value ? "true" : "false"; }
inline std::string spell(Int value) { return std::to_string(value); }
inline std::string spell(Float value) {
  char text[32];
  return {text, std::to_chars(std::begin(text), std::end(text), value).ptr};
}
template <class T>
std::string spell(const std::optional<T>& value) {
  return value ? spell(*value) : "None";
}
template <class T>
std::string spell(const std::vector<T>& values) {
  std::string text = "(";
  for (const T& value : values) text += spell(value) + ",";
  return text + ")";
}

inline NDArray One(std::vector<NDArray> results) { return std::move(results.at(0)); }
inline NDArray View(std::vector<NDArray> results) { return One(std::move(results)); }
inline std::vector<NDArray> Many(std::vector<NDArray> results) { return results; }

}  // namespace detail

#define AXIL_PARAM(type, name, ...) type name = __VA_ARGS__;
#define AXIL_NEEDS(type, name) type name = detail::missing<type>(#name);
#define AXIL_OPERATOR(name, aliases, result, inputs, ...) \
  struct name##Param {                                    \
    __VA_ARGS__                                           \
    Arrays out = {};                                      \
  };
#include "axil/operators.inc"

#define AXIL_PARAM(type, name, ...) {#name, detail::spell(param.name)},
#define AXIL_NEEDS(type, name) AXIL_PARAM(type, name, )
#define AXIL_OPERATOR(name, aliases, result, inputs, ...)                   \
  inline auto name(const Arrays& arrays, const name##Param& param = {}) {   \
    return detail::result(invoke(#name, arrays, {__VA_ARGS__}, param.out)); \
  }
#include "axil/operators.inc"  // NOLINT(readability-duplicate-include)

}  // namespace axil::nd
#pragma GCC visibility pop
