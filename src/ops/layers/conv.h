// Sliding windows over [N, C, spatial...] tensors with any number of spatial axes.
#pragma once

#include "ops/layers/window.h"

namespace axil::ops {

/// (x [N, C, ...], w [M, C / groups, kernel...], bias [M]?, x_zero?, w_zero?) -> [N, M, ...]
///
/// Quantised operands are as for MatMul, and then the bias is int32 too.
struct Conv {
  static constexpr std::string_view kName = "Conv";

  Window window;
  int64_t groups = 1;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  static Dim flops(const Signature& in, const Dims& output);
  bool operator==(const Conv&) const = default;
};

/// (x [N, C, ...], w [C, M / groups, kernel...], bias [M]?) -> [N, M, ...]
///
/// The full result has stride * (size - 1) + span elements on each axis. The window's padding, which must
/// be explicit, is cut from it; where that is negative, the result grows by elements that hold only the bias.
struct ConvTranspose {
  static constexpr std::string_view kName = "ConvTranspose";

  Window window;
  int64_t groups = 1;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  static Dim flops(const Signature& in, const Dims& output);
  bool operator==(const ConvTranspose&) const = default;
};

/// (x) -> y, or (y, int64 indices). A pool over whole axes is a Reduce.
struct Pool {
  static constexpr std::string_view kName = "Pool";

  enum class Kind : uint8_t {
    Max,      ///< Ignores the padding. Of no elements, it is the type's lowest finite value.
    Average,  ///< Of the real elements.
    /// Counts the padding as zeros, but not the overhang that rounding up adds.
    AverageWithPadding,
    Sum,
  };

  Kind kind;
  Window window;
  bool indices = false;  ///< For Max: where in x, flattened, each result was found.

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  Dim flops(const Signature& in, const Dims& output) const;
  bool operator==(const Pool&) const = default;
};

}  // namespace axil::ops
