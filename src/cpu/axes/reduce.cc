#include "kernels/reduce.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/element_types.h"
#include "cpu/lowering.h"
#include "kernels/elementwise/loops.h"
#include "kernels/scratch.h"
#include "ops/movement/sizes.h"
#include "ops/plain.h"

namespace axil::cpu {
namespace {

using namespace ops;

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

/// In float32, over axes that are neighbours.
struct RunReduce {
  static constexpr std::string_view kName = "RunReduce";
  static bool is_tuned() { return true; }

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

/// (x) -> (least, greatest) of a whole float32 tensor. Dynamic quantisation needs both, and its two
/// reductions become one step, as any equal nodes do.
struct MinAndMax {
  static constexpr std::string_view kName = "MinAndMax";
  static bool is_tuned() { return true; }

  bool operator==(const MinAndMax&) const = default;

  static Types infer(Inference& in) { return Types(2, {DType::Float32, Dims(in.shape(0).size(), 1)}); }
  static void run(const Call& call) {
    const kernels::Extremes found =
        call.in().size() == 0 ? kernels::Extremes{HUGE_VALF, -HUGE_VALF}
                              : kernels::extremes_of(floats(call, 0), call.in().size(), call.threads);
    *call.out(0).data<float>() = found.least;
    *call.out(1).data<float>() = found.greatest;
  }
};

/// A sum, a product, a least or a greatest over neighbouring axes, in any type that has elementwise loops.
struct TypedReduce {
  static constexpr std::string_view kName = "TypedReduce";
  static bool is_tuned() { return true; }

  /// Elements that a task folds its rows into.
  static constexpr int64_t kBand = 512;

  Reduce reduce;
  kernels::BinaryLoop combine;

  Types infer(Inference& in) const { return reduce.infer(in); }
  std::string describe() const { return reduce.describe(); }
  static Dim flops(const Signature& in, const Dims& output) { return Reduce::flops(in, output); }

  void run(const Call& call) const {
    if (call.in().size() == 0) return reduce.run(call);
    const auto size = static_cast<int64_t>(size_of(call.in().dtype()));
    const int64_t inner = element_count(std::span(call.in().shape()).subspan(reduce.axes.back() + 1));
    const int64_t length = call.in().size() / call.out().size();
    const int64_t bands = divide_up(inner, kBand);
    const int64_t cost = 50 + length * std::min(inner, kBand) / 3;
    parallel_ranges(call.out().size() / inner * bands, cost, call.threads, [&](int64_t begin, int64_t end) {
      auto* totals = kernels::scratch<std::byte>(kernels::Scratch::Task, kBand * size);
      for (int64_t task = begin; task < end; ++task) {
        const int64_t column = task % bands * kBand;
        const int64_t width = std::min(kBand, inner - column);
        fold(call.in().bytes() + (task / bands * length * inner + column) * size, length, inner, width, size,
             totals);
        std::copy_n(totals, width * size, call.out().bytes() + (task / bands * inner + column) * size);
      }
    });
  }

  /// Short rows are taken several at a time, as one long one, whose halves are then folded onto each other.
  void fold(const std::byte* x, int64_t rows, int64_t stride, int64_t width, int64_t size,
            std::byte* totals) const {
    int64_t together = width == stride ? std::clamp<int64_t>(rows / 2, 1, kBand / width) : 1;
    std::copy_n(x, together * width * size, totals);
    for (int64_t row = together; row < rows; row += together)
      combine(totals, x + row * stride * size, totals, std::min(together, rows - row) * width);
    for (; together > 1; together = divide_up(together, 2))
      combine(totals, totals + divide_up(together, 2) * width * size, totals, together / 2 * width);
  }
};

/// One run of axes at a time, the outermost first, since that reads whole vectors.
template <class Step>
ir::Value reduce_by_runs(Rewriter& r, ir::Value x, const Reduce& op, Step step) {
  for (auto begin = op.axes.begin(); begin != op.axes.end();) {
    const auto gap = std::adjacent_find(begin, op.axes.end(), [](int a, int b) { return b != a + 1; });
    const auto end = gap == op.axes.end() ? gap : gap + 1;
    step.reduce = {op.kind, Axes(begin, end)};
    x = r.add(step, {x});
    begin = end;
  }
  return x;
}

ir::Value mean_by_sum(Rewriter& r, ir::Value x, const Reduce& op) {
  const bool is_real = is_float(r.dtype(x));
  const ir::Value sum =
      r.add(Reduce{ReduceKind::Sum, op.axes}, {cast(r, x, is_real ? DType::Float64 : DType::Int64)});
  const Dim count = product(permuted(r.shape(x), op.axes));
  return cast(r, div(r, sum, size_scalar(r, is_real ? count : max(count, 1), r.dtype(sum))), r.dtype(x));
}

/// A kernel would spend its time between the rows, so each column is an operand of a chain.
Replacement unroll_short_rows(Rewriter& r, const Node& node, const Reduce& op) {
  constexpr int64_t kLongestRow = 4;
  const ir::Value x = node.inputs[0];
  if (op.axes != Axes{r.rank(x) - 1} || r.rank(x) < 2 || !is_machine_type(r.dtype(x))) return {};
  const Dim length = r.dim(x, -1);
  const bool is_short = length.is_constant() && length.value() >= 2 && length.value() <= kLongestRow;
  if (!is_short || op.kind == ReduceKind::Mean || op.kind == ReduceKind::Prod) return {};
  const BinaryKind step = op.kind == ReduceKind::Sum   ? BinaryKind::Add
                          : op.kind == ReduceKind::Min ? BinaryKind::Min
                                                       : BinaryKind::Max;
  ir::Value y = slice(r, x, -1, 0, 1);
  for (int64_t i = 1; i < length.value(); ++i) y = binary(r, step, y, slice(r, x, -1, i, 1));
  return y;
}

Replacement lower_reduction(Rewriter& r, const Node& node, const Reduce& op) {
  const ir::Value x = node.inputs[0];
  const DType stated = r.dtype(x);
  if (op.axes.empty()) return x;
  const bool is_extreme = op.kind == ReduceKind::Min || op.kind == ReduceKind::Max;
  if (stated == DType::Float32 && is_extreme && std::ssize(op.axes) == r.rank(x) && r.uses(x) > 1)
    return r.add_multi(MinAndMax{}, {x})[op.kind == ReduceKind::Min ? 0 : 1];
  if (stated == DType::Float32 && op.kind != ReduceKind::Prod) return reduce_by_runs(r, x, op, RunReduce{});
  if (!is_machine_type(machine_type_for(stated))) return {};
  if (op.kind == ReduceKind::Mean) return mean_by_sum(r, x, op);

  const bool keeps_bytes = is_extreme && (stated == DType::Bool || stated == DType::UInt8);
  // A product's factors are taken in another order, in which float32 could overflow on the way.
  const DType dtype = keeps_bytes                ? stated
                      : stated == DType::Float32 ? DType::Float64
                                                 : machine_type_for(stated);
  using enum kernels::Arithmetic;
  const kernels::Arithmetic step = op.kind == ReduceKind::Sum    ? Add
                                   : op.kind == ReduceKind::Prod ? Mul
                                   : op.kind == ReduceKind::Min  ? Min
                                                                 : Max;
  ir::Value y =
      reduce_by_runs(r, cast(r, x, dtype), op,
                     TypedReduce{{}, kernels::binary_loop(step, keeps_bytes ? DType::UInt8 : dtype)});
  if (is_extreme && dtype != stated) {
    // The extreme of no elements is the end of the stated type's range.
    const auto [lowest, largest] = finite_range<double>(stated);
    y = binary(r, BinaryKind::Min, binary(r, BinaryKind::Max, y, lowest), largest);
  }
  return cast(r, y, stated);
}

}  // namespace

Rules reduction_rules() {
  return {rule<unroll_short_rows>("reduction of short rows"), rule<lower_reduction>("reduction by runs")};
}

}  // namespace axil::cpu
