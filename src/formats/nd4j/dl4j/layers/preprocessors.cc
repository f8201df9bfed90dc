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

}  // namespace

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
      {"rnntocnn", [](const Dl4jLayer& layer) { return unflatten(layer, to_rows(layer), false); }, Series},
      {"rnntofeedforward", to_rows, Series},
  });
}

}  // namespace axil::nd4j::dl4j
