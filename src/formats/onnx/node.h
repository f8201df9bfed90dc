// What a translation sees of the node that it translates.
#pragma once

#include <initializer_list>
#include <set>

#include "formats/onnx/expr.h"
#include "formats/onnx/scope.h"
#include "graph/refusal.h"

namespace axil::onnx {

// A refusal's message completes "<operator> with ...".
using ir::refuse;

/// Keeps track of what the translation looks at: a node with an input or an attribute that it has not looked
/// at is refused, since that might change the result.
class OnnxNode {
 public:
  OnnxNode(Builder& builder, const BoundNode& bound, const Values& inputs);

  Builder& builder() const { return builder_; }
  /// The version of the node's domain.
  int64_t opset() const { return bound_.opset; }

  size_t input_count() const { return bound_.proto->inputs.size(); }
  /// Throws if the input is left out.
  Expr in(size_t index = 0);
  Expr optional(size_t index);
  /// The same for operators where an empty tensor also stands for an input that is left out.
  Expr given(size_t index) { return optional(index) && in(index).size() != 0 ? in(index) : Expr(); }
  /// The inputs from `first` on, none of which may be left out.
  Exprs inputs(size_t first = 0);
  size_t output_count() const { return bound_.proto->outputs.size(); }
  bool wants(size_t output) const {
    return output < output_count() && !bound_.proto->outputs[output].empty();
  }

  // Attributes. Without a fallback, they are required.
  bool has(std::string_view name) const { return bound_.attributes.contains(name); }
  const AttributeProto& attribute(std::string_view name);
  /// For attributes that do not change the result.
  void ignore(std::initializer_list<std::string_view> names);
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {});
  /// An integer that must be at least 1.
  int64_t count(std::string_view name, std::optional<int64_t> fallback = {});
  bool flag(std::string_view name, bool fallback = false) { return integer(name, fallback) != 0; }
  /// The attribute "axis", in [0, rank).
  int axis(int rank, std::optional<int64_t> fallback = {}) {
    return normalize_axis(integer("axis", fallback), rank);
  }
  /// The fallback is a float, as it would be in a file.
  double real(std::string_view name, std::optional<float> fallback = {});
  std::string text(std::string_view name, std::optional<std::string_view> fallback = {});
  DType dtype(std::string_view name, std::optional<DType> fallback = {});
  Expr tensor(std::string_view name);
  const GraphProto& graph(std::string_view name);
  // These give `fallback` for a list that is absent or empty.
  Integers integers(std::string_view name, Integers fallback = {});
  std::vector<float> reals(std::string_view name);
  std::vector<std::string> texts(std::string_view name);

  /// The meaning of a string attribute. The first option is the default, and any other text is refused.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> options) {
    const std::string given = text(name, options.begin()->first);
    for (const auto& [spelling, meaning] : options) {
      if (spelling == given) return meaning;
    }
    refuse("{} {}", name, quote(given));
  }
  /// A list that later opsets take as an input, and earlier ones as an attribute. Left out if it is neither.
  Expr list(size_t index, std::string_view name);

  Expr wrap(Value value) const { return {builder_, value}; }
  Expr constant(const Tensor& tensor) const { return wrap(builder_.constant(tensor)); }
  template <class T>
  Expr vector(const std::vector<T>& values) const {
    return constant(Tensor::of({std::ssize(values)}, values));
  }
  Expr scalar(double value, DType dtype) const { return expr::scalar(builder_, value, dtype); }
  Expr sizes(const Dims& values) const { return size_vector(builder_, values); }
  Expr iota(const Dim& count, DType dtype = DType::Int64) const { return expr::iota(builder_, count, dtype); }

  /// Adds the nodes of one of this node's subgraphs to `body`, and returns its outputs.
  Values build(const GraphProto& graph, Builder& body, const Values& arguments) const;

  /// Checks that nothing has been overlooked, and returns one value for each of the node's outputs.
  Values finish(Values outputs) const;

 private:
  const AttributeProto& typed(std::string_view name, AttributeType type, std::string_view description);

  Builder& builder_;
  const BoundNode& bound_;
  const Values& inputs_;
  std::vector<bool> seen_inputs_;
  std::set<std::string_view> seen_attributes_;
};

}  // namespace axil::onnx
