// Layers that slide over, pad, crop or rearrange series, pictures and volumes.
#include "formats/nd4j/dl4j/layer.h"
#include "formats/nd4j/dl4j/masks.h"
#include "formats/nd4j/dl4j/releases.h"

namespace axil::nd4j::dl4j {
namespace {

using PoolKind = ops::Pool::Kind;

/// A layer that is written for [N, C, spatial...].
using Spatial = Expr (*)(const Dl4jLayer& layer, const Expr& x);

/// An activation comes after the axes are back in their order, since softmax goes along whichever is last.
template <int kRank, Spatial kLayer, bool kActivates = false>
Layers::Entry over(std::string_view names) {
  const auto translation = [](const Dl4jLayer& layer) {
    const bool last = has_channels_last(layer.config);
    const Expr y = restore_channels(kLayer(layer, channels_first(layer.in(), kRank, last)), last);
    return kActivates ? layer.activate(y) : y;
  };
  constexpr Takes kByRank[] = {Takes::Series, Takes::Pictures, Takes::Volumes};
  return {names, translation, kByRank[kRank - 1]};
}

Shape with_kernel(Shape shape, const ops::Window& window) {
  shape.insert(shape.end(), window.kernel.begin(), window.kernel.end());
  return shape;
}

Expr convolution(const Dl4jLayer& layer, const Expr& x) {
  const ops::Window window = window_of(layer, x);
  const Expr bias = layer.bias(layer.config.integer("nout"));
  const Expr weights =
      layer.weight("W", with_kernel({layer.config.integer("nout"), layer.config.integer("nin")}, window),
                   window.rank() == 1 ? order_of_1d_weights(layer) : Order::RowMajor);
  return convolve(x, weights, bias, window);
}

Expr deconvolution(const Dl4jLayer& layer, const Expr& x) {
  const ops::Window window = window_of(layer, x);
  const int64_t from = layer.config.integer("nin");
  const int64_t to = layer.config.integer("nout");
  const Shape& kernel = window.kernel;
  const Expr bias = layer.bias(to);
  const Expr weights =
      kernel.size() == 2
          ? layer.weight("W", with_kernel({from, to}, window))
          : layer.weight("W", {kernel[0], kernel[1], kernel[2], to, from}).transpose({4, 3, 0, 1, 2});
  return deconvolve(x, weights, bias, window);
}

Expr depthwise(const Dl4jLayer& layer, const Expr& x) {
  const ops::Window window = window_of(layer, x);
  const int64_t channels = layer.config.integer("nin");
  const int64_t multiplier = layer.config.integer("depthMultiplier");
  const Expr bias = layer.bias(channels * multiplier);
  const Expr weights = layer.weight("W", {window.kernel[0], window.kernel[1], channels, multiplier});
  return convolve_depthwise(x, weights.transpose({2, 3, 0, 1}), bias, window);
}

Expr separable(const Dl4jLayer& layer, const Expr& x) {
  const ops::Window window = window_of(layer, x);
  const int64_t channels = layer.config.integer("nin");
  const int64_t multiplier = layer.config.integer("depthMultiplier");
  const Expr bias = layer.bias(layer.config.integer("nout"));
  const Expr filters = layer.weight("W", with_kernel({multiplier, channels}, window)).swapaxes(0, 1);
  const Expr mixing = layer.weight("pW", {layer.config.integer("nout"), channels * multiplier, 1, 1});
  return convolve(convolve_depthwise(x, filters, {}, window), mixing, bias, ops::Window::of({1, 1}));
}

/// Each position has weights of its own.
Expr locally_connected(const Dl4jLayer& layer, const Expr& x) {
  const Config& config = layer.config;
  const int rank = x.rank() - 2;
  if (config.integers("dilation", rank) != Integers(rank, 1)) ir::refuse("{} with dilation", config.name());
  const Shape kernel = config.integers("kernel", rank);
  const Shape positions = config.integers("outputSize", rank);
  const int64_t features = config.integer("nout");
  const Expr weights = layer.weight("W", {element_count(positions), config.integer("featureDim"), features});
  const Expr bias = layer.bias(features);
  require_size(x, 1, config.integer("nin"), "channels");

  // The patches become [N, C, position, kernel, position, kernel].
  Builder& b = layer.context.b;
  Expr patches = x;
  for (int axis = rank; axis-- > 0;) {
    require_size(x, 2 + axis, config.integers("inputSize", rank)[axis],
                 str("elements on spatial axis {}", axis));
    const int64_t before = config.integers("padding", rank)[axis];
    const int64_t after = config.text("cm") == "Same"
                              ? config.integers(rank == 1 ? "paddingR" : "paddingBr", rank)[axis]
                              : before;
    const Expr starts = iota(b, positions[axis]) * Dim(config.integers("stride", rank)[axis]);
    patches =
        patches.pad(2 + axis, before, after).gather(starts.unsqueeze({1}) + iota(b, kernel[axis]), 2 + axis);
  }
  // DL4J goes through the patches of a picture by columns, and lays their results out by rows.
  patches = patches.transpose(rank == 1 ? Axes{2, 0, 1, 3} : Axes{4, 2, 0, 1, 3, 5});
  const Expr products = matmul(patches.reshape({weights.dim(0), x.dim(0), weights.dim(1)}), weights);
  const Expr y = (bias ? products + bias : products)
                     .move_axis(0, -1)
                     .reshape(joined({x.dim(0), features}, to_dims(positions)));
  return activation_at(config, "activation")(y);
}

Expr p_norm(const Dl4jLayer& layer, const Expr& x, FunctionRef<Expr(const Expr&)> sum) {
  const double p = layer.config.real("pnorm");
  return power(sum(power(x.apply(UnaryKind::Abs), p)), 1 / p);
}

Expr subsampling(const Dl4jLayer& layer, const Expr& x) {
  const std::string type = layer.config.text("poolingType");
  const auto pool = [&](const Expr& input, PoolKind kind) {
    return input.apply(ops::Pool{kind, window_of(layer, x)});
  };
  if (type == "MAX") return pool(x, PoolKind::Max);
  if (type == "PNORM")
    return p_norm(layer, x, [&](const Expr& powers) { return pool(powers, PoolKind::Sum); });
  if (type != "AVG") ir::refuse("{} of type {}", layer.config.name(), quote(type));
  // Files from before this setting count the padding, except in three dimensions.
  return pool(x, layer.config.flag("avgPoolIncludePadInDivisor", x.rank() < 5) ? PoolKind::AverageWithPadding
                                                                               : PoolKind::Average);
}

Expr global_pooling(const Dl4jLayer& layer) {
  const Expr x = layer.in();
  check(x.rank() > 2, "the input is {}, but must have more than two axes", x.shape());
  const Integers axes = layer.config.has("poolingDimensions") ? layer.config.integers("poolingDimensions")
                                                              : axes_between(2, x.rank());
  const std::string type = layer.config.text("poolingType");
  check(type == "MAX" || type == "AVG" || type == "SUM" || type == "PNORM", "there is no pooling {}",
        quote(type));
  // A mask for whole rows has no steps to leave out.
  const bool is_masked = layer.mask() && layer.mask().rank() == 2;
  if (is_masked && axes != Integers{1} && axes != Integers{2})
    ir::refuse("GlobalPoolingLayer with a mask, over the axes {}", axes);
  const Expr live = is_masked ? spread_over(x, layer.mask(), static_cast<int>(axes[0])) : Expr();
  const auto padded_with = [&](double neutral) { return live ? where(live, x, neutral) : x; };
  Expr y;
  if (type == "MAX") {
    y = padded_with(-kInfinity).reduce(ReduceKind::Max, axes);
  } else if (type == "AVG") {
    y = live ? padded_with(0).sum(axes) / live.cast(x.dtype()).sum(axes) : x.mean(axes);
  } else if (type == "SUM") {
    y = padded_with(0).sum(axes);
  } else {
    y = p_norm(layer, padded_with(0), [&](const Expr& powers) { return powers.sum(axes); });
  }
  return layer.config.flag("collapseDimensions", true) ? y.squeeze(axes) : y;
}

Expr pad(const Dl4jLayer& layer, const Expr& x) {
  const Integers amounts = layer.config.integers("padding", 2 * (x.rank() - 2));
  Expr y = x;
  for (int axis = 2; axis < x.rank(); ++axis) y = y.pad(axis, amounts[2 * axis - 4], amounts[2 * axis - 3]);
  return y;
}

Expr crop(const Dl4jLayer& layer, const Expr& x) {
  const Integers amounts = layer.config.integers("cropping", 2 * (x.rank() - 2));
  Expr y = x;
  for (int axis = 2; axis < x.rank(); ++axis) {
    y = y.slice(axis, amounts[2 * axis - 4], x.dim(axis) - amounts[2 * axis - 4] - amounts[2 * axis - 3]);
  }
  return y;
}

/// Early files have one factor for all axes.
Expr enlarge(const Dl4jLayer& layer, const Expr& x) {
  Integers factors = layer.config.integers("size");
  check(!factors.empty(), "it has no size");
  factors.resize(x.rank() - 2, factors[0]);
  return upsample(x, factors);
}

Expr to_depth(const Dl4jLayer& layer, const Expr& x) {
  return space_to_depth(x, layer.config.integer("blockSize"));
}

Expr to_batch(const Dl4jLayer& layer, const Expr& x) {
  const Integers block = layer.config.integers("blocks", 2);
  return space_to_batch(x, block[0], block[1], layer.config.integers("padding"));
}

Expr response_norm(const Dl4jLayer& layer, const Expr& x) {
  const double width = layer.config.real("n");
  check(width >= 0 && width <= INT32_MAX, "n cannot be {}", width);
  return local_response_norm(x, 1, static_cast<int64_t>(width) / 2 * 2 + 1, layer.config.real("k"),
                             layer.config.real("alpha"), layer.config.real("beta"));
}

}  // namespace

ops::Window window_of(const Dl4jLayer& layer, const Expr& x) {
  const size_t rank = x.rank() - 2;
  const std::string mode = layer.config.text("convolutionMode", "Truncate");
  const Padding padding = mode == "Same"     ? Padding::Same
                          : mode == "Causal" ? Padding::Causal
                                             : Padding::Explicit;
  check(padding != Padding::Explicit || mode == "Truncate" || mode == "Strict", "there is no mode {}",
        quote(mode));
  return make_window(layer.config.integers("kernelSize", rank), layer.config.integers("stride", rank),
                     layer.config.integers("padding", rank), layer.config.integers("dilation", rank, 1),
                     padding);
}

void add_convolutions(Layers& layers) {
  layers.add({
      over<2, convolution, true>("convolution convolution2d"),
      over<1, convolution, true>("convolution1d"),
      over<3, convolution, true>("convolution3d"),
      over<1, crop>("cropping1d"),
      over<2, crop>("cropping2d"),
      over<3, crop>("cropping3d"),
      over<2, deconvolution, true>("deconvolution2d"),
      over<3, deconvolution, true>("deconvolution3d"),
      over<2, depthwise, true>("depthwiseconvolution2d"),
      {"globalpooling", global_pooling, Takes::Anything},
      over<1, locally_connected>("locallyconnected1d"),
      over<2, locally_connected>("locallyconnected2d"),
      over<2, response_norm>("localresponsenormalization"),
      over<2, separable, true>("separableconvolution2d"),
      over<2, to_batch>("spacetobatch"),
      over<2, to_depth>("spacetodepth"),
      over<2, subsampling>("subsampling"),
      over<1, subsampling>("subsampling1d"),
      over<3, subsampling>("subsampling3d"),
      over<1, enlarge>("upsampling1d"),
      over<2, enlarge>("upsampling2d"),
      over<3, enlarge>("upsampling3d"),
      over<2, pad>("zeropadding"),
      over<1, pad>("zeropadding1d"),
      over<3, pad>("zeropadding3d"),
  });
}

}  // namespace axil::nd4j::dl4j
