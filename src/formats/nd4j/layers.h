// The native operators that both SameDiff's nodes and DL4J's layers run on.
#pragma once

#include "ops/composites.h"
#include "ops/layers/conv.h"

namespace axil::nd4j {

using namespace expr;
using ir::Builder, ir::Value, ir::Values;

/// Requires a size. The message calls it a number of `unit`.
void require_size(const Expr& x, int axis, const Dim& size, std::string_view unit);
/// With -1 for the size that the others leave. In column-major order the first axis varies fastest.
Expr reshape(const Expr& x, Dims shape, bool column_major = false);
Expr reverse_axes(const Expr& x);

Expr mish(const Expr& x);
Expr rational_tanh(const Expr& x);
/// Neither form is the usual one: see docs/nd4j.md.
Expr gelu(const Expr& x, bool precise);
/// To mean 0 and deviation 1, with no epsilon. Elements that are all equal give 0.
Expr standardize(const Expr& x, const Integers& axes);

// Layers over [N, C, spatial...].

enum class Padding : uint8_t { Explicit, Same, Causal };

ops::Window make_window(Shape kernel, Shape strides, Shape pads, Shape dilations, Padding padding);
/// Requires that many spatial axes, and moves the channels in front of them if they come last.
Expr channels_first(const Expr& x, int spatial_rank, bool channels_last);
Expr restore_channels(const Expr& y, bool channels_last);

/// `weights` are [M, C / groups, kernel...], and `bias` may be left out.
Expr convolve(const Expr& x, const Expr& weights, const Expr& bias, const ops::Window& window,
              int64_t groups = 1);
/// `weights` are [C, multiplier, kernel...].
Expr convolve_depthwise(const Expr& x, const Expr& weights, const Expr& bias, const ops::Window& window);
/// `weights` are [C, M, kernel...]. "Same" padding multiplies each size by its stride.
Expr deconvolve(const Expr& x, const Expr& weights, const Expr& bias, ops::Window window);
Expr upsample(const Expr& x, const Integers& factors);
/// `pads` are top, bottom, left and right.
Expr space_to_batch(Expr x, int64_t block_height, int64_t block_width, const Integers& pads);

/// Each of q, k and v is [N, ..., features, T]. `mask`, which may be left out, is [N, T of the keys].
Expr attend(const Expr& q, const Expr& k, const Expr& v, const Expr& mask, bool scaled);

struct Projections {
  Expr query, key, value;  ///< [heads, head size, features]
  Expr output;             ///< [heads * head size, outputs]
};
/// [N, features, T] -> [N, heads, head size, T]
Expr split_into_heads(const Expr& x, const Expr& projection);
/// [N, heads, head size, T] -> [N, outputs, T]
Expr join_heads(const Expr& heads, const Expr& projection);
Expr attend_with_heads(const Expr& q, const Expr& k, const Expr& v, const Projections& weights,
                       const Expr& mask, bool scaled);

}  // namespace axil::nd4j
