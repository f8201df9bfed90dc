// Operators that work along one axis, or one run of axes.
#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "cpu/lowering.h"
#include "kernels/normalize.h"
#include "kernels/reduce.h"
#include "kernels/scratch.h"
#include "ops/normalize.h"
#include "ops/resize.h"
#include "tensor/indices.h"

namespace axil::cpu {
namespace {

using namespace ops;

struct RowSoftmax {
  static constexpr std::string_view kName = "RowSoftmax";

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

/// Scale and bias have one element for each of a row.
struct RowNorm {
  static constexpr std::string_view kName = "RowNorm";

  Norm norm;

  static Types infer(Inference& in) { return {in.type(0)}; }
  void run(const Call& call) const {
    const int64_t length = element_count(std::span(call.in().shape()).subspan(norm.axis));
    kernels::normalize({static_cast<float>(norm.epsilon), norm.center, floats(call, 1), floats(call, 2)},
                       floats(call, 0), call.out().data<float>(), call.in().size() / length, length,
                       call.threads);
  }
  std::string describe() const { return norm.describe(); }
  static Dim flops(const Signature& in, const Dims& output) { return Norm::flops(in, output); }
  static bool may_overwrite(size_t input) { return input == 0; }
};

/// The mean of equal elements must be that element, or a norm that is spelt out with it magnifies the
/// rounding.
void make_flat_means_exact(const float* x, int64_t length, int64_t inner, const Tensor& means) {
  constexpr float kRounding = 1e-5F;
  const int64_t count = means.size();
  float* mean = means.data<float>();
  for (int64_t start = 0; start < count; start += inner) {
    for (int64_t column = 0; column < inner; ++column, ++mean) {
      const float* line = x + start * length + column;
      if (*mean == *line || !(std::abs(*mean - *line) <= kRounding * std::abs(*line))) continue;
      int64_t equal = 1;
      while (equal < length && line[equal * inner] == *line) ++equal;
      if (equal == length) *mean = *line;
    }
  }
}

/// Over axes that are neighbours.
struct RunReduce {
  static constexpr std::string_view kName = "RunReduce";

  Reduce reduce;

  Types infer(Inference& in) const { return reduce.infer(in); }
  void run(const Call& call) const {
    if (call.in().size() == 0) return reduce.run(call);
    const int64_t inner = element_count(std::span(call.in().shape()).subspan(reduce.axes.back() + 1));
    const int64_t length = call.in().size() / call.out().size();
    const kernels::Reduction kind = reduce.kind == ReduceKind::Max   ? kernels::Reduction::Max
                                    : reduce.kind == ReduceKind::Min ? kernels::Reduction::Min
                                                                     : kernels::Reduction::Sum;
    const float scale = reduce.kind == ReduceKind::Mean ? 1 / static_cast<float>(length) : 1;
    kernels::reduce(kind, floats(call, 0), call.out().size() / inner, length, inner, scale,
                    call.out().data<float>(), call.threads);
    if (reduce.kind == ReduceKind::Mean) make_flat_means_exact(floats(call, 0), length, inner, call.out());
  }
  std::string describe() const { return reduce.describe(); }
  static Dim flops(const Signature& in, const Dims& output) { return Reduce::flops(in, output); }
};

/// A Resize of one axis.
struct Resample {
  static constexpr std::string_view kName = "Resample";

  Resize resize;

  Types infer(Inference& in) const { return resize.infer(in); }
  std::string describe() const { return resize.describe(); }

  void run(const Call& call) const {
    const Resize::Axis& axis = resize.axes[0];
    const AroundAxis from(call.in().shape(), axis.axis);
    const AroundAxis to(call.out().shape(), axis.axis);
    const Resize::Taps taps = resize.taps(axis, from.length, to.length);
    const Elements<float> weights(taps.weights.begin(), taps.weights.end());
    const float* x = floats(call, 0);
    auto* y = call.out().data<float>();
    parallel_ranges(
        to.outer * to.length, 8 + taps.width * to.inner / 4, call.threads, [&](int64_t begin, int64_t end) {
          const float** rows = kernels::scratch<const float*>(kernels::Scratch::Pointers, taps.width);
          for (int64_t i = begin; i < end; ++i) {
            const int64_t first = i % to.length * taps.width;
            for (int64_t j = 0; j < taps.width; ++j) {
              rows[j] = x + (i / to.length * from.length + taps.indices[first + j]) * to.inner;
            }
            if (taps.width == 1) {
              std::copy_n(rows[0], to.inner, y + i * to.inner);
            } else {
              kernels::blend(rows, &weights[first], taps.width, to.inner, y + i * to.inner);
            }
          }
        });
  }
};

Replacement lower_softmax(Rewriter& r, const Node& node, const Softmax& op) {
  if (!is_float32(r, node.inputs[0])) return {};
  const int rank = r.rank(node.inputs[0]);
  const Axes order = moving_axis(rank, op.axis, rank - 1);
  return transpose(r, r.add(RowSoftmax{op.log}, {transpose(r, node.inputs[0], order)}), inverse(order));
}

Replacement lower_norm(Rewriter& r, const Node& node, const Norm& op) {
  if (!is_float32(r, node.inputs[0])) return {};
  const Dims shape = r.shape(node.inputs[0]);
  const Dims row(shape.begin() + op.axis, shape.end());
  const auto fits_row = [&](ir::Value operand) {
    if (!operand) return true;
    const Dims given = r.shape(operand);
    return product(given) == product(row) && given.size() >= row.size() &&
           std::equal(row.rbegin(), row.rend(), given.rbegin());
  };
  if (fits_row(node.input(1)) && fits_row(node.input(2))) return r.add(RowNorm{op}, node.inputs);
  ir::Value y = r.add(RowNorm{op}, {node.inputs[0]});
  if (node.input(1)) y = mul(r, y, node.input(1));
  return node.input(2) ? add(r, y, node.input(2)) : y;
}

Replacement lower_reduction(Rewriter& r, const Node& node, const Reduce& op) {
  if (!is_float32(r, node.inputs[0]) || op.kind == ReduceKind::Prod || op.axes.empty()) return {};
  // One run of axes at a time, the outermost first, since that reads whole vectors.
  ir::Value y = node.inputs[0];
  for (auto begin = op.axes.begin(); begin != op.axes.end();) {
    const auto gap = std::adjacent_find(begin, op.axes.end(), [](int a, int b) { return b != a + 1; });
    const auto end = gap == op.axes.end() ? gap : gap + 1;
    y = r.add(RunReduce{{op.kind, Axes(begin, end)}}, {y});
    begin = end;
  }
  return y;
}

Replacement lower_resize(Rewriter& r, const Node& node, const Resize& op) {
  if (!is_float32(r, node.inputs[0]) || op.mapping == Resize::Mapping::Crop) return {};
  // The innermost first: most resizes enlarge, and then the last and largest pass works on the longest rows.
  std::vector<Resize::Axis> axes = op.axes;
  std::ranges::sort(axes, std::greater(), &Resize::Axis::axis);
  ir::Value y = node.inputs[0];
  for (const Resize::Axis& axis : axes) {
    Resample one{op};
    one.resize.axes = {axis};
    y = r.add(one, {y});
  }
  return y;
}

}  // namespace

Rules axis_rules() {
  return {
      rule<lower_softmax>("softmax by rows"),
      rule<lower_norm>("norm by rows"),
      rule<lower_reduction>("reduction by runs"),
      rule<lower_resize>("resize by axes"),
  };
}

}  // namespace axil::cpu
