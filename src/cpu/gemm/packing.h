// The right side of a GEMM, rearranged into the panels that docs/kernels.md draws.
#pragma once

#include "cpu/lowering.h"

namespace axil::cpu {

/// What a tensor [..., panels, rows, panel width] of packed weights holds.
struct PackedWeights {
  /// Quantised elements lie several to a 32-bit word, the first row in the low bits. Others are stored
  /// singly.
  DType element = DType::Float32;
  /// For floats. Each matrix is then [1, 1, its size], as kernels/gemm/paired_weights.h lays it out.
  bool is_paired = false;

  bool is_quantized() const { return is_integer(element) && bits_of(element) < 32; }
  DType storage() const { return is_quantized() ? DType::UInt32 : element; }
  int64_t panel_width() const;
  /// As in ", in pairs, float16 weights". Empty for ordinary panels.
  std::string describe() const {
    return (is_paired ? ", in pairs" : "") + (is_half(element) ? str(", {} weights", element) : "");
  }

  /// Float32 weights in any arrangement, in 16 bits if the elements are.
  ir::Value narrowed(Rewriter& r, ir::Value weights) const;
  /// From [..., rows, columns] of the storage type, or of float32 for 16 bits. A constant is packed once, as
  /// it is loaded.
  ir::Value pack(Rewriter& r, ir::Value matrices) const;
  /// Throws unless this input of a node is such a tensor.
  void expect(Inference& in, size_t input) const;

  bool operator==(const PackedWeights&) const = default;
};

}  // namespace axil::cpu
