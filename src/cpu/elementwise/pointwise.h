#pragma once

#include <variant>

#include "cpu/elementwise/loops.h"

namespace axil::cpu {

/// A chain of elementwise operators, run as one pass over blocks that stay in L1. Inputs broadcast.
struct Pointwise {
  static constexpr std::string_view kName = "Pointwise";
  static constexpr size_t kMaxInputs = Loops::kMaxInputs;
  static constexpr size_t kMaxSteps = 12;

  /// An input of the node, or the result of an earlier step. Each result is used by just one later step.
  struct Source {
    bool is_input;
    int index;
  };
  /// The operands of these two are x, and perhaps a scale and a zero point, which are inputs of one element.
  struct Dequantize {};  ///< Its x is an input.
  struct Quantize {};  ///< Always the last step.
  struct Step {
    std::variant<kernels::Activation, kernels::Arithmetic, Dequantize, Quantize> function;
    std::vector<Source> operands;
    std::string name;
  };

  Type type;
  std::vector<Step> steps;  ///< The last one gives the output.

  Types infer(Inference& /*in*/) const { return {type}; }
  void run(const Call& call) const;
  std::string describe() const;
  Dim flops(const Signature& /*in*/, const Dims& output) const { return product(output) * std::ssize(steps); }
  static Access access(size_t /*input*/) { return Access::Strided; }
  static bool may_overwrite(size_t /*input*/) { return true; }
  /// Constants that get here are quantised weights, which stay so.
  static bool foldable() { return false; }
};

}  // namespace axil::cpu
