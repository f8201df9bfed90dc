// Operators that several formats have, composed of core ones.
#pragma once

#include "base/function_ref.h"
#include "ops/expr.h"

namespace axil::expr {

Expr softmax(const Expr& x, int axis, bool log = false);
Expr selu(const Expr& x, double alpha = 1.6732632423543772, double scale = 1.0507009873554805);
/// x / (bias + alpha * the sum of the squares of `size` neighbours along `axis`) ^ beta
Expr local_response_norm(const Expr& x, int axis, int64_t size, double bias, double alpha, double beta);

/// [N, C, H, W] -> [N, C, H / height, height, W / width, width]
Expr in_blocks(const Expr& x, int64_t height, int64_t width);
/// Both are for [N, C, H, W]. The depth runs over a block's positions and then the channels, or the reverse.
Expr space_to_depth(const Expr& x, int64_t block, bool channels_outermost = false);
Expr depth_to_space(const Expr& x, int64_t block, bool channels_outermost = false);

/// Bools with a new axis of size `depth`, which are true where the position on it is the index.
Expr one_hot(const Expr& indices, const Dim& depth, int axis = -1);
/// Bools that are true on the diagonal `offset` columns to the right of the main one.
Expr eye(Builder& b, const Dim& rows, const Dim& columns, int64_t offset = 0);
/// As NumPy's take_along_axis: `indices` broadcast over the other axes.
Expr take_along(const Expr& x, const Expr& indices, int axis);
/// Reverses the first lengths[n] steps of each sequence n.
Expr reverse_sequence(const Expr& x, const Expr& lengths, int time_axis, int batch_axis);
/// The first `count` along an axis and their indices, with equal elements in their order.
Exprs top_k(const Expr& x, int axis, const Dim& count, bool largest = true);

/// `step` returns the next state, and then any values to stack. So does the loop.
Exprs for_loop(Builder& b, const Dim& trips, const Exprs& initial,
               FunctionRef<Exprs(const Expr& iteration, const Exprs& state)> step);
/// `step` returns whether to go on, and then the next state. The loop returns the last.
Exprs do_while(const Exprs& initial, FunctionRef<Exprs(const Exprs& state)> step);

}  // namespace axil::expr
