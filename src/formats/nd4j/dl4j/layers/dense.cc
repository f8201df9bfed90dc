// Layers over vectors, and those that work on each element or channel.
#include <numbers>
#include <utility>

#include "formats/nd4j/dl4j/site.h"

namespace axil::nd4j::dl4j {
namespace {

using enum UnaryKind;

Expr plus(const Expr& x, const Expr& bias) { return bias ? x + bias : x; }

/// Early releases could save a network without the preprocessor that flattens its pictures.
Expr rows_of(const Site& s) {
  const Expr x = s.in().rank() > 3 ? Expr(s.context.b, ops::flatten(s.context.b, s.in(), 1))
                                   : s.in().of_rank(2, "the input");
  require_size(x, 1, s.config.integer("nin"), "features");
  return x;
}

Expr matrix_of(const Site& s) {
  return s.weight("W", {s.config.integer("nin"), s.config.integer("nout")}, Order::ColumnMajor);
}

Expr dense(const Site& s) {
  const int64_t size = s.config.integer("nout");
  const Expr weights = matrix_of(s);
  const Expr bias = s.bias(size);
  Expr y = matmul(rows_of(s), weights);
  if (s.config.flag("hasLayerNorm", false)) y = standardize(y, {1}) * s.weight("g", {size});
  return s.activate(plus(y, bias));
}

/// The centres serve only the loss.
Expr center_loss(const Site& s) {
  const Expr y = dense(s);
  s.weight("cL", {s.config.integer("nout"), s.config.integer("nin")});
  return y;
}

/// Only the encoder runs.
Expr auto_encoder(const Site& s) {
  const Expr y = dense(s);
  s.weight("vb", {s.config.integer("nin")});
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
Expr variational_auto_encoder(const Site& s) {
  const auto take = [&](const std::string& name, int64_t from, int64_t to) {
    const Expr weights = s.weight(name + "W", {from, to}, Order::ColumnMajor);
    return std::pair(weights, s.weight(name + "b", {to}));
  };
  const int64_t latent = s.config.integer("nout");
  Expr x = rows_of(s);
  int64_t width = s.config.integer("nin");
  for (int index = 0; const int64_t size : s.config.integers("encoderLayerSizes")) {
    const auto [weights, bias] = take(str("e{}", index++), std::exchange(width, size), size);
    x = s.activate(matmul(x, weights) + bias);
  }
  const auto [weights, bias] = take("pZXMean", width, latent);
  take("pZXLogStd2", std::exchange(width, latent), latent);
  for (int index = 0; const int64_t size : s.config.integers("decoderLayerSizes"))
    take(str("d{}", index++), std::exchange(width, size), size);
  take("pXZ", width, distribution_size(s.config.instance("outputDistribution"), s.config.integer("nin")));
  return activation_at(s.config, "pzxActivationFn")(matmul(x, weights) + bias);
}

Expr scale_elements(const Site& s) {
  const Expr scaled = rows_of(s) * s.weight("W", {s.config.integer("nin")});
  return s.activate(scaled + s.weight("b", {s.config.integer("nout")}));
}

/// Indices come as floats, like any other input.
Expr look_up(const Site& s, const Expr& indices) {
  const Expr rows = matrix_of(s).gather(indices.cast(DType::Int64).flat(), 0);
  return s.activate(plus(rows, s.bias(s.config.integer("nout"))));
}

Expr embed(const Site& s) { return look_up(s, s.in().rank() == 1 ? s.in() : s.in().squeeze({1})); }

Expr embed_sequence(const Site& s) {
  const Expr indices = (s.in().rank() == 3 ? s.in().squeeze({1}) : s.in()).of_rank(2, "the input");
  const Expr y = look_up(s, indices).reshape({indices.dim(0), indices.dim(1), s.config.integer("nout")});
  return has_channels_last(s.config) ? y : y.swapaxes(1, 2);
}

/// For an output layer over series, pictures or volumes, whose activation sees the channels of one position.
Expr activate_positions(const Site& s) {
  return has_channels_last(s.config) ? s.activate(s.in())
                                     : s.activate(s.in().move_axis(1, -1)).move_axis(-1, 1);
}

Expr series_output(const Site& s) {
  const bool last = has_channels_last(s.config);
  const Expr x = channels_first(s.in(), 1, last).swapaxes(1, 2);
  const Expr rows =
      dense({s.context, s.config, {x.reshape({x.dim(0) * x.dim(1), x.dim(2)})}, s.weight_prefix});
  const Expr y = rows.reshape({x.dim(0), x.dim(1), rows.dim(1)});
  return last ? y : y.swapaxes(1, 2);
}

Expr batch_norm(const Site& s) {
  Builder& b = s.context.b;
  const Shape channels{s.config.integer("nout")};
  const auto learnt = [&](const char* name, double fallback) -> Value {
    if (!s.config.flag("lockGammaBeta", false)) return s.weight(name, channels);
    return ops::full(b, to_dims(channels), s.config.real(name, fallback), s.in().dtype());
  };
  const Value gamma = learnt("gamma", 1);
  const Value beta = learnt("beta", 0);
  const Value mean = s.weight("mean", channels);
  const Value variance =
      s.config.flag("useLogStd", false)
          ? (s.weight("log10stdev", channels).widened() * (2 * std::numbers::ln10)).apply(Exp)
          : s.weight("var", channels);
  const int axis = s.in().rank() > 2 && has_channels_last(s.config) ? -1 : 1;
  return {b, ops::batch_norm(b, s.in(), axis, gamma, beta, mean, variance, s.config.real("eps"))};
}

Expr parametric_relu(const Site& s) {
  Shape shape = s.config.integers("inputShape");
  for (const int64_t axis : s.config.has("sharedAxes") ? s.config.integers("sharedAxes") : Integers()) {
    shape[normalize_axis(axis - 1, static_cast<int>(shape.size()))] = 1;
  }
  s.in().of_rank(static_cast<int>(shape.size()) + 1, "the input");
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) require_size(s.in(), axis + 1, shape[axis], str("elements on axis {}", axis + 1));
  }
  return Expr::combine(BinaryKind::PRelu, s.in(), s.weight("W", shape, Order::ColumnMajor));
}

/// For each prior box, the channels are x, y, width, height, confidence and the classes.
Expr yolo(const Site& s) {
  if (s.config.holds_text("boundingBoxes"))
    throw NotSupported("Yolo2OutputLayer with its boxes in an early encoding");
  const Config stored = s.config.object("boundingBoxes");
  if (stored.text("orderingField", "c") != "c")
    throw NotSupported("Yolo2OutputLayer with its boxes by columns");
  const std::vector<double> sides = stored.reals(stored.has("dataBuffer") ? "dataBuffer" : "data");
  const int64_t boxes = std::ssize(sides) / 2;
  const bool last = has_channels_last(s.config);
  const Expr x = channels_first(s.in(), 2, last);
  const Expr priors(s.context.b, s.context.b.constant(Tensor::of({boxes, 2, 1, 1}, sides, x.dtype())));
  const Expr parts = x.reshape({x.dim(0), boxes, floor_div(x.dim(1), boxes), x.dim(2), x.dim(3)});
  const Expr y =
      concat({parts.slice(2, 0, 2).apply(Sigmoid), parts.slice(2, 2, 2).apply(Exp) * priors,
              parts.slice(2, 4, 1).apply(Sigmoid), softmax(parts.slice(2, 5, parts.dim(2) - 5), 2)},
             2);
  return restore_channels(y.reshape(x.shape()), last);
}

Expr unchanged(const Site& s) { return s.in(); }
Expr activate(const Site& s) { return s.activate(s.in()); }

}  // namespace

void add_dense_layers(Layers& layers) {
  using enum Takes;
  layers.insert({
      {"activation", {Anything, activate}},
      {"autoencoder", {Vectors, auto_encoder}},
      {"batchnormalization", {Anything, batch_norm}},
      {"centerlossoutput", {Vectors, center_loss}},
      {"cnn3dloss", {Volumes, activate_positions}},
      {"cnnloss", {Pictures, activate_positions}},
      {"dense", {Vectors, dense}},
      {"dropout", {Anything, unchanged}},
      {"elementwisemultiplication", {Vectors, scale_elements}},
      {"embedding", {Vectors, embed}},
      {"embeddingsequence", {Indices, embed_sequence}},
      {"frozen", {Anything, [](const Site& s) { return s.run(s.config.instance("layer"), s.in()); }}},
      {"frozenlayerwithbackprop",
       {Anything, [](const Site& s) { return s.run(s.config.instance("underlying"), s.in()); }}},
      {"loss", {Vectors, activate}},
      {"mask", {Anything, unchanged}},
      {"output", {Vectors, dense}},
      {"prelu", {Anything, parametric_relu}},
      {"rnnloss", {Series, activate_positions}},
      {"rnnoutput", {Series, series_output}},
      {"variationalautoencoder", {Vectors, variational_auto_encoder}},
      {"yolo2output", {Pictures, yolo}},
  });
}

}  // namespace axil::nd4j::dl4j
