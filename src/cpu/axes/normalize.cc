// Softmax and norms.
#include "kernels/normalize.h"

#include <algorithm>

#include "base/parallel.h"
#include "cpu/integer/quantization.h"
#include "cpu/lowering.h"
#include "kernels/scratch.h"
#include "ops/elementwise/quantize.h"
#include "ops/expr.h"
#include "ops/layers/normalize.h"

namespace axil::cpu {
namespace {

using namespace ops;

struct RowSoftmax {
  static constexpr std::string_view kName = "RowSoftmax";
  static bool is_tuned() { return true; }

  bool log;

  static Types infer(Inference& in) { return {in.type(0)}; }
  void run(const Call& call) const {
    const int64_t length = call.in().dim(-1);
    kernels::softmax(floats(call, 0), call.out().data<float>(), call.in().size() / length, length, log,
                     call.threads);
  }
  std::string describe() const { return log ? "log" : ""; }
  static Dim flops(const Signature& in, const Dims& output) { return Softmax::flops(in, output); }
  static bool may_overwrite(size_t /*input*/) { return true; }
};

/// Scale and bias have one element for each of a row, or else for each channel, as in an instance norm.
struct RowNorm {
  static constexpr std::string_view kName = "RowNorm";
  static bool is_tuned() { return true; }

  Norm norm;
  bool is_per_channel = false;

  static Types infer(Inference& in) { return {in.type(0)}; }
  void run(const Call& call) const {
    const int64_t length = element_count(std::span(call.in().shape()).subspan(norm.axis));
    const int64_t channels = is_per_channel ? call.in().dim(norm.axis - 1) : 0;
    kernels::normalize(
        {static_cast<float>(norm.epsilon), norm.center, floats(call, 1), floats(call, 2), channels},
        floats(call, 0), call.out().data<float>(), call.in().size() / length, length, call.threads);
  }
  std::string describe() const { return norm.describe(); }
  static Dim flops(const Signature& in, const Dims& output) { return Norm::flops(in, output); }
  static bool may_overwrite(size_t input) { return input == 0; }
};

/// (x, scale?, bias?, factors?, result's scale, zero point?) -> a norm of the last axis, times the factors
/// and quantised. Each row is a float only while it is in L1.
struct QuantizedNorm {
  static constexpr std::string_view kName = "QuantizedNorm";
  static bool is_tuned() { return true; }

  Norm norm;
  DType to;

  Types infer(Inference& in) const { return {{to, in.shape(0)}}; }
  void run(const Call& call) const {
    const int64_t length = call.in().dim(-1);
    const kernels::RowNorm of_row{static_cast<float>(norm.epsilon), norm.center, floats(call, 1),
                                  floats(call, 2)};
    const kernels::Quantization quantization = quantization_of(to, &call.in(4), given(call, 5));
    auto* y = reinterpret_cast<uint8_t*>(call.out().bytes());
    parallel_ranges(call.in().size() / length, 100 + length, call.threads, [&](int64_t begin, int64_t end) {
      float* row = kernels::scratch<float>(kernels::Scratch::Handover, length);
      for (int64_t start = begin * length; start < end * length; start += length) {
        kernels::normalize(of_row, floats(call, 0) + start, row, 1, length, 1);
        kernels::quantize(quantization, row, y + start, length, floats(call, 3));
      }
    });
  }
  std::string describe() const { return str("{}, to {}", norm.describe(), to); }
  static Dim flops(const Signature& in, const Dims& output) { return Norm::flops(in, output); }
};

using expr::Expr;

Expr spelt_out(const Softmax& op, const Expr& x) {
  const Expr shifted = x - x.reduce(ReduceKind::Max, {op.axis});
  const Expr powers = shifted.apply(UnaryKind::Exp);
  if (!op.log) return powers / powers.sum({op.axis});
  // The terms that are 1 are counted apart, or they would drown a small remainder.
  const Expr is_top = equal(shifted, 0);
  const Expr excess = is_top.cast(x.dtype()).sum({op.axis}) - 1 + where(is_top, 0, powers).sum({op.axis});
  return shifted - excess.apply(UnaryKind::Log1p);
}

Expr spelt_out(const Norm& op, const Expr& x) {
  const expr::Integers axes = expr::axes_between(op.axis, x.rank());
  Expr deviation = x;
  if (op.center) {
    // The second pass takes out what rounding left of the mean, so that a flat row is zero.
    deviation = x - x.mean(axes);
    deviation = deviation - deviation.mean(axes);
  }
  return deviation / ((deviation * deviation).mean(axes) + op.epsilon).apply(UnaryKind::Sqrt);
}

Replacement lower_softmax(Rewriter& r, const Node& node, const Softmax& op) {
  if (r.dtype(node.inputs[0]) == DType::Float64) return ir::Value(spelt_out(op, {r, node.inputs[0]}));
  if (!is_float32(r, node.inputs[0])) return {};
  const int rank = r.rank(node.inputs[0]);
  const Axes order = moving_axis(rank, op.axis, rank - 1);
  return transpose(r, r.add(RowSoftmax{op.log}, {transpose(r, node.inputs[0], order)}), inverse(order));
}

Replacement lower_norm(Rewriter& r, const Node& node, const Norm& op) {
  const bool has_kernel = is_float32(r, node.inputs[0]);
  if (!has_kernel && r.dtype(node.inputs[0]) != DType::Float64) return {};
  const Dims shape = r.shape(node.inputs[0]);
  const Dims row(shape.begin() + op.axis, shape.end());
  const auto fits_row = [&](ir::Value operand) {
    if (!operand) return true;
    const Dims given = r.shape(operand);
    return product(given) == product(row) && given.size() >= row.size() &&
           std::equal(row.rbegin(), row.rend(), given.rbegin());
  };
  if (has_kernel && fits_row(node.input(1)) && fits_row(node.input(2)))
    return r.add(RowNorm{op}, node.inputs);
  const auto fits_channels = [&](ir::Value operand) {
    if (!operand) return true;
    const Dims given = r.shape(operand);
    return given.size() > row.size() && given.rbegin()[std::ssize(row)] == shape[op.axis - 1] &&
           product(given) == shape[op.axis - 1];
  };
  if (has_kernel && op.axis > 0 && fits_channels(node.input(1)) && fits_channels(node.input(2)))
    return r.add(RowNorm{op, true}, node.inputs);
  ir::Value y = has_kernel ? r.add(RowNorm{op}, {node.inputs[0]}) : spelt_out(op, {r, node.inputs[0]});
  if (node.input(1)) y = mul(r, y, node.input(1));
  return node.input(2) ? add(r, y, node.input(2)) : y;
}

Replacement quantize_norm(Rewriter& r, const Node& node, const Quantize& op) {
  const auto [source, factors] = find_equalized(r, node);
  const auto found = r.find_unshared<RowNorm>(source);
  if (!found || found->is_per_channel || found->norm.axis != r.rank(source) - 1 ||
      (factors && product(r.shape(factors)) != r.dim(source, -1)) ||
      !is_quantized_per_tensor(r, node, node.inputs[0], node.outputs[0]))
    return {};
  return r.add(QuantizedNorm{found->norm, op.to},
               {found.input(0), found.input(1), found.input(2), factors, node.inputs[1], node.input(2)});
}

}  // namespace

Rules normalization_rules() {
  return {rule<lower_softmax>("softmax by rows"), rule<lower_norm>("norm by rows"),
          rule<quantize_norm>("quantisation into a norm")};
}

}  // namespace axil::cpu
