// Operators for which the order along an axis matters: TopK and running sums.
#include <algorithm>

#include "base/parallel.h"
#include "base/rounding.h"
#include "cpu/element_types.h"
#include "cpu/lowering.h"
#include "kernels/reduce.h"
#include "kernels/selection.h"
#include "ops/movement/indexing.h"
#include "ops/plain.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// Neighbouring lines that one task takes together.
constexpr int64_t kLinesAtOnce = 256;

/// (x) -> the indices of a TopK.
struct SelectTop {
  static constexpr std::string_view kName = "SelectTop";
  static bool is_tuned() { return true; }

  TopK top;

  Types infer(Inference& in) const { return {top.infer(in)[1]}; }
  std::string describe() const { return str("{} along axis {}", top.k, top.axis); }

  void run(const Call& call) const {
    const Tensor& x = call.in();
    const AroundAxis around(x.shape(), top.axis);
    const int64_t k = call.out().dim(top.axis);
    const bool by_columns = k == 1 && around.inner >= 8 && around.length <= INT32_MAX;
    const int64_t width = by_columns ? std::min(around.inner, kLinesAtOnce) : 1;
    const int64_t across = divide_up(around.inner, width);
    const auto size = static_cast<int64_t>(size_of(x.dtype()));
    auto* indices = call.out().data<int64_t>();
    parallel_ranges(around.outer * across, 50 + width * around.length / 2 + 30 * k, call.threads,
                    [&](int64_t begin, int64_t end) {
                      for (int64_t task = begin; task < end; ++task) {
                        const int64_t outer = task / across;
                        const int64_t column = task % across * width;
                        const kernels::Selection line{
                            x.dtype(),
                            top.largest,
                            top.last_of_equals,
                            around.length,
                            around.inner,
                            k,
                            x.bytes() + (outer * around.length * around.inner + column) * size,
                            indices + outer * k * around.inner + column};
                        if (by_columns) {
                          kernels::select_in_columns(line, std::min(width, around.inner - column));
                        } else {
                          kernels::select_in_line(line);
                        }
                      }
                    });
  }
};

/// Floats are summed in double, as long sums in float32 would drift.
struct Scan {
  static constexpr std::string_view kName = "Scan";
  static bool is_tuned() { return true; }

  Accumulate accumulate;

  Types infer(Inference& in) const { return accumulate.infer(in); }

  void run(const Call& call) const {
    const AroundAxis around(call.in().shape(), accumulate.axis);
    const int64_t width = std::min(around.inner, kLinesAtOnce);
    const int64_t across = divide_up(around.inner, width);
    parallel_ranges(around.outer * across, 2 * width * around.length, call.threads,
                    [&](int64_t begin, int64_t end) {
                      with_machine_type(call.in().dtype(), [&]<class T>(T /*zero*/) {
                        const T* x = call.in().data<T>();
                        T* y = call.out().data<T>();
                        for (int64_t task = begin; task < end; ++task) {
                          const int64_t column = task % across * width;
                          const int64_t start = task / across * around.length * around.inner + column;
                          const int64_t count = std::min(width, around.inner - column);
                          if (accumulate.product) {
                            scan_lines(x + start, y + start, around, count, std::multiplies());
                          } else {
                            scan_lines(x + start, y + start, around, count, std::plus());
                          }
                        }
                      });
                    });
  }

  template <class T, class Combine>
  void scan_lines(const T* x, T* y, const AroundAxis& around, int64_t count, Combine combine) const {
    using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
    const Total neutral = accumulate.product ? 1 : 0;
    const int64_t step = accumulate.reverse ? -around.inner : around.inner;
    const int64_t first = accumulate.reverse ? (around.length - 1) * around.inner : 0;
    // An exclusive scan is the other one, a step late.
    const int64_t delay = accumulate.exclusive ? step : 0;
    const int64_t end = first + around.length * step - delay;
    std::fill_n(y + first, count, static_cast<T>(neutral));

    if (count == 1) {
      Total total = neutral;
      for (int64_t at = first; at != end; at += step) {
        total = combine(total, static_cast<Total>(x[at]));
        y[at + delay] = static_cast<T>(total);
      }
      return;
    }
    if constexpr (std::is_same_v<T, float>) {
      if (!accumulate.product)
        return kernels::running_sums(x + first, (end - first) / step, step, count, y + first + delay);
    }
    std::array<Total, kLinesAtOnce> totals;  // NOLINT(*-member-init)
    std::fill_n(totals.begin(), count, neutral);
    for (int64_t at = first; at != end; at += step) {
      for (int64_t i = 0; i < count; ++i) {
        totals[i] = combine(totals[i], static_cast<Total>(x[at + i]));
        y[at + delay + i] = static_cast<T>(totals[i]);
      }
    }
  }
};

Replacement lower_top(Rewriter& r, const Node& node, const TopK& op) {
  const DType dtype = machine_type_for(r.dtype(node.inputs[0]));
  if (!is_machine_type(dtype)) return {};
  const ir::Value indices = r.add(SelectTop{op}, {cast(r, node.inputs[0], dtype)});
  return ir::Values{r.add(GatherElements{op.axis}, {node.inputs[0], indices}), indices};
}

Replacement lower_running_sum(Rewriter& r, const Node& node, const Accumulate& op) {
  const DType dtype = machine_type_for(r.dtype(node.inputs[0]));
  if (!is_machine_type(dtype)) return {};
  return cast(r, r.add(Scan{op}, {cast(r, node.inputs[0], dtype)}), r.dtype(node.inputs[0]));
}

}  // namespace

Rules ordering_rules() { return {rule<lower_top>("selection"), rule<lower_running_sum>("scan")}; }

}  // namespace axil::cpu
