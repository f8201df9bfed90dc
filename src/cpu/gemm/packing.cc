#include "cpu/gemm/packing.h"

#include "base/parallel.h"
#include "base/rounding.h"
#include "kernels/elementwise/loops.h"
#include "kernels/gemm/gemm.h"
#include "kernels/gemm/typed.h"
#include "ops/movement/joining.h"

namespace axil::cpu {
namespace {

/// For elements of four bytes, which it only moves.
struct Pack {
  static constexpr std::string_view kName = "Pack";
  static bool is_tuned() { return true; }

  static Types infer(Inference& in) {
    Dims shape = in.shape(0);
    const Dim columns = std::exchange(shape.back(), kernels::panel_width());
    shape.insert(shape.end() - 2, ceil_div(columns, kernels::panel_width()));
    return {{in.dtype(0), shape}};
  }

  static void run(const Call& call) {
    const Tensor& b = call.in();
    const std::span<const int64_t> batch = std::span(b.shape()).first(b.rank() - 2);
    const int64_t depth = b.dim(-2);
    const int64_t panels = call.out().dim(-3);
    const int64_t width = call.out().dim(-1);
    parallel_ranges(
        element_count(batch) * panels, depth * width, call.threads, [&](int64_t begin, int64_t end) {
          for (int64_t next = 0; begin < end; begin = next) {
            next = std::min(end, round_up(begin + 1, panels));
            const int64_t column = begin % panels * width;
            const float* from = reinterpret_cast<const float*>(b.bytes()) +
                                item_offset(b, 2, batch, begin / panels) + column * b.strides().back();
            kernels::pack_panels(from, depth, std::min((next - begin) * width, b.dim(-1) - column),
                                 b.strides().end()[-2], b.strides().back(),
                                 reinterpret_cast<float*>(call.out().bytes()) + begin * depth * width);
          }
        });
  }

  static Access access(size_t /*input*/) { return Access::Strided; }
  bool operator==(const Pack&) const = default;
};

/// For a constant.
struct PackInPairs {
  static constexpr std::string_view kName = "PackInPairs";
  static bool is_tuned() { return true; }

  DType element;

  Types infer(Inference& in) const {
    Dims shape = in.shape(0);
    const kernels::MatrixLayout layout{shape.end()[-2].value(), shape.back().value(), element, true};
    shape.end()[-2] = shape.back() = 1;
    shape.emplace_back(layout.size());
    return {{element, shape}};
  }

  void run(const Call& call) const {
    const Tensor& b = call.in();
    const std::span<const int64_t> batch = std::span(b.shape()).first(b.rank() - 2);
    const kernels::MatrixLayout layout{b.dim(-2), b.dim(-1), element, true};
    for (int64_t item = 0; item < element_count(batch); ++item) {
      layout.pack(b.data<float>() + item_offset(b, 2, batch, item), b.strides().end()[-2], b.strides().back(),
                  call.out().bytes() + item * layout.size() * size_of(element));
    }
  }

  static Access access(size_t /*input*/) { return Access::Strided; }
  bool operator==(const PackInPairs&) const = default;
};

/// (x) -> x in 16 bits. Unlike a Cast, it is quick when it is folded.
struct NarrowWeights {
  static constexpr std::string_view kName = "NarrowWeights";
  static bool is_tuned() { return true; }

  DType to;

  Types infer(Inference& in) const { return {{to, in.shape(0)}}; }
  void run(const Call& call) const {
    kernels::cast_loop(DType::Float32, to)(floats(call, 0), call.out().bytes(), call.out().size());
  }
  bool operator==(const NarrowWeights&) const = default;
};

}  // namespace

int64_t PackedWeights::panel_width() const {
  return size_of(element) == 8 ? kernels::typed_panel_width(element) : kernels::panel_width();
}

ir::Value PackedWeights::narrowed(Rewriter& r, ir::Value weights) const {
  return is_half(element) ? r.add_folded(NarrowWeights{element}, {weights}) : weights;
}

ir::Value PackedWeights::pack(Rewriter& r, ir::Value matrices) const {
  if (is_paired) return r.add_folded(PackInPairs{element}, {matrices});
  if (size_of(element) < 8) return narrowed(r, r.add_folded(Pack{}, {matrices}));
  Dims shape = r.shape(matrices);
  const Dim panels = ceil_div(shape.back(), panel_width());
  ops::Pad whole_panels{Dims(shape.size()), Dims(shape.size())};
  whole_panels.after.back() = panels * panel_width() - shape.back();
  shape.back() = panels;
  shape.emplace_back(panel_width());
  return ops::swapaxes(r, ops::reshape(r, r.add_folded(whole_panels, {matrices}), shape), -3, -2);
}

void PackedWeights::expect(Inference& in, size_t input) const {
  in.expect_dtype(input, storage(), "the packed weights");
  check(in.rank(input) >= 3 && (is_paired || in.shape(input).back() == panel_width()),
        "weights {} are not panels of {} columns", in.shape(input), panel_width());
}

}  // namespace axil::cpu
