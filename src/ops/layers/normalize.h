#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x) -> y
struct Softmax {
  static constexpr std::string_view kName = "Softmax";

  int axis;
  bool log = false;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  static Dim flops(const Signature& /*in*/, const Dims& output) { return 5 * product(output); }
  bool operator==(const Softmax&) const = default;
};

/// The softmax of one line, in place.
void softmax(std::span<double> line, bool log = false);

/// (x, scale?, bias?) -> (x - mean) / sqrt(variance + epsilon) * scale + bias, with statistics over the axes
/// from `axis` on. Scale and bias broadcast to x. Instance and group norms are this between two reshapes.
struct Norm {
  static constexpr std::string_view kName = "Norm";

  int axis;
  double epsilon;
  bool center = true;  ///< If false, the mean is taken as zero: an RMS norm.

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const;
  static Dim flops(const Signature& /*in*/, const Dims& output) { return 7 * product(output); }
  bool operator==(const Norm&) const = default;
};

}  // namespace axil::ops
