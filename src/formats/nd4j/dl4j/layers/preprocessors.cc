// The reshapes between layers of different families. A series becomes rows step by step: all sequences' first
// steps, then all their second ones.
#include <algorithm>

#include "formats/nd4j/dl4j/layer.h"

namespace axil::nd4j::dl4j {
namespace {

/// The sizes of one picture or volume, channels first.
Dims stated_sizes(const Config& config) {
  Dims sizes{config.integer("numChannels", 1), config.integer("inputHeight"), config.integer("inputWidth")};
  if (config.has("inputDepth")) sizes.insert(sizes.begin() + 1, config.integer("inputDepth"));
  return sizes;
}

/// Passes on what already has the right rank, as DL4J does.
Expr unflatten(const Dl4jLayer& layer, const Expr& x, bool channels_last) {
  Dims sizes = stated_sizes(layer.config);
  if (x.rank() == std::ssize(sizes) + 1) return x;
  require_size(x.of_rank(2, "the input"), 1, product(sizes), "features");
  if (channels_last) std::rotate(sizes.begin(), sizes.begin() + 1, sizes.end());
  return x.reshape(joined({x.dim(0)}, sizes));
}

Expr flatten(const Dl4jLayer& layer, bool channels_last) {
  const Expr x = layer.in();
  if (x.rank() == 2) return x;
  constexpr const char* kUnits[] = {"columns", "rows", "slices"};
  const Dims sizes = stated_sizes(layer.config);
  const int spatial = static_cast<int>(sizes.size()) - 1;
  require_size(x.of_rank(spatial + 2, "the input"), channels_last ? -1 : 1, sizes[0], "channels");
  for (int axis = 1; axis <= spatial; ++axis)
    require_size(x, channels_last ? axis : axis + 1, sizes[axis], kUnits[spatial - axis]);
  return x.reshape({x.dim(0), product(sizes)});
}

/// DL4J also puts this after the global pooling of a series, whose result is rows already.
Expr to_rows(const Dl4jLayer& layer) {
  if (layer.in().rank() == 2) return layer.in();
  const Expr steps = layer.in().of_rank(3, "the input").move_axis(has_channels_last(layer.config) ? 1 : 2, 0);
  return steps.reshape({steps.dim(0) * steps.dim(1), steps.dim(2)});
}

Expr to_series(const Dl4jLayer& layer, const Expr& rows) {
  const Expr steps = reshape(rows.of_rank(2, "the input"), {-1, layer.context.batch, rows.dim(1)});
  return steps.move_axis(0, has_channels_last(layer.config) ? 1 : 2);
}

Expr composed(const Dl4jLayer& layer) {
  Expr x = layer.in();
  for (const Config& step : layer.config.instances("inputPreProcessors")) x = layer.run(step, x);
  return x;
}

Expr flatten_as_stated(const Dl4jLayer& layer) { return flatten(layer, has_channels_last(layer.config)); }
Expr unflatten_as_stated(const Dl4jLayer& layer) {
  return unflatten(layer, layer.in(), has_channels_last(layer.config));
}

// These come with a model that was imported from Keras.

Expr reshape_samples(const Dl4jLayer& layer) {
  Dims sizes = to_dims(layer.config.integers("targetShape"));
  if (layer.config.flag("hasMiniBatchDimension", false) && !sizes.empty()) sizes.erase(sizes.begin());
  return reshape(layer.in(), joined({layer.context.batch}, sizes));
}

Expr permute_axes(const Dl4jLayer& layer) {
  const Axes order = permutation_of(layer.config);
  return layer.in().of_rank(static_cast<int>(order.size()), "the input").transpose(order);
}

Expr flatten_series(const Dl4jLayer& layer) {
  return layer.in().reshape(
      {layer.in().dim(0), layer.config.integer("depth") * layer.config.integer("tsLength")});
}

Expr flatten_channels_last(const Dl4jLayer& layer) {
  return layer.in().rank() == 2 ? layer.in() : layer.in().of_rank(4, "the input").move_axis(1, -1).flatten(1);
}

}  // namespace

Axes permutation_of(const Config& config) {
  const Integers stated = config.integers("permutationIndices");
  Axes order(stated.begin(), stated.end());
  // DL4J adds the batch axis on the first run, so a model that was saved later lists it.
  if (std::ranges::count(order, 0) == 0) order.insert(order.begin(), 0);
  Axes sorted = order;
  std::ranges::sort(sorted);
  check(sorted == axis_range(0, static_cast<int>(order.size())), "{} is no order of axes", stated);
  return order;
}

void add_preprocessors(Layers& layers) {
  using enum Takes;
  layers.add({
      {"cnn3dtofeedforward", flatten_as_stated, Volumes},
      {"cnntofeedforward", flatten_as_stated, Pictures},
      {"cnntornn", [](const Dl4jLayer& layer) { return to_series(layer, flatten(layer, false)); }, Pictures},
      {"composableinput", composed, Anything},
      {"feedforwardtocnn", unflatten_as_stated, Vectors},
      {"feedforwardtocnn3d", unflatten_as_stated, Vectors},
      {"feedforwardtornn", [](const Dl4jLayer& layer) { return to_series(layer, layer.in()); }, Vectors},
      {"kerasflattenrnn", flatten_series, Anything},
      {"permute", permute_axes, Anything},
      {"reshape", reshape_samples, Anything},
      {"rnntocnn", [](const Dl4jLayer& layer) { return unflatten(layer, to_rows(layer), false); }, Series},
      {"rnntofeedforward", to_rows, Series},
      {"tensorflowcnntofeedforward", flatten_channels_last, Pictures},
  });
}

}  // namespace axil::nd4j::dl4j
