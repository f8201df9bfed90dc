#include "formats/nd4j/dl4j/layer.h"

namespace axil::nd4j::dl4j {
namespace {

using enum UnaryKind;

/// With the default settings. Nothing for a function that DL4J does not have.
std::optional<Activation> plain_activation(const std::string& kind) {
  static const std::map<std::string_view, Activation> kByKind{
      {"cube", Activation::other([](const Expr& x) { return x * x * x; })},
      {"elu", Activation::usual(Elu, 1)},
      {"gelu", Activation::other([](const Expr& x) { return gelu(x, false); })},
      {"hardsigmoid", Activation::usual(HardSigmoid, 0.2, 0.5)},
      {"hardtanh", Activation::other([](const Expr& x) { return x.apply(Clip, -1, 1); })},
      {"identity", Activation::other([](const Expr& x) { return x; })},
      {"leakyrelu", Activation::usual(LeakyRelu, 0.01)},
      {"mish", Activation::other(mish)},
      {"rationaltanh", Activation::other(rational_tanh)},
      {"rectifiedtanh", Activation::other([](const Expr& x) { return x.apply(Tanh).apply(Relu); })},
      {"relu", Activation::usual(Relu)},
      {"relu6", Activation::other([](const Expr& x) { return x.apply(Clip, 0, 6); })},
      {"selu", Activation::other([](const Expr& x) { return selu(x); })},
      {"sigmoid", Activation::usual(Sigmoid)},
      {"softmax", Activation::other([](const Expr& x) { return softmax(x, -1); })},
      {"softplus", Activation::usual(Softplus)},
      {"softsign", Activation::usual(Softsign)},
      {"swish", Activation::other([](const Expr& x) { return x.apply(Silu); })},
      {"tanh", Activation::usual(Tanh)},
  };
  const auto found = kByKind.find(kind);
  return found == kByKind.end() ? std::nullopt : std::optional(found->second);
}

Activation general_relu(const Config& config) {
  const double threshold = config.real("threshold", 0);
  const double slope = config.real("negativeSlope", 0);
  const double most = config.real("max", kInfinity);
  if (threshold == 0 && !config.has("max"))
    return slope == 0 ? Activation::usual(Relu) : Activation::usual(LeakyRelu, slope);
  return Activation::other([=](const Expr& x) {
    const Expr below = (x - threshold) * slope;
    return minimum(where(x < threshold, below, x), most);
  });
}

}  // namespace

Activation activation_at(const Config& config, const std::string& key) {
  if (!config.has(key) || config.holds_text(key)) {
    const std::string name = config.text(config.has(key) ? key : "activationFunction");
    if (std::optional<Activation> plain = plain_activation(kind_of(name))) return std::move(*plain);
    ir::refuse("the activation {}", quote(name));
  }
  const Config function = config.instance(key);
  const std::string& kind = function.kind();
  if (kind == "relu") return general_relu(function);
  if (kind == "lrelu") return Activation::usual(LeakyRelu, function.real("alpha", 0.01));
  if (kind == "rrelu") {
    // Outside training, ND4J takes the mean slope for a floor.
    return Activation::other(
        [floor = (function.real("l") + function.real("u")) / 2](const Expr& x) { return maximum(x, floor); });
  }
  if (kind == "elu") return Activation::usual(Elu, function.real("alpha", 1));
  if (kind == "gelu")
    return Activation::other(
        [precise = function.flag("precise", false)](const Expr& x) { return gelu(x, precise); });
  if (kind == "thresholdedrelu") {
    return Activation::other(
        [theta = function.real("theta", 1)](const Expr& x) { return where(x > theta, x, 0.0); });
  }
  if (std::optional<Activation> plain = plain_activation(kind)) return std::move(*plain);
  refuse(function);
}

}  // namespace axil::nd4j::dl4j
