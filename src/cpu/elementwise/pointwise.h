#pragma once

#include <bitset>
#include <variant>

#include "cpu/elementwise/loops.h"
#include "kernels/elementwise/loops.h"

namespace axil::cpu {

/// A chain of elementwise operators on any types, run as one pass over blocks that stay in L1. Inputs
/// broadcast.
struct Pointwise {
  static constexpr std::string_view kName = "Pointwise";
  static bool is_tuned() { return true; }
  static constexpr size_t kMaxInputs = Loops::kMaxInputs;
  static constexpr size_t kMaxSteps = 12;

  /// An input of the node, or the result of an earlier step. Each result is used by just one later step.
  struct Source {
    bool is_input;
    int index;
  };
  /// The operands of these two are x, and perhaps a scale and a zero point, which are inputs of one element.
  struct Dequantize {};
  struct Quantize {};
  /// Activation and Arithmetic are for float32. A Unary is for the float64 functions that the C library
  /// computes.
  using Function = std::variant<kernels::Activation, kernels::Arithmetic, kernels::UnaryLoop,
                                kernels::BinaryLoop, kernels::SelectLoop, ops::Unary, Dequantize, Quantize>;
  struct Step {
    Function function;
    std::string name;
    double cost = 0.3;               ///< Roughly, in cycles for each element.
    DType dtype = DType::Undefined;  ///< Of the result.
    std::vector<Source> operands;
  };

  Dims shape;
  std::vector<Step> steps;  ///< The last one gives the output.
  /// The inputs that are transposed. They are copied first, by squares, since a block is too flat for that.
  std::bitset<kMaxInputs> is_transposed;

  Types infer(Inference& /*in*/) const { return {{steps.back().dtype, shape}}; }
  void run(const Call& call) const;
  std::string describe() const;
  Dim flops(const Signature& /*in*/, const Dims& output) const { return product(output) * std::ssize(steps); }
  Access access(size_t input) const { return is_transposed[input] ? Access::DenseRows : Access::Strided; }
  static bool may_overwrite(size_t /*input*/) { return true; }
  /// What gets here with constant inputs would be too large as a constant.
  static bool foldable() { return false; }
};

/// The kernels' name for an operation.
kernels::Arithmetic as_arithmetic(ops::BinaryKind kind);

}  // namespace axil::cpu
