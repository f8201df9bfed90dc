#pragma once

#include "ops/common.h"

namespace axil::ops {

/// A product with weights of a few bits, which stay packed in memory.
///
/// (a [..., K], codes uint8 [N, blocks, block * bits / 8], scales [N, blocks], zeros?) -> a w' [..., N]
///
/// Each row of w is cut into blocks, and is (code - zero) * scale within one. Codes fill bytes from the low
/// bits up. The zeros are codes too, uint8 [N, ceil(blocks * bits / 8)], or else floats [N, blocks]. Without
/// them, zero is the middle code.
struct PackedMatMul {
  static constexpr std::string_view kName = "PackedMatMul";

  /// A group's scale is made for at least this magnitude, so that it can be inverted.
  static constexpr float kLeastMagnitude = 1e-35F;

  int bits;       ///< 2, 4 or 8.
  int64_t block;  ///< A multiple of 8.
  /// If not 0, each group of this many elements of `a` is first rounded to int8, with a scale that makes its
  /// largest one 127. The sums within a group are then integers.
  int64_t rounded_group = 0;

  Types infer(Inference& in) const;
  void run(const Call& call) const;
  /// w in float32, as [N, depth]. `zeros` may be undefined.
  Tensor unpack(const Tensor& codes, const Tensor& scales, const Tensor& zeros, int64_t depth) const;
  std::string describe() const;
  static Dim flops(const Signature& in, const Dims& output);
  bool operator==(const PackedMatMul&) const = default;
};

}  // namespace axil::ops
