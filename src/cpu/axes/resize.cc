#include "ops/layers/resize.h"

#include <algorithm>

#include "base/parallel.h"
#include "cpu/element_types.h"
#include "cpu/indexing/slices.h"
#include "cpu/last_result.h"
#include "cpu/lowering.h"
#include "kernels/reduce.h"
#include "kernels/scratch.h"
#include "kernels/transpose.h"
#include "ops/movement/views.h"
#include "ops/plain.h"

namespace axil::cpu {
namespace {

using namespace ops;

/// (x, addend?) -> a Resize of one axis, plus the addend.
struct Resample {
  static constexpr std::string_view kName = "Resample";
  static bool is_tuned() { return true; }

  struct Table {
    Resize::Taps taps;
    Elements<float> weights;
    std::vector<int64_t> outside;  ///< The results that a crop has put outside the input.
    int64_t repeats = 0;           ///< If each element is only copied this many times.
  };

  Resize resize;
  bool has_addend = false;
  LastResult<std::pair<int64_t, int64_t>, Table> tables;

  Types infer(Inference& in) const { return resize.infer(in); }
  std::string describe() const { return resize.describe() + (has_addend ? ", residual" : ""); }
  static bool may_overwrite(size_t input) { return input == 1; }

  void run(const Call& call) const {
    const int axis = resize.axes[0].axis;
    const AroundAxis from(call.in().shape(), axis);
    const AroundAxis to(call.out().shape(), axis);
    const std::shared_ptr<const Table> table =
        tables.get({from.length, to.length}, [&] { return make_table(from.length, to.length); });
    if (has_addend) return resample_and_add(call, *table, from, to);
    if (to.inner == 1 && repeat_elements(call, table->repeats)) return;
    const int64_t cost = table->taps.width * (2 + to.inner / 4);
    parallel_ranges(to.outer * to.length, cost, call.threads, [&](int64_t begin, int64_t end) {
      while (begin < end) {
        const int64_t outer = begin / to.length;
        const int64_t first = begin % to.length;
        const int64_t last = std::min(to.length, first + end - begin);
        const auto size = static_cast<int64_t>(size_of(call.in().dtype())) * to.inner;
        resample(*table, call.in().dtype(), call.in().bytes() + outer * from.length * size,
                 call.out().bytes() + outer * to.length * size, to.inner, first, last);
        begin += last - first;
      }
    });
    for (const int64_t position : table->outside) {
      const Tensor outside = call.out().slice(axis, position, 1);
      outside.copy_from(Tensor::scalar(resize.outside_value, outside.dtype()).broadcast_to(outside.shape()));
    }
  }

  static void resample_and_add(const Call& call, const Table& table, const AroundAxis& from,
                               const AroundAxis& to) {
    const int64_t width = table.taps.width;
    const int64_t cost = (width + 1) * (2 + to.inner / 4);
    parallel_ranges(to.outer * to.length, cost, call.threads, [&](int64_t begin, int64_t end) {
      const float** rows = kernels::scratch<const float*>(kernels::Scratch::Pointers, width + 1);
      float* weights = kernels::scratch<float>(kernels::Scratch::Task, width + 1);
      weights[width] = 1;
      for (int64_t row = begin; row < end; ++row) {
        const float* x = floats(call, 0) + row / to.length * from.length * to.inner;
        const int64_t first_tap = row % to.length * width;
        for (int64_t j = 0; j < width; ++j) {
          rows[j] = x + table.taps.indices[first_tap + j] * to.inner;
          weights[j] = table.weights[first_tap + j];
        }
        rows[width] = floats(call, 1) + row * to.inner;
        kernels::blend(rows, weights, width + 1, to.inner, call.out().data<float>() + row * to.inner);
      }
    });
  }

  Table make_table(int64_t from, int64_t to) const {
    Table table{resize.taps(resize.axes[0], from, to)};
    table.weights.assign(table.taps.weights.begin(), table.taps.weights.end());
    for (int64_t i = 0; i < to; ++i) {
      if (table.taps.outside[i]) table.outside.push_back(i);
    }
    const int64_t repeats = to / std::max<int64_t>(from, 1);
    bool only_repeats = table.taps.width == 1 && table.outside.empty() && repeats * from == to;
    for (int64_t i = 0; i < to && only_repeats; ++i) only_repeats = table.taps.indices[i] == i / repeats;
    table.repeats = only_repeats ? repeats : 0;
    return table;
  }

  /// Along the innermost axis, copies are like the channels of a pixel, all from one plane.
  static bool repeat_elements(const Call& call, int64_t repeats) {
    return repeats > 0 && kernels::try_transpose(size_of(call.in().dtype()), call.in().bytes(), 0, repeats,
                                                 call.in().size(), call.out().bytes(), repeats);
  }

  /// Results [first, last) along the axis, each of `inner` elements.
  static void resample(const Table& table, DType dtype, const std::byte* x, std::byte* y, int64_t inner,
                       int64_t first, int64_t last) {
    const int64_t width = table.taps.width;
    const int64_t* indices = table.taps.indices.data();
    if (width == 1)
      return copy_slices(x, indices + first, last - first, inner * static_cast<int64_t>(size_of(dtype)),
                         y + first * inner * size_of(dtype));
    if (dtype == DType::Float64)
      return interpolate(reinterpret_cast<const double*>(x), indices, table.taps.weights.data(), width, inner,
                         first, last, reinterpret_cast<double*>(y));
    const auto* from = reinterpret_cast<const float*>(x);
    auto* to = reinterpret_cast<float*>(y);
    if (inner == 1) return interpolate(from, indices, table.weights.data(), width, inner, first, last, to);
    const float** rows = kernels::scratch<const float*>(kernels::Scratch::Pointers, width);
    for (int64_t i = first; i < last; ++i) {
      for (int64_t j = 0; j < width; ++j) rows[j] = from + indices[i * width + j] * inner;
      kernels::blend(rows, &table.weights[i * width], width, inner, to + i * inner);
    }
  }

  /// Element by element. A tap of weight zero is not read.
  template <class T>
  static void interpolate(const T* x, const int64_t* indices, const T* weights, int64_t width, int64_t inner,
                          int64_t first, int64_t last, T* y) {
    const auto term = [&](int64_t tap, int64_t c) {
      return weights[tap] != 0 ? weights[tap] * x[indices[tap] * inner + c] : 0;
    };
    if (width == 2 && inner == 1) {
      for (int64_t i = first; i < last; ++i) y[i] = term(2 * i, 0) + term(2 * i + 1, 0);
      return;
    }
    for (int64_t i = first; i < last; ++i) {
      for (int64_t c = 0; c < inner; ++c) {
        T sum = 0;
        for (int64_t tap = i * width; tap < (i + 1) * width; ++tap) sum += term(tap, c);
        y[i * inner + c] = sum;
      }
    }
  }
};

/// Where the sizes do not tell, a fixed result is taken for the first step of a network, which shrinks.
bool shrinks(const Resize::Axis& axis, const Dim& from) {
  if (axis.scale != 0) return axis.scale < 1;
  return axis.size.is_constant() && (!from.is_constant() || axis.size.value() < from.value());
}

Replacement lower_resize(Rewriter& r, const Node& node, const Resize& op) {
  const DType stated = r.dtype(node.inputs[0]);
  const bool only_moves = op.filter == Resize::Filter::Nearest && op.mapping != Resize::Mapping::Crop;
  const DType dtype = only_moves                                          ? stated
                      : stated == DType::Float32 || bits_of(stated) <= 16 ? DType::Float32
                                                                          : DType::Float64;

  // The innermost axis has no whole vectors to work on, so it is resized where the others are smallest.
  const Dims shape = r.shape(node.inputs[0]);
  std::vector<Resize::Axis> axes = op.axes;
  if (op.mapping != Resize::Mapping::Crop) {
    const int rank = r.rank(node.inputs[0]);
    std::ranges::sort(axes, {}, [&](const Resize::Axis& axis) {
      return shrinks(axis, shape[axis.axis]) ? axis.axis - 2 * rank : -axis.axis;
    });
  }
  ir::Value y = cast(r, node.inputs[0], dtype);
  for (const Resize::Axis& axis : axes) {
    Resample one{op};
    one.resize.axes = {axis};
    y = r.add(one, {y});
  }
  if (dtype != stated && !is_float(stated)) {
    const auto [lowest, largest] = finite_range<double>(stated);
    y = unary(r, UnaryKind::Clip, unary(r, UnaryKind::Round, y), lowest, largest);
  }
  return cast(r, y, stated);
}

/// Feature pyramids add each enlarged level to the next.
Replacement fuse_resized_sum(Rewriter& r, const Node& node, const Binary& op) {
  if (op.kind != BinaryKind::Add || !is_float32(r, node.outputs[0])) return {};
  const Dims shape = r.shape(node.outputs[0]);
  for (size_t i = 0; i < 2; ++i) {
    const auto resized = r.find_unshared<Resample>(node.inputs[i]);
    if (!resized || resized->has_addend || resized->resize.mapping == Resize::Mapping::Crop) continue;
    const Dim inner = product(std::span(shape).subspan(resized->resize.axes[0].axis + 1));
    // The two levels' sizes are seldom the same formulas, but a size of 1 is a sure sign of broadcasting.
    const Dims other = r.shape(node.inputs[1 - i]);
    const bool has_all_elements = other.size() == shape.size() &&
                                  std::ranges::count(other, Dim(1)) == std::ranges::count(shape, Dim(1));
    const bool has_short_rows = inner.is_constant() && inner.value() < 16;
    if (r.shape(node.inputs[i]) != shape || !has_all_elements || has_short_rows) continue;
    return r.add(Resample{resized->resize, true}, {resized.input(), expand(r, node.inputs[1 - i], shape)});
  }
  return {};
}

/// An image that is enlarged and then transposed, as a segmenter's result is, can be transposed while it is
/// small.
Replacement transpose_before_enlarging(Rewriter& r, const Node& node, const Transpose& op) {
  const auto before = r.find_unshared<Resample>(node.inputs[0]);
  if (!before || before->has_addend) return {};
  Resample moved{before->resize};
  Resize::Axis& axis = moved.resize.axes[0];
  if (shrinks(axis, r.dim(before.input(), axis.axis)) || op.order.back() == axis.axis) return {};
  axis.axis = inverse(op.order)[axis.axis];
  return r.add(moved, {transpose(r, before.input(), op.order)});
}

}  // namespace

Rules resize_sum_rules() { return {rule<fuse_resized_sum>("sum into a resize")}; }

Rules resize_layout_rules() { return {rule<transpose_before_enlarging>("transpose above enlarging")}; }

Rules resize_rules() { return {rule<lower_resize>("resize by axes")}; }

}  // namespace axil::cpu
