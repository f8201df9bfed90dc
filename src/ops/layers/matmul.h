#pragma once

#include <limits>

#include "ops/common.h"

namespace axil::ops {

/// (a [..., M, K], b [..., K, N], a_zero?, b_zero?) -> [..., M, N]. The leading axes broadcast.
///
/// Integers of 8 bits or fewer are quantised operands: each has its zero point subtracted, which broadcasts
/// to it, and the result is int32.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";

  static Types infer(Inference& in);
  static void run(const Call& call);
  static Dim flops(const Signature& in, const Dims& output);
  bool operator==(const MatMul&) const = default;
};

/// (q [..., T, D], k [..., S, D], v [..., S, E], bias?, keep?, first?, end?, sink?) -> softmax(scores) v,
/// which is [..., T, E]. The leading axes broadcast.
///
/// The scores are where(keep, scale * q k', fill) + bias, and `keep` and `bias` broadcast to [..., T, S].
/// `first` and `end` are int64 and broadcast to [..., T, 1]: a query reads only the keys and values from
/// `first` up to `end`, so a causal mask or a sliding window needs no T by S tensor. `sink` [..., 1, 1] is
/// the score of one more key, whose value is zero.
struct Attention {
  static constexpr std::string_view kName = "Attention";

  enum Input : uint8_t { Q, K, V, Bias, Keep, First, End, Sink, kInputs };

  double scale;
  bool zero_nan_rows = false;  ///< A row of weights that would be NaN, as when all is masked, is zero.
  double fill = -std::numeric_limits<double>::infinity();
  double softcap = 0;  ///< If positive, each scaled product x becomes softcap * tanh(x / softcap).

  static Types infer(Inference& in);
  void run(const Call& call) const;
  static Dim flops(const Signature& in, const Dims& output);
  bool operator==(const Attention&) const = default;
};

}  // namespace axil::ops
