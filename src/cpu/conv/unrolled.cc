// Convolutions and pools that the float32 kernels do not take, such as those in float64. Each tap of the
// window is a strided slice of the padded input, so they are spelt out with operators that have kernels.
#include "cpu/conv/windows.h"
#include "cpu/element_types.h"
#include "ops/expr.h"
#include "ops/movement/joining.h"
#include "ops/plain.h"

namespace axil::cpu {
namespace {

using namespace ops;
using expr::Expr;

bool can_unroll(const Window& window) {
  constexpr int64_t kMostTaps = 512;
  const auto is_modest = [](int64_t pad) { return pad >= 0 && pad <= kMostTaps; };
  double taps = 1;
  for (const int64_t size : window.kernel) taps *= static_cast<double>(size);
  return window.rank() > 0 && taps <= kMostTaps && std::ranges::all_of(window.pads_before, is_modest) &&
         std::ranges::all_of(window.pads_after, is_modest) &&
         std::ranges::all_of(window.dilations, is_modest) && std::ranges::all_of(window.strides, is_modest);
}

/// For each tap, the elements of x [N, C, spatial...] under it. `output` is the shape of the result.
std::vector<Expr> slices_under_taps(Expr x, const Window& window, const Dims& output, double fill) {
  Pad pad{Dims(x.rank()), Dims(x.rank())};
  for (int i = 0; i < window.rank(); ++i) {
    const Dim missing = max(max(output[i + 2] - 1, 0) * window.strides[i] + window.span(i) - x.dim(i + 2), 0);
    const Dim half = floor_div(missing, 2);
    const bool is_explicit = window.padding == Window::Padding::Explicit;
    pad.before[i + 2] = is_explicit                                    ? Dim(window.pads_before[i])
                        : window.padding == Window::Padding::SameUpper ? half
                                                                       : missing - half;
    pad.after[i + 2] = max(missing - pad.before[i + 2], 0);
  }
  std::vector<Expr> taps{x.apply(pad, {scalar_like(x.builder(), fill, x)})};
  for (int i = 0; i < window.rank(); ++i) {
    std::vector<Expr> finer;
    for (const Expr& coarse : taps) {
      for (int64_t k = 0; k < window.kernel[i]; ++k)
        finer.push_back(coarse.slice(i + 2, k * window.dilations[i], output[i + 2], window.strides[i]));
    }
    taps = std::move(finer);
  }
  return taps;
}

Expr folded_taps(BinaryKind kind, const std::vector<Expr>& taps) {
  Expr result = taps[0];
  for (const Expr& tap : std::span(taps).subspan(1)) result = Expr::combine(kind, result, tap);
  return result;
}

/// Im2col: the windows are copied into the rows of a matrix.
Replacement unroll_convolution(Rewriter& r, const Node& node, const Conv& op) {
  const DType dtype = r.dtype(node.outputs[0]);
  if (!is_machine_type(dtype) || !can_unroll(op.window)) return {};
  const auto centred = [&](size_t operand) {
    const Expr wide = Expr(r, node.inputs[operand]).cast(dtype);
    return node.input(operand + 3) ? wide - Expr(r, node.input(operand + 3)).cast(dtype) : wide;
  };
  const Expr weights = centred(1);
  const Dims output = r.shape(node.outputs[0]);
  const Axes order = channels_last(op.window.rank() + 2);
  const Dims pixels = expr::sizes_between(permuted(output, order), 0, op.window.rank() + 1);
  const Dim depth = weights.dim(1);
  const Dim filters = floor_div(output[1], op.groups);
  const Dim taps = element_count(op.window.kernel);

  std::vector<Expr> columns = slices_under_taps(centred(0), op.window, output, 0);
  if (depth == 1 && filters == 1) {
    // Depthwise: each tap has one weight for each channel.
    const Expr by_tap = weights.reshape({op.groups, taps});
    const auto per_channel = [&](ir::Value vector) {
      return Expr(r, along_axis(r, vector, 1, op.window.rank() + 2));
    };
    for (int64_t tap = 0; tap < std::ssize(columns); ++tap)
      columns[tap] = columns[tap] * per_channel(by_tap.pick(1, tap));
    if (node.input(2)) columns.push_back(per_channel(node.input(2)));
    return ir::Value(folded_taps(BinaryKind::Add, columns));
  }
  for (Expr& column : columns)
    column = column.transpose(order).reshape(expr::joined(pixels, {op.groups, depth})).move_axis(-2, 0);
  const Expr windows = expr::concat(columns, -1).reshape({op.groups, product(pixels), taps * depth});
  const Expr matrices = weights.reshape({op.groups, filters, depth, taps}).transpose({0, 3, 2, 1});
  Expr y = matmul(windows, matrices.reshape({op.groups, taps * depth, filters}))
               .swapaxes(0, 1)
               .reshape(permuted(output, order));
  if (node.input(2)) y = y + Expr(r, node.input(2));
  return ir::Value(y.transpose(inverse(order)));
}

Replacement unroll_pool(Rewriter& r, const Node& node, const Pool& op) {
  const Expr x(r, node.inputs[0]);
  const Dims output = r.shape(node.outputs[0]);
  const bool counts_overhang =
      op.kind == Pool::Kind::AverageWithPadding && op.window.rounding != Window::Rounding::Floor;
  if (op.indices || counts_overhang || !is_machine_type(x.dtype()) || !can_unroll(op.window) ||
      (op.kind != Pool::Kind::Max && !is_float(x.dtype())))
    return {};
  const auto sum_over = [&](const Expr& image) {
    return folded_taps(BinaryKind::Add, slices_under_taps(image, op.window, output, 0));
  };
  const auto counts = [&] {
    return sum_over(
        Expr(r, full(r, expr::joined({1, 1}, expr::sizes_between(x.shape(), 2, x.rank())), 1, x.dtype())));
  };
  if (op.kind == Pool::Kind::Sum) return ir::Value(sum_over(x));
  if (op.kind == Pool::Kind::Average) return ir::Value(sum_over(x) / maximum(counts(), 1));
  if (op.kind == Pool::Kind::AverageWithPadding)
    return ir::Value(sum_over(x) / Dim(element_count(op.window.kernel)));
  const double lowest = finite_range<double>(x.dtype()).first;
  const Expr largest =
      folded_taps(BinaryKind::Max,
                  slices_under_taps(x, op.window, output, is_float(x.dtype()) ? -expr::kInfinity : lowest));
  return ir::Value(is_float(x.dtype()) ? where(counts() > 0, largest, lowest) : largest);
}

}  // namespace

Rules unrolled_window_rules() {
  return {rule<unroll_convolution>("im2col"), rule<unroll_pool>("pool tap by tap")};
}

}  // namespace axil::cpu
