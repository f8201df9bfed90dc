// Attention over series, which are [N, features, T]. No step attends to padding.
#include "formats/nd4j/dl4j/masks.h"

namespace axil::nd4j::dl4j {
namespace {

/// One of the inputs, with the number of features that the setting `key` states.
Expr attended_series(const Dl4jLayer& layer, size_t index, const std::string& key) {
  const Expr x = layer.inputs[index].of_rank(3, "the input");
  const int64_t features = layer.config.integer(key);
  require_size(x, 1, features, "features");
  if (layer.mask(index)) spread_over(x, layer.mask(index).of_rank(2, "the mask"));
  return x.reshape({x.dim(0), features, x.dim(2)});
}

/// Takes the next parameters, for queries, keys and values of these many features.
std::optional<Projections> projections_of(const Dl4jLayer& layer, int64_t queries, int64_t keys,
                                          int64_t values) {
  if (!layer.config.flag("projectInput", true)) return std::nullopt;
  const int64_t heads = layer.config.integer("nheads");
  const int64_t size = layer.config.integer("headSize");
  return Projections{layer.weight("Wq", {heads, size, queries}), layer.weight("Wk", {heads, size, keys}),
                     layer.weight("Wv", {heads, size, values}),
                     layer.weight("Wo", {heads * size, layer.config.integer("nout")})};
}

Expr scaled_attention(const Dl4jLayer& layer, const Expr& q, const Expr& k, const Expr& v, const Expr& mask) {
  const std::optional<Projections> weights =
      projections_of(layer, q.fixed_dim(1), k.fixed_dim(1), v.fixed_dim(1));
  return weights ? attend_with_heads(q, k, v, *weights, mask, true) : attend(q, k, v, mask, true);
}

Expr self_attention(const Dl4jLayer& layer) {
  const Expr x = attended_series(layer, 0, "nin");
  return scaled_attention(layer, x, x, x, layer.mask());
}

Expr learned_attention(const Dl4jLayer& layer) {
  const Expr x = attended_series(layer, 0, "nin");
  const int64_t count = layer.config.integer("nqueries");
  const Expr queries = layer.weight("Q", {1, x.fixed_dim(1), count}).expand({x.dim(0), x.dim(1), count});
  return scaled_attention(layer, queries, x, x, layer.mask());
}

Expr attention_vertex(const Dl4jLayer& layer) {
  check(layer.inputs.size() == 3, "it has {} inputs, but needs queries, keys and values",
        layer.inputs.size());
  const Expr queries = attended_series(layer, 0, "ninQueries");
  const Expr keys = attended_series(layer, 1, "ninKeys");
  const Expr values = attended_series(layer, 2, "ninValues");
  Expr mask = layer.mask(1) ? layer.mask(1) : layer.mask(2);
  if (layer.mask(1) && layer.mask(2)) mask = layer.mask(1) & layer.mask(2);
  return without_padding(scaled_attention(layer, queries, keys, values, mask), layer.mask(0));
}

/// A simple RNN whose last output is the query: what that finds in the whole input stands in for the state.
Expr recurrent_attention(const Dl4jLayer& layer) {
  const Expr x = attended_series(layer, 0, "nin");
  const int64_t features = x.fixed_dim(1);
  const int64_t hidden = layer.config.integer("nout");
  const Expr weights = layer.weight("W", {features, hidden});
  const Expr recurrent = layer.weight("RW", {hidden, hidden});
  const std::optional<Projections> heads = projections_of(layer, hidden, features, features);
  const Expr bias = layer.bias(hidden);
  // This layer runs on SameDiff, where DL4J gives a leaky ReLU no slope.
  const Activation activation = layer.config.text("activation") == "LEAKYRELU"
                                    ? Activation::usual(UnaryKind::Relu)
                                    : activation_at(layer.config, "activation");

  const Expr keys = heads ? split_into_heads(x, heads->key) : x;
  const Expr values = heads ? split_into_heads(x, heads->value) : x;
  const auto cell = [&](const Expr& time, const Expr& driven, const Exprs& state) {
    Builder& body = driven.builder();
    Expr query = state[0].unsqueeze({2});
    if (heads) query = split_into_heads(query, heads->query.captured_by(body));
    Expr found =
        attend(query, keys.captured_by(body), values.captured_by(body), layer.mask().captured_by(body), true);
    if (heads) found = join_heads(found, heads->output.captured_by(body));
    const Expr recalled = matmul(found.squeeze({2}), recurrent.captured_by(body));
    const Expr h = activation(where(time > 0.0, driven + recalled, driven));
    return Exprs{h, h};
  };
  const Expr product = matmul(x.move_axis(2, 0), weights);
  const Expr nothing = x.scalar_like(0).expand({x.dim(0), hidden});
  return scan(bias ? product + bias : product, {nothing}, false, cell)[1].move_axis(0, 2);
}

}  // namespace

void add_attention_layers(Layers& layers) {
  using enum Takes;
  layers.add({
      {"attentionvertex", attention_vertex, Series},
      {"learnedselfattention", learned_attention, Series},
      {"recurrentattention", recurrent_attention, Series},
      {"selfattention", self_attention, Series},
  });
}

}  // namespace axil::nd4j::dl4j
