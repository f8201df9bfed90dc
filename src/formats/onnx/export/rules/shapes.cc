// Views, joins, pads, and tensors made from sizes.
#include <algorithm>

#include "formats/onnx/export/site.h"
#include "graph/analysis.h"
#include "ops/movement/joining.h"
#include "ops/movement/sizes.h"
#include "ops/movement/views.h"
#include "shape/bounds.h"

namespace axil::onnx {
namespace {

/// The axes of size 1 that `longer` has beyond `shorter`, if that is all they differ in.
std::optional<Integers> extra_ones(const Dims& longer, const Dims& shorter) {
  Integers axes;
  size_t next = 0;
  for (int64_t axis = 0; axis < std::ssize(longer); ++axis) {
    if (next < shorter.size() && longer[axis] == shorter[next]) {
      ++next;
    } else if (longer[axis] == 1) {
      axes.push_back(axis);
    } else {
      return std::nullopt;
    }
  }
  return next == shorter.size() ? std::optional(axes) : std::nullopt;
}

/// The target as numbers alone, with 0 for "as in the input" and -1 for "the rest", if they can say it.
std::optional<Integers> with_wildcards(const Dims& input, const Dims& target) {
  Integers numbers;
  bool may_be_empty = false;
  for (size_t axis = 0; axis < target.size(); ++axis) {
    const Dim& size = target[axis];
    if (size.is_constant() && size != 0) {
      numbers.push_back(size.value());
    } else if (axis < input.size() && input[axis] == size) {
      numbers.push_back(0);
      may_be_empty |= bounds(size).low < 1;
    } else {
      numbers.push_back(-1);
    }
  }
  // Beside an axis that is empty, "the rest" could be anything.
  return std::ranges::count(numbers, -1) <= (may_be_empty ? 0 : 1) ? std::optional(numbers) : std::nullopt;
}

Values reshape(Site& site, const ops::Reshape& op) {
  const Expr x = site.in();
  if (x.shape() == op.shape) return {x};
  if (const std::optional<Integers> numbers = with_wildcards(x.shape(), op.shape)) {
    return site.emit("Reshape", {x, site.integers(*numbers)});
  }
  if (const auto axes = extra_ones(op.shape, x.shape()))
    return site.emit("Unsqueeze", {x, site.integers(*axes)});
  if (const auto axes = extra_ones(x.shape(), op.shape))
    return site.emit("Squeeze", {x, site.integers(*axes)});
  for (int axis = 0; op.shape.size() == 2 && axis <= x.rank(); ++axis) {
    if (product(sizes_between(x.shape(), 0, axis)) == op.shape[0] &&
        product(sizes_between(x.shape(), axis, x.rank())) == op.shape[1]) {
      return site.emit("Flatten", {x}, {{"axis", axis}});
    }
  }
  if (std::ranges::count(op.shape, Dim(0)) != 0) site.need(14, "a Reshape to an empty shape");
  return site.emit("Reshape", {x, site.sizes(op.shape)},
                   site.opset() < 14 ? AttributeList{} : AttributeList{{"allowzero", 1}});
}

Values transpose(Site& site, const ops::Transpose& op) {
  if (is_identity(op.order)) return {site.in()};
  return site.emit("Transpose", {site.in()}, {{"perm", Integers(op.order.begin(), op.order.end())}});
}

/// Numbers that say the same as the slice's formulas for every size, as x[1:-1] does. They are guessed from
/// what the slice is for one large size, and then proved.
std::optional<std::pair<int64_t, int64_t>> fixed_ends(Site& site, const ops::Slice& op) {
  constexpr int64_t kLarge = 5040;
  const Dim length = site.in().dim(op.axis);
  Bindings large;
  for (const Dim& dim : {length, op.start, op.count}) {
    for (const std::string& symbol : dim.symbols()) large.set(symbol, kLarge);
  }
  try {
    const int64_t size = length.evaluate(large);
    const auto position = [&](int64_t at) {
      return at >= size ? INT64_MAX : at < 0 ? INT64_MIN : at < size / 2 ? at : at - size;
    };
    const int64_t start = op.start.evaluate(large);
    const int64_t begin = position(start);
    // Going backwards, ONNX holds a start before the axis to its first element.
    if (op.step < 0 && begin < -1) return std::nullopt;
    const int64_t last = start + (op.count.evaluate(large) - 1) * op.step;
    const int64_t direction = op.step < 0 ? -1 : 1;
    for (const int64_t beyond : {op.step, direction}) {
      const int64_t end = position(last + beyond);
      ir::Graph trial;
      trial.values.push_back({{DType::Float32, Dims{length}}});
      Builder b(trial);
      const ir::Node* made = trial.producer(ops::clamped_slice(b, {0}, 0, begin, end, op.step));
      const auto* same = made != nullptr ? made->op.as<ops::Slice>() : nullptr;
      if (same != nullptr && same->start == op.start && same->count == op.count) return std::pair(begin, end);
    }
  } catch (const Error&) {
    return std::nullopt;  // A formula has no value there, so there is no guess.
  }
  return std::nullopt;
}

Values slice(Site& site, const ops::Slice& op) {
  const Expr x = site.in();
  if (is_storage_type(x.dtype())) return site.computed_in(working_type(x.dtype()));
  const auto emit = [&](const Dim& begin, const Dim& end) {
    return site.emit("Slice", {x, site.sizes({begin}), site.sizes({end}), site.integers({op.axis}),
                               op.step == 1 ? Expr() : site.integers({op.step})});
  };
  const Dim length = x.dim(op.axis);
  const Dim end = op.start + op.count * op.step;
  if (op.count == 0) return emit(0, 0);
  if (op.start.is_constant() && end.is_constant()) return emit(op.start, end.value() < 0 ? INT64_MIN : end);
  if (op.step == -1 && op.count == length) return emit(-1, INT64_MIN);
  if (const auto ends = fixed_ends(site, op)) return emit(ends->first, ends->second);
  if (op.step > 0) return emit(op.start, end);
  // An end before the first element would be negative, and so count from the other end.
  return {x.slice(op.axis, end - op.step, op.count, -op.step).reversed(op.axis)};
}

Values expand(Site& site, const ops::Expand& op) {
  const Expr x = site.in();
  if (is_storage_type(x.dtype())) return site.computed_in(working_type(x.dtype()));
  // ONNX broadcasts both ways, so a 1 keeps an axis as it is.
  Dims target = op.shape;
  for (int back = 1; back <= x.rank(); ++back) {
    if (Dim& size = target[target.size() - back]; size == x.dim(-back)) size = 1;
  }
  return site.emit("Expand", {x, site.sizes(target)});
}

Values concatenate(Site& site, const ops::Concat& op) {
  if (is_storage_type(site.dtype())) return site.computed_in(working_type(site.dtype()));
  return site.emit("Concat", site.inputs(), {{"axis", op.axis}});
}

/// For the modes that repeat the input, and for more padding than there is input.
Expr pad_by_gathering(Site& site, const ops::Pad& op) {
  Expr x = site.in();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (op.before[axis] == 0 && op.after[axis] == 0) continue;
    const Dim length = x.dim(axis);
    const Expr at = site.iota(site.shape()[axis]) - op.before[axis];
    const bool repeats_edge = op.mode == ops::Pad::Mode::Symmetric;
    const Dim period = max(op.mode == ops::Pad::Mode::Wrap ? length : 2 * length - (repeats_edge ? 0 : 2), 1);
    const Expr phase = at % period;
    x = x.gather(
        op.mode == ops::Pad::Mode::Wrap ? phase : minimum(phase, (period - (repeats_edge ? 1 : 0)) - phase),
        axis);
  }
  return x;
}

/// Runtimes do not pad strings.
Expr pad_by_joining(Site& site, const ops::Pad& op) {
  Expr x = site.in();
  const Expr fill =
      site.in(1) ? site.in(1).reshape({}) : site.wrap(site.builder().constant(Tensor::zeros(x.dtype(), {})));
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto margin = [&](const Dim& width) {
      Dims shape = x.shape();
      shape[axis] = width;
      return fill.expand(shape);
    };
    if (op.before[axis] != 0) x = concat({margin(op.before[axis]), x}, axis);
    if (op.after[axis] != 0) x = concat({x, margin(op.after[axis])}, axis);
  }
  return x;
}

Values pad(Site& site, const ops::Pad& op) {
  using enum ops::Pad::Mode;
  const Expr x = site.in();
  if (is_storage_type(x.dtype())) return site.computed_in(working_type(x.dtype()));
  if (x.rank() == 0) return {x};
  if (x.dtype() == DType::String && op.mode == Constant) return {pad_by_joining(site, op)};
  bool overreaches = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Dim reach = max(op.before[axis], op.after[axis]);
    overreaches |= reach != 0 && provably_at_most(x.dim(axis), reach);
  }
  if (op.mode == Symmetric || op.mode == Wrap || (op.mode == Reflect && overreaches))
    return {pad_by_gathering(site, op)};
  const char* mode = op.mode == Constant ? "constant" : op.mode == Edge ? "edge" : "reflect";
  return site.emit("Pad", {x, site.sizes(joined(op.before, op.after)), site.in(1)}, {{"mode", mode}});
}

/// Vectors of int64 are the emitter's business.
Values sizes(Site& site, const ops::Sizes& op) {
  const Expr vector = site.sizes(op.values);
  const Expr typed = op.dtype == DType::Int64 ? vector
                                              : site.emit(Type{op.dtype, vector.shape()}, "Cast", {vector},
                                                          {{"to", code_of(op.dtype)}});
  return op.shape.size() == 1 ? Values{typed} : site.emit("Reshape", {typed, site.integers(op.shape)});
}

/// ONNX's Range is given an end, from which rounding could make another count.
Values range(Site& site, const ops::Range& op) {
  const auto is = [](const Expr& x, double value) {
    return x.is_constant() && x.load().item<double>() == value;
  };
  const Expr count = site.wrap(ops::size_scalar(site.builder(), op.count));
  Expr y = site.emit(Type{DType::Int64, Dims{op.count}}, "Range",
                     {site.scalar(0, DType::Int64), count, site.scalar(1, DType::Int64)});
  y = y.cast(site.in().widened().dtype());
  if (!is(site.in(1), 1)) y = y * site.in(1).widened();
  if (!is(site.in(0), 0)) y = y + site.in(0).widened();
  return {y.cast(site.dtype())};
}

constexpr Rule kShapeRules[] = {rule<reshape>(),     rule<transpose>(), rule<slice>(), rule<expand>(),
                                rule<concatenate>(), rule<pad>(),       rule<sizes>(), rule<range>()};

}  // namespace

std::span<const Rule> shape_rules() { return kShapeRules; }

}  // namespace axil::onnx
