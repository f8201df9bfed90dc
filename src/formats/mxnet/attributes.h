#pragma once

#include <initializer_list>

#include "axil/ndarray.h"
#include "graph/refusal.h"

namespace axil::mxnet {

using Bounds = std::vector<std::optional<int64_t>>;

/// A tuple of integers in any of MXNet's spellings: (3, 3), [3,3], (3L,), a bare 3, or None for no elements.
std::optional<Shape> parse_ints(std::string_view text);

/// The parameters of one use of an operator: what was given, and the table's defaults for the rest.
class Attributes {
 public:
  /// Throws if a parameter is unknown, missing or malformed.
  Attributes(const nd::Operator& op, const nd::Arguments& given);

  const nd::Operator& op() const { return op_; }
  const nd::Arguments& given() const { return given_; }
  /// Whether the operator has a parameter of this name.
  bool takes(std::string_view name) const;

  std::string_view text(std::string_view name) const;
  /// False if the value is None.
  bool has(std::string_view name) const { return text(name) != "None"; }
  bool flag(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  int64_t positive(std::string_view name) const;
  double real(std::string_view name) const;
  Shape ints(std::string_view name) const;
  /// Exactly `count` integers. An empty tuple stands for `fill` in every place, if that is given.
  Shape ints(std::string_view name, size_t count, std::optional<int64_t> fill = {}) const;
  std::vector<double> reals(std::string_view name) const;
  std::vector<double> reals(std::string_view name, size_t count) const;
  Bounds bounds(std::string_view name) const;
  /// `otherwise` stands for None.
  DType dtype(std::string_view name, DType otherwise = DType::Float32) const;
  /// The text, which must be one of `options`.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> options) const;

  /// Throws an ir::Refusal for this parameter's value.
  [[noreturn]] void refuse(std::string_view name) const;

 private:
  template <class T>
  T expect(std::optional<T> parsed, std::string_view name, std::string_view what) const;
  void validate(const nd::Parameter& parameter) const;

  const nd::Operator& op_;
  const nd::Arguments& given_;
};

}  // namespace axil::mxnet
