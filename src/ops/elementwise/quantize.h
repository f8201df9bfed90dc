// Scale and zero point broadcast to x. For blocks, reshape x so that each block is an axis.
#pragma once

#include "ops/common.h"

namespace axil::ops {

/// (x, scale, zero?) -> x / scale + zero, rounded to nearest even and held to the range of `to`.
struct Quantize {
  static constexpr std::string_view kName = "Quantize";

  DType to;
  bool saturate = true;  ///< As for Cast. Integers always saturate.

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  std::string describe() const { return to_string(to); }
  bool operator==(const Quantize&) const = default;
};

/// (x, scale, zero?) -> (x - zero) * scale, in the scale's type.
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";

  static Types infer(Inference& in);
  static void run(const Call& call);
  /// A quantised weight stays quantised, in memory and in exported files.
  static bool foldable() { return false; }
  bool operator==(const Dequantize&) const = default;
};

}  // namespace axil::ops
