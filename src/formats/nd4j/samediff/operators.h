// The translations of SameDiff's operators into core operators, one file for each family.
#pragma once

#include "formats/nd4j/layers.h"
#include "formats/nd4j/samediff/network.h"
#include "ops/registry.h"

namespace axil::nd4j::samediff {

bool is_supported(const Node& node);
/// Adds core operators for a node, and returns a value for each of its outputs.
Values translate(Builder& b, const Node& node, const Values& inputs);

/// The position of the input that a loss judges. Nothing for any other operator.
std::optional<size_t> prediction_of_loss(const Node& node);

// A tensor array is a tensor with one more axis. Until it is written to, that is [length, 0].
bool makes_tensor_array(const Node& node);
bool uses_tensor_array(const Node& node);
/// The array, or if it has not been written to, as many elements of zeros.
Expr with_elements(const Expr& array, const Dims& shape, DType dtype);

/// One use of an operator. Asking for an input or argument that is missing throws, unless there is a default.
class SameDiffOp {
 public:
  SameDiffOp(Builder& builder, const Node& from, const Values& inputs)
      : b(builder), node(from), inputs_(inputs) {}

  size_t count() const { return inputs_.size(); }
  Expr in(size_t index = 0) const;
  Expr optional(size_t index) const { return index < count() ? in(index) : Expr(); }
  Exprs all() const;

  int64_t integer(size_t index, std::optional<int64_t> fallback = {}) const;
  /// The integer arguments from `first` on.
  Integers integers(size_t first = 0) const;
  Integers integers(size_t first, size_t count) const;
  /// An input's elements, or if there is no such input, the integer arguments from `first` on.
  Integers integers_in(size_t input, size_t first = 0) const;
  /// The same for sizes, which data may decide.
  Dims sizes_in(size_t input, size_t first = 0, bool is_signed = false) const;
  double real(size_t index, std::optional<double> fallback = {}) const;
  bool boolean(size_t index, bool fallback = false) const {
    return index < node.bools.size() ? node.bools[index] : fallback;
  }
  bool flag(std::string_view property) const;
  /// An integer argument as an axis of the first input.
  int axis(size_t index, std::optional<int64_t> fallback = {}) const {
    return normalize_axis(integer(index, fallback), in().rank());
  }
  /// The type that the file gives the first result.
  DType result_type() const;
  /// The second operand of a "scalar" operator, wherever it is kept.
  Expr operand() const;
  Expr number(double value, DType dtype) const { return scalar(b, value, dtype); }

  Builder& b;
  const Node& node;

 private:
  const Values& inputs_;
};

/// By all the names that ND4J has had for an operator.
using Translations = ops::Registry<const SameDiffOp>;

void add_arithmetic(Translations& t);
void add_functions(Translations& t);
void add_indexing(Translations& t);
void add_losses(Translations& t);
void add_products(Translations& t);
void add_recurrence(Translations& t);
void add_reductions(Translations& t);
void add_shapes(Translations& t);
void add_tensor_arrays(Translations& t);
void add_windows(Translations& t);

// What several families share.

/// In float32, if it is not a float already.
Expr as_float(const Expr& x);
/// Both in a type that holds either.
std::pair<Expr, Expr> promoted(const Expr& x, const Expr& y);
/// ND4J's lists of axes stand for all axes if they are empty, or hold the largest int32.
Integers axes_or_all(Integers axes, int rank);

}  // namespace axil::nd4j::samediff
