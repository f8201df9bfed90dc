#include <cmath>

#include "base/budget.h"
#include "base/parallel.h"
#include "base/rounding.h"
#include "base/watch.h"
#include "cpu/conv/windows.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// A max pool of [N, C, spatial...] that also tells where each result was found.
struct ArgMaxPool {
  static constexpr std::string_view kName = "ArgMaxPool";
  static bool is_tuned() { return true; }

  Pool pool;

  Types infer(Inference& in) const { return pool.infer(in); }
  std::string describe() const { return pool.describe(); }
  Dim flops(const Signature& in, const Dims& output) const { return pool.flops(in, output); }

  void run(const Call& call) const {
    const kernels::Windows windows =
        windows_of(pool.window, as_planes(call.in().shape()), as_planes(call.out().shape()));
    const kernels::WindowAxis x = windows.x;
    const float* image = floats(call, 0);
    parallel_ranges(windows.rows(), 3 * x.output * windows.taps(), call.threads,
                    [&](int64_t begin, int64_t end) {
                      Elements<const float*> rows(windows.tap_rows());
                      for (int64_t row = begin; row < end; ++row) {
                        checkpoint();
                        float* values = call.out(0).data<float>() + row * x.output;
                        int64_t* found = call.out(1).data<int64_t>() + row * x.output;
                        std::fill_n(values, x.output, std::numeric_limits<float>::lowest());
                        std::fill_n(found, x.output, -1);
                        windows.input_rows(image, row, rows.data());
                        for (const float* line : rows) {
                          for (int64_t tap = 0; tap < x.kernel && line != nullptr; ++tap)
                            take_tap(image, line - image, x, tap, values, found);
                        }
                      }
                    });
  }

  /// Without branches on the data, which no CPU could predict.
  static void take_tap(const float* image, int64_t line, const kernels::WindowAxis& x, int64_t tap,
                       float* values, int64_t* found) {
    const int64_t first = std::max<int64_t>(divide_up(-x.at(0, tap), x.stride), 0);
    const int64_t last = std::min(divide_up(x.input - x.at(0, tap), x.stride), x.output);
    for (int64_t i = first, at = line + x.at(first, tap); i < last; ++i, at += x.stride) {
      const int64_t wins =
          -static_cast<int64_t>(static_cast<int>(found[i] < 0) | static_cast<int>(image[at] > values[i]) |
                                static_cast<int>(std::isnan(image[at])));
      found[i] ^= (found[i] ^ at) & wins;
      values[i] = image[found[i]];
    }
  }
};

Replacement lower_pool_with_indices(Rewriter& r, const Node& node, const Pool& op) {
  const bool fits = op.indices && is_float32(r, node.inputs[0]) && suits_kernels(op.window);
  return fits ? r.add_multi(ArgMaxPool{op}, node.inputs) : ir::Values{};
}

}  // namespace

Rules arg_max_pool_rules() { return {rule<lower_pool_with_indices>("pool with indices")}; }

}  // namespace axil::cpu
