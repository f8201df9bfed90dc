// Layers over vectors, and those that work on each element or channel.
#include <numbers>
#include <utility>

#include "formats/nd4j/dl4j/layer.h"

namespace axil::nd4j::dl4j {
namespace {

using enum UnaryKind;

Expr plus(const Expr& x, const Expr& bias) { return bias ? x + bias : x; }

/// Early releases could save a network without the preprocessor that flattens its pictures.
Expr rows_of(const Dl4jLayer& layer) {
  const Expr x = layer.in().rank() > 3 ? layer.in().flatten(1) : layer.in().of_rank(2, "the input");
  require_size(x, 1, layer.config.integer("nin"), "features");
  return x;
}

Expr matrix_of(const Dl4jLayer& layer) {
  return layer.weight("W", {layer.config.integer("nin"), layer.config.integer("nout")}, Order::ColumnMajor);
}

Expr dense(const Dl4jLayer& layer) {
  const int64_t size = layer.config.integer("nout");
  const Expr weights = matrix_of(layer);
  const Expr bias = layer.bias(size);
  Expr y = matmul(rows_of(layer), weights);
  if (layer.config.flag("hasLayerNorm", false)) y = standardize(y, {1}) * layer.weight("g", {size});
  return layer.activate(plus(y, bias));
}

/// The centres serve only the loss.
Expr center_loss(const Dl4jLayer& layer) {
  const Expr y = dense(layer);
  layer.weight("cL", {layer.config.integer("nout"), layer.config.integer("nin")});
  return y;
}

/// Only the encoder runs.
Expr auto_encoder(const Dl4jLayer& layer) {
  const Expr y = dense(layer);
  layer.weight("vb", {layer.config.integer("nin")});
  return y;
}

/// How many numbers describe the distribution of `size` reconstructed features.
int64_t distribution_size(const Config& distribution, int64_t size) {
  const std::string& kind = distribution.kind();
  if (kind.starts_with("gaussian")) return 2 * size;
  if (kind.starts_with("composite")) return distribution.integer("totalSize");
  if (distribution.is_users_own()) refuse(distribution);
  return size;
}

/// Gives the mean of the latent code. The other parameters serve only training and sampling.
Expr variational_auto_encoder(const Dl4jLayer& layer) {
  const auto take = [&](const std::string& name, int64_t from, int64_t to) {
    const Expr weights = layer.weight(name + "W", {from, to}, Order::ColumnMajor);
    return std::pair(weights, layer.weight(name + "b", {to}));
  };
  const int64_t latent = layer.config.integer("nout");
  Integers encoder = layer.config.integers("encoderLayerSizes");
  Integers decoder = layer.config.integers("decoderLayerSizes");
  encoder.insert(encoder.begin(), layer.config.integer("nin"));
  decoder.insert(decoder.begin(), latent);
  Expr x = rows_of(layer);
  for (size_t i = 0; i + 1 < encoder.size(); ++i) {
    const auto [weights, bias] = take(str("e{}", i), encoder[i], encoder[i + 1]);
    x = layer.activate(matmul(x, weights) + bias);
  }
  const auto [weights, bias] = take("pZXMean", encoder.back(), latent);
  take("pZXLogStd2", encoder.back(), latent);
  for (size_t i = 0; i + 1 < decoder.size(); ++i) take(str("d{}", i), decoder[i], decoder[i + 1]);
  take("pXZ", decoder.back(), distribution_size(layer.config.instance("outputDistribution"), encoder[0]));
  return activation_at(layer.config, "pzxActivationFn")(matmul(x, weights) + bias);
}

Expr scale_elements(const Dl4jLayer& layer) {
  const Expr scaled = rows_of(layer) * layer.weight("W", {layer.config.integer("nin")});
  return layer.activate(scaled + layer.weight("b", {layer.config.integer("nout")}));
}

/// Indices come as floats, like any other input.
Expr look_up(const Dl4jLayer& layer, const Expr& indices) {
  const Expr rows = matrix_of(layer).gather(indices.cast(DType::Int64).flat(), 0);
  return layer.activate(plus(rows, layer.bias(layer.config.integer("nout"))));
}

Expr embed(const Dl4jLayer& layer) {
  return look_up(layer, layer.in().rank() == 1 ? layer.in() : layer.in().squeeze({1}));
}

Expr embed_sequence(const Dl4jLayer& layer) {
  const Expr indices =
      (layer.in().rank() == 3 ? layer.in().squeeze({1}) : layer.in()).of_rank(2, "the input");
  const Expr y =
      look_up(layer, indices).reshape({indices.dim(0), indices.dim(1), layer.config.integer("nout")});
  return has_channels_last(layer.config) ? y : y.swapaxes(1, 2);
}

/// For an output layer over series, pictures or volumes, whose activation sees the channels of one position.
Expr activate_positions(const Dl4jLayer& layer) {
  return has_channels_last(layer.config) ? layer.activate(layer.in())
                                         : layer.activate(layer.in().move_axis(1, -1)).move_axis(-1, 1);
}

Expr series_output(const Dl4jLayer& layer) {
  const bool last = has_channels_last(layer.config);
  const Expr x = channels_first(layer.in(), 1, last).swapaxes(1, 2);
  const Expr rows =
      dense({layer.context, layer.config, {x.reshape({x.dim(0) * x.dim(1), x.dim(2)})}, layer.weight_prefix});
  const Expr y = rows.reshape({x.dim(0), x.dim(1), rows.dim(1)});
  return last ? y : y.swapaxes(1, 2);
}

Expr batch_norm(const Dl4jLayer& layer) {
  Builder& b = layer.context.b;
  const Shape channels{layer.config.integer("nout")};
  const auto learnt = [&](const char* name, double fallback) -> Value {
    if (!layer.config.flag("lockGammaBeta", false)) return layer.weight(name, channels);
    return ops::full(b, to_dims(channels), layer.config.real(name, fallback), layer.in().dtype());
  };
  const Value gamma = learnt("gamma", 1);
  const Value beta = learnt("beta", 0);
  const Value mean = layer.weight("mean", channels);
  const Value variance =
      layer.config.flag("useLogStd", false)
          ? (layer.weight("log10stdev", channels).widened() * (2 * std::numbers::ln10)).apply(Exp)
          : layer.weight("var", channels);
  const int axis = layer.in().rank() > 2 && has_channels_last(layer.config) ? -1 : 1;
  return {b, ops::batch_norm(b, layer.in(), axis, gamma, beta, mean, variance, layer.config.real("eps"))};
}

Expr parametric_relu(const Dl4jLayer& layer) {
  Shape shape = layer.config.integers("inputShape");
  for (const int64_t axis :
       layer.config.has("sharedAxes") ? layer.config.integers("sharedAxes") : Integers()) {
    shape[normalize_axis(axis - 1, static_cast<int>(shape.size()))] = 1;
  }
  layer.in().of_rank(static_cast<int>(shape.size()) + 1, "the input");
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1)
      require_size(layer.in(), axis + 1, shape[axis], str("elements on axis {}", axis + 1));
  }
  return Expr::combine(BinaryKind::PRelu, layer.in(), layer.weight("W", shape, Order::ColumnMajor));
}

/// For each prior box, the channels are x, y, width, height, confidence and the classes.
Expr yolo(const Dl4jLayer& layer) {
  if (layer.config.holds_text("boundingBoxes"))
    ir::refuse("Yolo2OutputLayer with its boxes in an early encoding");
  const Config stored = layer.config.object("boundingBoxes");
  if (stored.text("orderingField", "c") != "c") ir::refuse("Yolo2OutputLayer with its boxes by columns");
  const std::vector<double> sides = stored.reals(stored.has("dataBuffer") ? "dataBuffer" : "data");
  const int64_t boxes = std::ssize(sides) / 2;
  const bool last = has_channels_last(layer.config);
  const Expr x = channels_first(layer.in(), 2, last);
  const Expr priors = numbers(x.builder(), sides, x.dtype()).reshape({boxes, 2, 1, 1});
  const Expr parts = x.reshape({x.dim(0), boxes, floor_div(x.dim(1), boxes), x.dim(2), x.dim(3)});
  const Expr y =
      concat({parts.slice(2, 0, 2).apply(Sigmoid), parts.slice(2, 2, 2).apply(Exp) * priors,
              parts.slice(2, 4, 1).apply(Sigmoid), softmax(parts.slice(2, 5, parts.dim(2) - 5), 2)},
             2);
  return restore_channels(y.reshape(x.shape()), last);
}

Expr unchanged(const Dl4jLayer& layer) { return layer.in(); }
Expr activate(const Dl4jLayer& layer) { return layer.activate(layer.in()); }

}  // namespace

void add_dense_layers(Layers& layers) {
  using enum Takes;
  layers.add({
      {"activation", activate, Anything},
      {"autoencoder", auto_encoder, Vectors},
      {"batchnormalization", batch_norm, Anything},
      {"centerlossoutput", center_loss, Vectors},
      {"cnn3dloss", activate_positions, Volumes},
      {"cnnloss", activate_positions, Pictures},
      {"dense", dense, Vectors},
      {"dropout", unchanged, Anything},
      {"elementwisemultiplication", scale_elements, Vectors},
      {"embedding", embed, Vectors},
      {"embeddingsequence", embed_sequence, Indices},
      {"frozen", [](const Dl4jLayer& layer) { return layer.run(layer.config.instance("layer"), layer.in()); },
       Anything},
      {"frozenlayerwithbackprop",
       [](const Dl4jLayer& layer) { return layer.run(layer.config.instance("underlying"), layer.in()); },
       Anything},
      {"identity", unchanged, Anything},
      {"loss", activate, Vectors},
      {"mask", unchanged, Anything},
      {"output", dense, Vectors},
      {"prelu", parametric_relu, Anything},
      {"rnnloss", activate_positions, Series},
      {"rnnoutput", series_output, Series},
      {"variationalautoencoder", variational_auto_encoder, Vectors},
      {"yolo2output", yolo, Pictures},
  });
}

}  // namespace axil::nd4j::dl4j
