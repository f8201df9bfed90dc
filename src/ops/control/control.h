// Control flow. A body is a graph of its own: it has its own constraints and plans, sees the symbols around
// it, and takes every outer value that it uses as an input. Build these with branch() and loop().
#pragma once

#include "base/function_ref.h"
#include "ops/common.h"

namespace axil::ops {

/// (condition, inputs of the first body..., inputs of the second...) -> the outputs of the body taken.
struct If {
  static constexpr std::string_view kName = "If";

  std::vector<Body> bodies;  ///< Then, else.

  Types infer(Inference& in) const;
  std::vector<Datum> evaluate(DynamicCall& call) const;
};

/// (trips?, condition?, carried..., captured...) -> (carried..., stacked...)
///
/// The body is (iteration, carried..., captured...) -> (condition, carried..., stacked...). It runs while
/// both the count and the condition allow. Each stacked output gains a leading axis for the iterations.
struct Loop {
  static constexpr std::string_view kName = "Loop";

  std::vector<Body> bodies;  ///< Just one.
  size_t carried = 0;

  Types infer(Inference& in) const;
  std::vector<Datum> evaluate(DynamicCall& call) const;
};

/// Adds a body's nodes to `body` and returns its results. Outer values are reached with Builder::capture().
using BranchBuilder = FunctionRef<Values(Builder& body)>;

/// If the condition is a constant, the branch that it takes is built straight into `b`. A branch that cannot
/// take these sizes becomes one that reports so if it is ever taken.
Values branch(Builder& b, Value condition, BranchBuilder then, BranchBuilder otherwise);

/// Returns the condition (a bool of one element), the carried values, then the values to stack. It is called
/// again, with more general types, if an iteration changes the shape of a carried value.
using LoopBuilder = FunctionRef<Values(Builder& body, Value iteration, const Values& carried)>;

Values loop(Builder& b, Value trips, Value condition, const Values& initial, LoopBuilder build);

}  // namespace axil::ops
