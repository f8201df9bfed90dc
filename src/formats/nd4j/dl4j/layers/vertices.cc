// The vertices of a ComputationGraph that are not layers.
#include "formats/nd4j/dl4j/masks.h"

namespace axil::nd4j::dl4j {
namespace {

Expr element_wise(const Dl4jLayer& layer) {
  static const std::map<std::string, BinaryKind> kKinds{{"Add", BinaryKind::Add},
                                                        {"Average", BinaryKind::Add},
                                                        {"Max", BinaryKind::Max},
                                                        {"Product", BinaryKind::Mul},
                                                        {"Subtract", BinaryKind::Sub}};
  const std::string op = layer.config.text("op");
  check(kKinds.contains(op), "there is no operation {}", quote(op));
  Expr y = layer.in();
  for (size_t i = 1; i < layer.inputs.size(); ++i) y = Expr::combine(kKinds.at(op), y, layer.inputs[i]);
  return op == "Average" ? y / static_cast<double>(layer.inputs.size()) : y;
}

Expr merge(const Dl4jLayer& layer) {
  return concat(layer.inputs, layer.in().rank() == 2
                                  ? 1
                                  : normalize_axis(layer.config.integer("mergeAxis", 1), layer.in().rank()));
}

Expr subset(const Dl4jLayer& layer) {
  const int64_t from = layer.config.integer("from");
  return layer.in().slice(1, from, layer.config.integer("to") - from + 1);
}

Expr unstack(const Dl4jLayer& layer) {
  const Dim share = floor_div(layer.in().dim(0), layer.config.integer("stackSize"));
  return layer.in().slice(0, share * layer.config.integer("from"), share);
}

Expr length_of(const Expr& x, const Integers& axes) { return (x * x).sum(axes).apply(UnaryKind::Sqrt); }

Expr distance(const Dl4jLayer& layer) {
  check(layer.inputs.size() == 2, "it has {} inputs, but needs two", layer.inputs.size());
  const Expr difference = layer.inputs[0] - layer.inputs[1];
  return length_of(difference, axes_between(1, difference.rank())).reshape({difference.dim(0), 1});
}

Expr unit_length(const Dl4jLayer& layer) {
  const Integers stated = layer.config.has("dimension") ? layer.config.integers("dimension") : Integers();
  return layer.in() /
         maximum(length_of(layer.in(), stated.empty() ? axes_between(1, layer.in().rank()) : stated),
                 layer.config.real("eps"));
}

Expr reshape_to(const Dl4jLayer& layer) {
  return reshape(layer.in(), to_dims(layer.config.integers("newShape")),
                 layer.config.text("reshapeOrder", "c") == "f");
}

/// Drops the first row and column, to imitate Caffe's pooling.
Expr pool_helper(const Dl4jLayer& layer) {
  return layer.in().slice(2, 1, layer.in().dim(2) - 1).slice(3, 1, layer.in().dim(3) - 1);
}

/// For as many steps as one of the network's inputs has.
Expr duplicate(const Dl4jLayer& layer) {
  const auto series = layer.context.values.find(layer.config.text("inputName"));
  check(series != layer.context.values.end(), "the network has no input {}",
        quote(layer.config.text("inputName")));
  const Dim steps = layer.context.b.dim(series->second, -1);
  return layer.in().of_rank(2, "the input").unsqueeze({2}).expand(joined(layer.in().shape(), {steps}));
}

Expr last_of_series(const Dl4jLayer& layer) {
  return last_live_step(layer.in(), layer.mask_of_input("maskArrayInputName"), 2);
}

/// With a mask, the steps that are not padding change places among themselves.
Expr reverse_series(const Dl4jLayer& layer) {
  const Expr mask = layer.mask_of_input("maskArrayInputName");
  if (!mask) return layer.in().reversed(2);
  const Expr x = layer.in().of_rank(3, "the input");
  const Expr live = spread_over(x, mask).cast(DType::Int64);
  const Expr live_steps_first = top_k(live, 2, x.dim(2))[1];
  const Expr live_steps_after = live.sum({2}) - live.apply(ops::Accumulate{2});
  return without_padding(take_along(x, take_along(live_steps_first, live_steps_after, 2), 2), mask);
}

}  // namespace

void add_vertices(Layers& layers) {
  using enum Takes;
  layers.add({
      {"duplicatetotimeseriesvertex", duplicate, Vectors},
      {"elementwisevertex", element_wise, Anything},
      {"l2normalizevertex", unit_length, Anything},
      {"l2vertex", distance, Anything},
      {"lasttimestepvertex", last_of_series, Series},
      {"mergevertex", merge, Anything},
      {"poolhelpervertex", pool_helper, Pictures},
      {"reshapevertex", reshape_to, Anything},
      {"reversetimeseriesvertex", reverse_series, Series},
      {"scalevertex", [](const Dl4jLayer& layer) { return layer.in() * layer.config.real("scaleFactor"); },
       Anything},
      {"shiftvertex", [](const Dl4jLayer& layer) { return layer.in() + layer.config.real("shiftFactor"); },
       Anything},
      {"stackvertex", [](const Dl4jLayer& layer) { return concat(layer.inputs, 0); }, Anything},
      {"subsetvertex", subset, Anything},
      {"unstackvertex", unstack, Anything},
  });
}

}  // namespace axil::nd4j::dl4j
