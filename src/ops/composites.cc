#include "ops/composites.h"

#include "ops/control/control.h"
#include "ops/layers/conv.h"
#include "ops/layers/normalize.h"
#include "ops/movement/indexing.h"

namespace axil::expr {

Expr softmax(const Expr& x, int axis, bool log) {
  return x.apply(ops::Softmax{normalize_axis(axis, x.rank()), log});
}

Expr selu(const Expr& x, double alpha, double scale) { return x.apply(UnaryKind::Elu, alpha) * scale; }

Expr local_response_norm(const Expr& x, int axis, int64_t size, double bias, double alpha, double beta) {
  axis = normalize_axis(axis, x.rank());
  const Dims shape = x.shape();
  const Dims plane{product(sizes_between(shape, 0, axis)), 1, shape[axis],
                   product(sizes_between(shape, axis + 1, x.rank()))};
  ops::Window window = ops::Window::of({size, 1});
  window.pads_before[0] = (size - 1) / 2;
  window.pads_after[0] = size / 2;
  const Expr wide = x.widened();
  const Expr sums =
      (wide * wide).reshape(plane).apply(ops::Pool{ops::Pool::Kind::Sum, window}).reshape(shape);
  return (wide / power(sums * alpha + bias, beta)).cast(x.dtype());
}

Expr in_blocks(const Expr& x, int64_t height, int64_t width) {
  check(height >= 1 && width >= 1, "a block cannot be {} by {}", height, width);
  x.builder().require(Condition::equal(mod(x.dim(2), height), 0), "a height that {} divides", height);
  x.builder().require(Condition::equal(mod(x.dim(3), width), 0), "a width that {} divides", width);
  return x.reshape(
      {x.dim(0), x.dim(1), floor_div(x.dim(2), height), height, floor_div(x.dim(3), width), width});
}

Expr space_to_depth(const Expr& x, int64_t block, bool channels_outermost) {
  const Expr blocks = in_blocks(x, block, block);
  return blocks.transpose(channels_outermost ? Axes{0, 1, 3, 5, 2, 4} : Axes{0, 3, 5, 1, 2, 4})
      .reshape({x.dim(0), x.dim(1) * block * block, blocks.dim(2), blocks.dim(4)});
}

Expr depth_to_space(const Expr& x, int64_t block, bool channels_outermost) {
  const Dims in = x.shape();
  const Dim area = Dim(block) * block;
  x.builder().require(Condition::equal(mod(in[1], area), 0), "channels that form blocks of {}", area);
  const Dim channels = floor_div(in[1], area);
  const Expr blocks =
      channels_outermost
          ? x.reshape({in[0], channels, block, block, in[2], in[3]}).transpose({0, 1, 4, 2, 5, 3})
          : x.reshape({in[0], block, block, channels, in[2], in[3]}).transpose({0, 3, 4, 1, 5, 2});
  return blocks.reshape({in[0], channels, in[2] * block, in[3] * block});
}

Expr one_hot(const Expr& indices, const Dim& depth, int axis) {
  const Expr positions = iota(indices.builder(), depth).along_axis(axis, indices.rank() + 1);
  return equal(indices.cast(DType::Int64).unsqueeze({axis}), positions);
}

Expr eye(Builder& b, const Dim& rows, const Dim& columns, int64_t offset) {
  return one_hot(offset == 0 ? iota(b, rows) : iota(b, rows) + Dim(offset), columns);
}

Expr take_along(const Expr& x, const Expr& indices, int axis) {
  axis = normalize_axis(axis, x.rank());
  Dims shape = x.shape();
  shape[axis] = indices.dim(axis);
  return x.apply(ops::GatherElements{axis}, {indices.expand(shape)});
}

Expr reverse_sequence(const Expr& x, const Expr& lengths, int time_axis, int batch_axis) {
  check(time_axis != batch_axis, "its time and batch axes are the same");
  const Expr ends = lengths.cast(DType::Int64).along_axis(batch_axis, x.rank());
  const Expr steps = iota(x.builder(), x.dim(time_axis)).along_axis(time_axis, x.rank());
  // A length that is negative or too large makes an index that is out of range.
  const Expr sources = where(steps < ends, ends - 1 - steps, where(ends < 0, ends - x.dim(time_axis), steps));
  return take_along(x, sources.expand(x.shape()), time_axis);
}

Exprs top_k(const Expr& x, int axis, const Dim& count, bool largest) {
  return x.apply_multi(ops::TopK{normalize_axis(axis, x.rank()), count, largest});
}

Exprs for_loop(Builder& b, const Dim& trips, const Exprs& initial,
               FunctionRef<Exprs(const Expr& iteration, const Exprs& state)> step) {
  const auto build = [&](Builder& body, Value iteration, const Values& state) {
    Values results = values_of(step({body, iteration}, exprs_of(body, state)));
    results.insert(results.begin(), scalar(body, 1, DType::Bool));
    return results;
  };
  return exprs_of(b, ops::loop(b, size_scalar(b, trips), {}, values_of(initial), build));
}

Exprs do_while(const Exprs& initial, FunctionRef<Exprs(const Exprs& state)> step) {
  Builder& b = initial[0].builder();
  const auto build = [&](Builder& body, Value, const Values& state) {
    return values_of(step(exprs_of(body, state)));
  };
  return exprs_of(b, ops::loop(b, {}, scalar(b, 1, DType::Bool), values_of(initial), build));
}

}  // namespace axil::expr
