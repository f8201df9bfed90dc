// What the translation of an operator sees.
#pragma once

#include <span>

#include "formats/mxnet/attributes.h"
#include "ops/expr.h"

namespace axil::mxnet {

using namespace expr;
using ir::Builder, ir::Value, ir::Values;

struct Symbol;
using SymbolPtr = std::shared_ptr<const Symbol>;

/// One use of an operator: its parameters, its inputs, and where its core operators go.
class MxnetOp : public Attributes {
 public:
  MxnetOp(Builder& builder, const nd::Operator& op, const nd::Arguments& arguments, Values inputs,
          std::span<const SymbolPtr> subgraphs = {});
  virtual ~MxnetOp() = default;

  size_t count() const { return inputs_.size(); }
  /// Throws if the input is missing.
  Expr in(size_t index = 0);
  /// The same, and throws unless it has this rank.
  Expr in(size_t index, int rank);
  /// The same, and throws if it has fewer axes.
  Expr in_at_least(size_t index, int rank);
  Exprs all();
  Dims shape(size_t index = 0) { return in(index).shape(); }
  int rank(size_t index = 0) { return in(index).rank(); }
  /// The parameter as an axis of the first input.
  int axis(std::string_view name = "axis") { return normalize_axis(integer(name), rank()); }
  const SymbolPtr& subgraph(size_t index) const;

  /// An input whose shape follows from the rest, as a layer's weights do. A size that depends on a symbol is
  /// for the core operator to require. Floats are converted to `dtype`, which is by default the first
  /// input's.
  Expr weight(size_t index, const Dims& expected, DType dtype = DType::Undefined);
  /// Weights with one element for each of `channels`, which they thereby fix.
  Expr per_channel(size_t index, const Dim& channels);
  /// Requires that a value has this shape. `role` is what the message calls it.
  void require_shape(Value value, const Dims& expected, std::string_view role);

  /// Whether the input's precision yields to that of the data.
  virtual bool is_weight(size_t index) { return in(index).is_constant(); }
  /// Whether the input is a weight that has no array, and whose shape is not known yet.
  virtual bool is_open(size_t /*index*/) const { return false; }
  /// A size that is written as 0, for the operators that follow to decide.
  virtual Dim open_size(int /*axis*/) { return 0; }

  Builder& b;

 protected:
  /// Supplies an input that is open, or one to go on with in place of a weight that does not fit.
  virtual Value substitute(size_t index, Value found, const Dims& expected);

 private:
  std::string_view role(size_t index) const;

  Values inputs_;
  std::span<const SymbolPtr> subgraphs_;
};

}  // namespace axil::mxnet
