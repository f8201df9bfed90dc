// Convolutions and pools.
#include <algorithm>
#include <cmath>
#include <limits>

#include "formats/onnx/export/site.h"
#include "ops/layers/conv.h"
#include "ops/movement/joining.h"

namespace axil::onnx {
namespace {

using ops::Pool;
using ops::Window;

bool is_dilated(const Window& window) { return window.dilations != Shape(window.rank(), 1); }

AttributeList attributes_of(const Window& window) {
  AttributeList attributes{{"kernel_shape", window.kernel}, {"strides", window.strides}};
  if (is_dilated(window)) attributes.emplace_back("dilations", window.dilations);
  if (window.padding == Window::Padding::Explicit) {
    Shape pads = window.pads_before;
    pads.insert(pads.end(), window.pads_after.begin(), window.pads_after.end());
    attributes.emplace_back("pads", pads);
  } else {
    attributes.emplace_back("auto_pad",
                            window.padding == Window::Padding::SameUpper ? "SAME_UPPER" : "SAME_LOWER");
  }
  if (window.rounding != Window::Rounding::Floor) attributes.emplace_back("ceil_mode", 1);
  return attributes;
}

/// The padding of every axis of x: the window's own, and what rounding up adds after it.
struct Margins {
  Dims before, after, overhang;

  Margins(const Window& window, const Dims& input) : before(input.size()), after(before), overhang(before) {
    for (int axis = 0; axis < window.rank(); ++axis) {
      const int64_t stride = window.strides[axis];
      const int64_t span = window.span(axis);
      const Dim& size = input[axis + 2];
      if (window.padding != Window::Padding::Explicit) {
        const Dim total = max((ceil_div(size, stride) - 1) * stride + span - size, 0);
        before[axis + 2] = floor_div(total + (window.padding == Window::Padding::SameLower ? 1 : 0), 2);
        after[axis + 2] = total - before[axis + 2];
        continue;
      }
      before[axis + 2] = window.pads_before[axis];
      after[axis + 2] = window.pads_after[axis];
      if (window.rounding == Window::Rounding::Floor) continue;
      const int64_t room =
          window.rounding == Window::Rounding::Ceil ? span - 1 - window.pads_after[axis] : stride;
      overhang[axis + 2] = std::clamp<int64_t>(room, 0, stride - 1);
    }
  }

  Dims all_after() const {
    Dims total = after;
    for (size_t axis = 0; axis < total.size(); ++axis) total[axis] = total[axis] + overhang[axis];
    return total;
  }
};

/// The window with this padding and no rounding up, if the padding is the same for all sizes.
std::optional<Window> with_pads(Window window, const Dims& before, const Dims& after) {
  const std::optional<Shape> first = to_shape(std::span(before).subspan(2));
  const std::optional<Shape> last = to_shape(std::span(after).subspan(2));
  if (!first || !last) return std::nullopt;
  return Window{window.kernel, window.strides, window.dilations, *first, *last};
}

Window unpadded(const Window& window) {
  return {window.kernel, window.strides, window.dilations, Shape(window.rank()), Shape(window.rank())};
}

Expr padded(const Expr& x, const Dims& before, const Dims& after, const Expr& fill = {}) {
  return before == Dims(x.rank()) && after == before ? x : x.apply(ops::Pad{before, after}, {fill});
}

/// Runtimes agree on auto_pad only without dilation, and if the window leaves no gaps.
bool has_portable_auto_pad(const Window& window) {
  for (int axis = 0; axis < window.rank(); ++axis) {
    if (window.kernel[axis] < window.strides[axis]) return false;
  }
  return window.padding != Window::Padding::Explicit && !is_dilated(window);
}

/// Runtimes take one zero point for all weights, so one for each channel is applied to the sums of the
/// windows.
Expr integer_conv(Site& site, const Expr& x, const AttributeList& attributes) {
  const auto widened = [](const Expr& y) { return y ? y.cast(working_type(y.dtype())) : y; };
  const Expr w = widened(site.in(1));
  const Expr x_zero = site.in(3) ? widened(site.in(3)).reshape({}) : Expr();
  Expr w_zero = site.in(4) ? widened(site.in(4)).flat() : Expr();
  if (w_zero && w_zero.is_constant()) {
    const Integers values = w_zero.integers();
    if (!values.empty() && values == Integers(values.size(), values[0])) w_zero = w_zero.slice(0, 0, 1);
  }
  const auto convolve = [&](const Expr& weights, const Expr& zero) {
    return site.emit(site.outputs()[0], "ConvInteger", {widened(x), weights, x_zero, zero}, attributes);
  };
  if (!w_zero || w_zero.size() == 1) return convolve(w, w_zero ? w_zero.reshape({}) : w_zero);
  return convolve(w, {}) - convolve(widened(site.in(4)).expand(w.shape()), {});
}

Values conv(Site& site, const ops::Conv& op) {
  Expr x = site.in();
  const Margins margins(op.window, x.shape());
  std::optional<Window> window = with_pads(op.window, margins.before, margins.all_after());
  if (!window && has_portable_auto_pad(op.window)) window = op.window;
  if (!window)
    x = padded(x, margins.before, margins.all_after(), site.in(3) ? site.in(3).reshape({}) : Expr());
  AttributeList attributes = attributes_of(window.value_or(unpadded(op.window)));
  attributes.emplace_back("group", op.groups);
  if (is_float(x.dtype())) return site.emit("Conv", {x, site.in(1), site.in(2)}, attributes);
  const Expr sums = integer_conv(site, x, attributes);
  return {site.in(2) ? sums + site.in(2).along_axis(1, sums.rank()) : sums};
}

Values conv_transpose(Site& site, const ops::ConvTranspose& op) {
  // Negative padding is output_padding as far as that goes, and a Pad beyond.
  Window window = op.window;
  Shape extra(window.rank());
  Dims before(site.in().rank());
  Dims after = before;
  Type type = site.outputs()[0];
  for (int axis = 0; axis < window.rank(); ++axis) {
    const int64_t growth = std::max<int64_t>(-window.pads_after[axis], 0);
    extra[axis] = std::min(growth, window.strides[axis] - 1);
    after[axis + 2] = growth - extra[axis];
    before[axis + 2] = std::max<int64_t>(-window.pads_before[axis], 0);
    window.pads_before[axis] = std::max<int64_t>(window.pads_before[axis], 0);
    window.pads_after[axis] += growth;
    (*type.shape)[axis + 2] = site.shape()[axis + 2] - before[axis + 2] - after[axis + 2];
  }
  AttributeList attributes = attributes_of(window);
  attributes.emplace_back("group", op.groups);
  attributes.emplace_back("output_padding", extra);
  if (type == site.outputs()[0]) return site.emit("ConvTranspose", site.inputs(), attributes);
  const Expr y =
      padded(site.emit(type, "ConvTranspose", {site.in(0), site.in(1)}, attributes), before, after);
  return {site.in(2) ? y + site.in(2).along_axis(1, y.rank()) : y};
}

/// The same window in a form on which runtimes and ONNX's shape inference agree, if there is one. They refuse
/// padding as large as the kernel, and differ on a last window that starts in the padding.
std::optional<Window> portable(const Window& window, const Dims& before, const Dims& after) {
  std::optional<Window> plain = with_pads(window, before, after);
  for (int axis = 0; plain && axis < window.rank(); ++axis) {
    if (std::max(plain->pads_before[axis], plain->pads_after[axis]) >= window.kernel[axis])
      return std::nullopt;
  }
  return plain;
}

double lowest_of(DType dtype) {
  if (is_integer(dtype)) return is_signed(dtype) ? -std::ldexp(1, bits_of(dtype) - 1) : 0;
  if (dtype == DType::Float64) return std::numeric_limits<double>::lowest();
  return Tensor::scalar(dtype == DType::Float16 ? -65504.0F : std::numeric_limits<float>::lowest())
      .item<double>();
}

Values max_pool(Site& site, const Pool& op) {
  const Expr x = site.in();
  const Margins margins(op.window, x.shape());
  std::optional<Window> window = portable(op.window, margins.before, margins.all_after());
  if (!window && has_portable_auto_pad(op.window)) window = op.window;
  if (window) return site.emit("MaxPool", {x}, attributes_of(*window));

  const auto grown = [&](const Expr& y, double fill) {
    return padded(y, margins.before, margins.all_after(), site.scalar(fill, y.dtype()));
  };
  Values outputs = site.emit("MaxPool", {grown(x, lowest_of(x.dtype()))}, attributes_of(unpadded(op.window)));
  if (op.indices) outputs[1] = grown(site.iota(x.size()).reshape(x.shape()), -1).flat().gather(outputs[1], 0);
  return outputs;
}

Values average_pool(Site& site, const Pool& op) {
  if (is_dilated(op.window)) site.need(19, "AveragePool with dilations");
  const auto emit = [&](const Expr& x, const Window& window, bool counts_padding) {
    AttributeList attributes = attributes_of(window);
    attributes.emplace_back("count_include_pad", counts_padding ? 1 : 0);
    const Type type{x.dtype(), joined({x.dim(0), x.dim(1)}, sizes_between(site.shape(), 2, x.rank()))};
    return site.emit(type, "AveragePool", {x}, attributes);
  };
  const Expr x = site.in();
  const Margins margins(op.window, x.shape());
  const Dims none(x.rank());
  std::optional<Window> window = portable(op.window, margins.before, margins.all_after());
  if (!window && has_portable_auto_pad(op.window)) window = op.window;
  // The sum of the real elements, over the size of the kernel.
  const auto share = [&](const Expr& y) {
    return window ? emit(y, *window, true)
                  : emit(padded(y, margins.before, margins.all_after()), unpadded(op.window), true);
  };

  if (op.kind == Pool::Kind::Sum) return {share(x) * static_cast<double>(element_count(op.window.kernel))};
  if (op.kind == Pool::Kind::Average && window) return {emit(x, *window, false)};
  if (op.kind == Pool::Kind::AverageWithPadding && margins.overhang == none) return {share(x)};
  const Expr ones = site.scalar(1, x.dtype()).expand(joined({1, 1}, sizes_between(x.shape(), 2, x.rank())));
  const Expr fill = site.scalar(op.kind == Pool::Kind::Average ? 0 : 1, x.dtype());
  const Expr counted = padded(padded(ones, margins.before, margins.after, fill), none, margins.overhang);
  return {share(x) / emit(counted, unpadded(op.window), true)};
}

Values pool(Site& site, const Pool& op) {
  return op.kind == Pool::Kind::Max ? max_pool(site, op) : average_pool(site, op);
}

constexpr Rule kWindowRules[] = {rule<conv>(), rule<conv_transpose>(), rule<pool>()};

}  // namespace

std::span<const Rule> window_rules() { return kWindowRules; }

}  // namespace axil::onnx
