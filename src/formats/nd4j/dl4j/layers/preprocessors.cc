// The reshapes between layers of different families. A series becomes rows step by step: all sequences' first
// steps, then all their second ones.
#include <algorithm>

#include "formats/nd4j/dl4j/site.h"

namespace axil::nd4j::dl4j {
namespace {

/// The sizes of one picture or volume, channels first.
Dims stated_sizes(const Config& config) {
  Dims sizes{config.integer("numChannels", 1), config.integer("inputHeight"), config.integer("inputWidth")};
  if (config.has("inputDepth")) sizes.insert(sizes.begin() + 1, config.integer("inputDepth"));
  return sizes;
}

/// Passes on what already has the right rank, as DL4J does.
Expr unflatten(const Site& s, const Expr& x, bool channels_last) {
  Dims sizes = stated_sizes(s.config);
  if (x.rank() == std::ssize(sizes) + 1) return x;
  require_size(x.of_rank(2, "the input"), 1, product(sizes), "features");
  if (channels_last) std::rotate(sizes.begin(), sizes.begin() + 1, sizes.end());
  return x.reshape(joined({x.dim(0)}, sizes));
}

Expr flatten(const Site& s, bool channels_last) {
  const Expr x = s.in();
  if (x.rank() == 2) return x;
  constexpr const char* kUnits[] = {"columns", "rows", "slices"};
  const Dims sizes = stated_sizes(s.config);
  const int spatial = static_cast<int>(sizes.size()) - 1;
  require_size(x.of_rank(spatial + 2, "the input"), channels_last ? -1 : 1, sizes[0], "channels");
  for (int axis = 1; axis <= spatial; ++axis)
    require_size(x, channels_last ? axis : axis + 1, sizes[axis], kUnits[spatial - axis]);
  return x.reshape({x.dim(0), product(sizes)});
}

/// DL4J also puts this after the global pooling of a series, whose result is rows already.
Expr to_rows(const Site& s) {
  if (s.in().rank() == 2) return s.in();
  const Expr steps = s.in().of_rank(3, "the input").move_axis(has_channels_last(s.config) ? 1 : 2, 0);
  return steps.reshape({steps.dim(0) * steps.dim(1), steps.dim(2)});
}

Expr to_series(const Site& s, const Expr& rows) {
  const Expr steps = reshape(rows.of_rank(2, "the input"), {-1, s.context.batch, rows.dim(1)});
  return steps.move_axis(0, has_channels_last(s.config) ? 1 : 2);
}

Expr composed(const Site& s) {
  Expr x = s.in();
  for (const Config& step : s.config.instances("inputPreProcessors")) x = s.run(step, x);
  return x;
}

Expr flatten_as_stated(const Site& s) { return flatten(s, has_channels_last(s.config)); }
Expr unflatten_as_stated(const Site& s) { return unflatten(s, s.in(), has_channels_last(s.config)); }

}  // namespace

void add_preprocessors(Layers& layers) {
  using enum Takes;
  layers.insert({
      {"cnn3dtofeedforward", {Volumes, flatten_as_stated}},
      {"cnntofeedforward", {Pictures, flatten_as_stated}},
      {"cnntornn", {Pictures, [](const Site& s) { return to_series(s, flatten(s, false)); }}},
      {"composableinput", {Anything, composed}},
      {"feedforwardtocnn", {Vectors, unflatten_as_stated}},
      {"feedforwardtocnn3d", {Vectors, unflatten_as_stated}},
      {"feedforwardtornn", {Vectors, [](const Site& s) { return to_series(s, s.in()); }}},
      {"rnntocnn", {Series, [](const Site& s) { return unflatten(s, to_rows(s), false); }}},
      {"rnntofeedforward", {Series, to_rows}},
  });
}

}  // namespace axil::nd4j::dl4j
