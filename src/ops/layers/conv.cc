#include "ops/layers/conv.h"

#include <array>

#include "base/parallel.h"
#include "ops/plain.h"

namespace axil::ops {
namespace {

constexpr int64_t kInPadding = -1;
constexpr int64_t kPastPadding = -2;

Shape spatial(const Tensor& tensor) { return {tensor.shape().begin() + 2, tensor.shape().end()}; }

/// Visits each tap of the kernel with, for each position of the window, the element of `image` under it.
void for_each_tap(const Window& window, const Shape& image, const Shape& positions,
                  FunctionRef<void(int64_t tap, const Elements<int64_t>& sources)> visit) {
  Elements<int64_t> sources;
  for_each_index(window.kernel, [&](const Shape& tap) {
    checkpoint();
    sources.clear();
    for_each_index(positions, [&](const Shape& position) {
      int64_t source = 0;
      int64_t outside = 0;
      for (int axis = 0; axis < window.rank(); ++axis) {
        const auto [before, after] = window.pads(axis, image[axis]);
        const int64_t at =
            position[axis] * window.strides[axis] + tap[axis] * window.dilations[axis] - before;
        if (at < 0 || at >= image[axis])
          outside = std::min(outside, at < image[axis] + after ? kInPadding : kPastPadding);
        source = outside < 0 ? outside : source * image[axis] + at;
      }
      sources.push_back(source);
    });
    visit(flat_index(window.kernel, tap), sources);
  });
}

Elements<double> start_from_bias(const Call& call) {
  const Tensor& out = call.out();
  if (!call.has(2)) return Elements<double>(out.size());
  Shape along_channels(out.rank() - 1, 1);
  along_channels[0] = out.dim(1);
  return read<double>(call.in(2).reshape(along_channels), out.shape());
}

/// Checks what Conv and ConvTranspose have in common.
void expect_weights(Inference& in, const Window& window, int64_t groups) {
  const Dims& x = in.shape(0);
  const Dims& w = in.shape(1);
  check(w.size() >= 3, "weights {} have no spatial axis", w);
  if (x.size() != w.size()) in.require(Condition::equal(0, 1), "an input of rank {}", w.size());
  check(groups >= 1, "cannot have {} groups", groups);
  window.validate(in.rank(0) - 2);
  for (int axis = 0; axis < window.rank(); ++axis) {
    in.require(Condition::equal(w[axis + 2], window.kernel[axis]), "weights with kernel {}", window.kernel);
  }
  in.require(Condition::equal(mod(w[0], groups), 0), "weights that divide into {} groups", groups);
}

void require_channels(Inference& in, const Dim& channels) {
  in.require(Condition::equal(in.shape(0)[1], channels), "{} channel{}", channels, channels == 1 ? "" : "s");
}

std::string describe_groups(const Window& window, int64_t groups) {
  return groups == 1 ? window.describe() : str("{}, {} groups", window.describe(), groups);
}

}  // namespace

Types Conv::infer(Inference& in) const {
  expect_weights(in, window, groups);
  const Dims& x = in.shape(0);
  const Dims& w = in.shape(1);
  require_channels(in, w[1] * groups);
  const DType dtype = infer_product_dtype(in, 3);
  in.expect_dtype(2, dtype, "the bias");
  in.expect_shape(2, {w[0]}, "the bias");
  Dims shape = window.infer(in, std::span(x).subspan(2));
  shape.insert(shape.begin(), {x[0], w[0]});
  return {{dtype, shape}};
}

void Conv::run(const Call& call) const {
  const Elements<double> x = read_centered<double>(call, 0, 3, call.in(0).shape());
  const Elements<double> w = read_centered<double>(call, 1, 4, call.in(1).shape());
  Elements<double> y = start_from_bias(call);
  const AroundAxis in(call.in().shape(), 1);
  const AroundAxis out(call.out().shape(), 1);
  const int64_t depth = call.in(1).dim(1);
  const int64_t taps = element_count(window.kernel);
  const int threads = threads_worth(static_cast<double>(y.size()) * static_cast<double>(depth), call.threads);
  for_each_tap(window, spatial(call.in()), spatial(call.out()), [&](int64_t tap, const auto& sources) {
    parallel_for(out.outer * out.length, threads, [&](int64_t plane) {
      const int64_t m = plane % out.length;
      const int64_t first_channel = plane / out.length * in.length + m / (out.length / groups) * depth;
      double* sums = y.data() + plane * out.inner;
      for (int64_t c = 0; c < depth; ++c) {
        const double weight = w[(m * depth + c) * taps + tap];
        const double* image = x.data() + (first_channel + c) * in.inner;
        for (int64_t i = 0; i < out.inner; ++i) sums[i] += weight * (sources[i] >= 0 ? image[sources[i]] : 0);
      }
    });
  });
  call.out().assign(y);
}

std::string Conv::describe() const { return describe_groups(window, groups); }

Dim Conv::flops(const Signature& in, const Dims& output) {
  return 2 * product(output) * product(std::span(in.shape(1)).subspan(1));
}

Types ConvTranspose::infer(Inference& in) const {
  expect_weights(in, window, groups);
  check(window.padding == Window::Padding::Explicit, "the padding must be explicit");
  const Dims& x = in.shape(0);
  const Dims& w = in.shape(1);
  require_channels(in, w[0]);
  in.expect_dtype(1, in.dtype(0), "the weights");
  in.expect_dtype(2, in.dtype(0), "the bias");
  Dims shape{x[0], w[1] * groups};
  in.expect_shape(2, {shape[1]}, "the bias");
  for (int axis = 0; axis < window.rank(); ++axis) {
    shape.push_back((x[axis + 2] - 1) * window.strides[axis] + window.span(axis) - window.pads_before[axis] -
                    window.pads_after[axis]);
    in.require(Condition::at_least(shape.back(), 1), "a result that is larger than its padding");
  }
  return {{in.float_dtype(0), shape}};
}

void ConvTranspose::run(const Call& call) const {
  const Elements<double> x = read<double>(call.in(0));
  const Elements<double> w = read<double>(call.in(1));
  Elements<double> y = start_from_bias(call);
  const AroundAxis in(call.in().shape(), 1);
  const AroundAxis out(call.out().shape(), 1);
  const int64_t width = call.in(1).dim(1);
  const int64_t taps = element_count(window.kernel);
  for_each_tap(window, spatial(call.out()), spatial(call.in()), [&](int64_t tap, const auto& targets) {
    for (int64_t plane = 0; plane < in.outer * in.length; ++plane) {
      checkpoint();
      const int64_t c = plane % in.length;
      const int64_t first_channel = plane / in.length * out.length + c / (in.length / groups) * width;
      for (int64_t m = 0; m < width; ++m) {
        const double weight = w[(c * width + m) * taps + tap];
        double* sums = y.data() + (first_channel + m) * out.inner;
        for (int64_t i = 0; i < in.inner; ++i) {
          if (targets[i] >= 0) sums[targets[i]] += weight * x[plane * in.inner + i];
        }
      }
    }
  });
  call.out().assign(y);
}

std::string ConvTranspose::describe() const { return describe_groups(window, groups); }

Dim ConvTranspose::flops(const Signature& in, const Dims& /*output*/) {
  return 2 * product(in.shape(0)) * product(std::span(in.shape(1)).subspan(1));
}

Types Pool::infer(Inference& in) const {
  const Dims& x = in.shape(0);
  expect_numbers(in.dtype(0));
  if (in.rank(0) != window.rank() + 2)
    in.require(Condition::equal(0, 1), "an input of rank {}", window.rank() + 2);
  check(!indices || kind == Kind::Max, "only a max pool has indices");
  Dims shape = window.infer(in, std::span(x).subspan(2));
  shape.insert(shape.begin(), {x[0], x[1]});
  Types types{{in.dtype(0), shape}};
  if (indices) types.push_back({DType::Int64, shape});
  return types;
}

void Pool::run(const Call& call) const {
  const Elements<double> x = read<double>(call.in());
  const AroundAxis in(call.in().shape(), 1);
  const AroundAxis out(call.out().shape(), 1);
  Elements<double> y(call.out().size(),
                     kind == Kind::Max ? finite_range<double>(call.in().dtype()).first : 0);
  Elements<int64_t> found(y.size(), -1);
  Elements<double> counts(out.inner);
  for_each_tap(window, spatial(call.in()), spatial(call.out()), [&](int64_t /*tap*/, const auto& sources) {
    for (int64_t i = 0; i < out.inner; ++i) {
      if (sources[i] >= (kind == Kind::AverageWithPadding ? kInPadding : 0)) ++counts[i];
      for (int64_t plane = 0; sources[i] >= 0 && plane < out.outer * out.length; ++plane) {
        const int64_t from = plane * in.inner + sources[i];
        const int64_t to = plane * out.inner + i;
        if (kind != Kind::Max) {
          y[to] += x[from];
        } else if (found[to] < 0 || x[from] > y[to] || std::isnan(x[from])) {
          y[to] = x[from];
          found[to] = from;
        }
      }
    }
  });
  if (kind == Kind::Average || kind == Kind::AverageWithPadding) {
    for (size_t i = 0; i < y.size(); ++i) y[i] /= std::max(counts[i % out.inner], 1.0);
  }
  call.out(0).assign(y);
  if (indices) call.out(1).assign(found);
}

std::string Pool::describe() const {
  constexpr std::array kKinds{"max", "average", "average with padding", "sum"};
  return str("{}, {}", kKinds[static_cast<size_t>(kind)], window.describe());
}

Dim Pool::flops(const Signature& /*in*/, const Dims& output) const {
  return product(output) * element_count(window.kernel);
}

}  // namespace axil::ops
