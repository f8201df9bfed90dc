// The epilogue of the 8-bit kernels: from exact sums to floats, or to bytes again.
#pragma once

#include <cstdint>

#include "kernels/elementwise/float32.h"
#include "kernels/integer/quantize.h"

namespace axil::kernels {

/// The most rows of sums that are stored at once. They wait in L1 until then.
inline constexpr int64_t kRowsOfSums = 24;

/// A quantised tensor that is added to a quantised result, as at the end of a residual block.
struct QuantizedResidual {
  const uint8_t* term = nullptr;  ///< Null for none.
  Quantization of_term;
  Quantization of_sum;
};

/// What becomes of the sums: activation(sums * unit + bias + addend), unless they are kept as they are. To
/// be quantised, that is first multiplied by `factors`.
struct IntegerOutput {
  enum class Kind : uint8_t { Sums, Floats, Quantized };

  Kind kind;
  const int32_t* integer_bias;  ///< Part of the sums. Like the next four, null for none.
  const float* unit;
  const float* bias;
  const float* addend;
  const float* factors;
  Activation activation;
  Quantization quantization;
  QuantizedResidual residual;
  void* y;         ///< It may be the addend or the residual.
  int64_t stride;  ///< Of y, the addend and the residual.
};

/// The columns of an output that one panel of weights computes.
struct PanelOutput {
  static constexpr int64_t kMostColumns = 64;

  PanelOutput(const IntegerOutput& whole, int64_t first_column, int64_t count);

  /// What rows are stored to, and added to, can arrive while their sums are computed.
  void prefetch(int64_t first_row, int64_t rows) const;
  /// The sums are up to kRowsOfSums rows, each as wide as a panel.
  void store(const int32_t* sums, int64_t first_row, int64_t rows) const;

  alignas(64) int32_t integer_bias[kMostColumns];
  alignas(64) float unit[kMostColumns];
  alignas(64) float bias[kMostColumns];
  IntegerOutput output;  ///< As seen from the first column.
  int64_t columns;
  /// Whether the result's scale has gone into `unit` and `bias`, so that one multiply-add requantises.
  bool is_folded = false;
};

}  // namespace axil::kernels
