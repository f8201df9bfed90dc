// Matrix products, attention, norms and recurrent layers.
#include <map>

#include "formats/onnx/export/site.h"
#include "ops/attention_steps.h"
#include "ops/layers/matmul.h"
#include "ops/layers/normalize.h"
#include "ops/layers/rnn.h"

namespace axil::onnx {
namespace {

/// Runtimes take one zero point for the left operand, and one or one for each column for the right.
Values integer_product(Site& site) {
  const auto widened = [](const Expr& x) { return x ? x.cast(working_type(x.dtype())) : x; };
  const Expr a = widened(site.in(0));
  const Expr b = widened(site.in(1));
  const Expr a_zero = widened(site.in(2));
  const Expr b_zero = widened(site.in(3));
  const bool is_by_column =
      b_zero && b_zero.rank() > 0 && b.rank() == 2 && b_zero.size() == b.dim(1) && b_zero.dim(-1) == b.dim(1);
  if ((!a_zero || a_zero.size() == 1) && (!b_zero || b_zero.size() == 1 || is_by_column)) {
    const auto flat = [](const Expr& zero) {
      return !zero ? zero : zero.size() == 1 ? zero.reshape({}) : zero.flat();
    };
    return site.emit("MatMulInteger", {a, b, flat(a_zero), flat(b_zero)});
  }
  const auto centred = [](const Expr& x, const Expr& zero) {
    return zero ? x.cast(DType::Int32) - zero.cast(DType::Int32) : x.cast(DType::Int32);
  };
  return site.emit("MatMul", {centred(a, a_zero), centred(b, b_zero)});
}

Values multiply(Site& site, const ops::MatMul& /*op*/) {
  const DType dtype = site.in().dtype();
  if (is_integer(dtype) && bits_of(dtype) <= 8) return integer_product(site);
  if (is_storage_type(dtype)) return site.computed_in(DType::Float32);
  if (is_integer(dtype) && bits_of(dtype) < 32) return site.computed_in(DType::Int32);
  return site.emit("MatMul", site.inputs());
}

Values attention(Site& site, const ops::Attention& op) {
  // Unscaled scores could overflow a narrow float.
  if (bits_of(site.dtype()) < 32) return site.computed_in(DType::Float32);
  return {expr::spelt_out(op, site.in().builder(), site.inputs())};
}

Values rotary(Site& site, const ops::Rotary& op) {
  return {expr::spelt_out(op, site.in(0), site.in(1), site.in(2))};
}

Values softmax(Site& site, const ops::Softmax& op) {
  return site.emit(op.log ? "LogSoftmax" : "Softmax", {site.in()}, {{"axis", op.axis}});
}

/// Whether a scale or a bias varies along exactly the axes from `begin` up to `end` of x.
bool spans(const Expr& parameter, const Expr& x, int begin, int end) {
  if (!parameter) return false;
  const Dims shape = joined(Dims(x.rank() - parameter.rank(), 1), parameter.shape());
  return shape ==
         joined(joined(Dims(begin, 1), sizes_between(x.shape(), begin, end)), Dims(x.rank() - end, 1));
}

Values norm(Site& site, const ops::Norm& op) {
  const Expr x = site.in();
  Expr scale = site.in(1);
  Expr bias = site.in(2);
  // Hands a parameter to the ONNX node if that can take it, and else leaves it for afterwards.
  const auto take = [&](Expr& parameter, int begin, int end, double neutral) {
    const Dims shape = sizes_between(x.shape(), begin, end);
    const bool fits = spans(parameter, x, begin, end) && (&parameter == &scale || !scale);
    return fits ? std::exchange(parameter, {}).reshape(shape) : site.scalar(neutral, x.dtype()).expand(shape);
  };
  // These operators keep their statistics in float32.
  const bool has_operator = x.dtype() != DType::Float64 && op.axis < x.rank();
  const bool is_layer = spans(scale, x, op.axis, x.rank());
  const Type& type = site.outputs()[0];
  Expr y;
  if (has_operator && op.center && op.axis == 2 && !is_layer && x.dim(1).is_constant()) {
    const Expr factor = take(scale, 1, 2, 1);
    y = site.emit(type, "InstanceNormalization", {x, factor, take(bias, 1, 2, 0)}, {{"epsilon", op.epsilon}});
  } else if (has_operator && site.opset() >= (op.center ? 17 : 23)) {
    const Expr factor = take(scale, op.axis, x.rank(), 1);
    const Expr offset = op.center && bias ? take(bias, op.axis, x.rank(), 0) : Expr();
    y = site.emit(type, op.center ? "LayerNormalization" : "RMSNormalization", {x, factor, offset},
                  {{"axis", op.axis}, {"epsilon", op.epsilon}});
  } else {
    const Integers axes = axes_between(op.axis, x.rank());
    const Expr wide = x.widened();
    const Expr deviation = op.center ? wide - wide.mean(axes) : wide;
    y = (deviation / (power(deviation, 2).mean(axes) + op.epsilon).apply(UnaryKind::Sqrt)).cast(x.dtype());
  }
  if (scale) y = y * scale;
  return {bias ? y + bias : y};
}

void add_activations(const std::vector<ops::Unary>& functions, AttributeList& attributes) {
  using enum UnaryKind;
  static const std::map<UnaryKind, std::string> kNames{
      {Relu, "Relu"},         {Tanh, "Tanh"}, {Sigmoid, "Sigmoid"},     {Softsign, "Softsign"},
      {Softplus, "Softplus"}, {Elu, "Elu"},   {LeakyRelu, "LeakyRelu"}, {HardSigmoid, "HardSigmoid"},
  };
  Names names;
  std::vector<float> alphas;
  std::vector<float> betas;
  for (const ops::Unary& function : functions) {
    check(kNames.contains(function.kind), "ONNX has no recurrent layer with activation {}",
          function.describe());
    names.push_back(kNames.at(function.kind));
    if (function.kind == Elu || function.kind == LeakyRelu || function.kind == HardSigmoid) {
      alphas.push_back(static_cast<float>(function.alpha));
    }
    if (function.kind == HardSigmoid) betas.push_back(static_cast<float>(function.beta));
  }
  if (!names.empty()) attributes.emplace_back("activations", names);
  if (!alphas.empty()) attributes.emplace_back("activation_alpha", alphas);
  if (!betas.empty()) attributes.emplace_back("activation_beta", betas);
}

Values recur(Site& site, const ops::Rnn& op) {
  using ops::Rnn;
  const Dim hidden = site.in(Rnn::R).dim(2);
  const bool is_forward = op.direction == Rnn::Direction::Forward;
  AttributeList attributes{{"direction", op.directions() == 2 ? "bidirectional"
                                         : is_forward         ? "forward"
                                                              : "reverse"}};
  if (hidden.is_constant()) attributes.emplace_back("hidden_size", hidden.value());
  if (op.clip > 0) attributes.emplace_back("clip", op.clip);
  if (op.cell == Rnn::Cell::Gru && op.reset_after_product) attributes.emplace_back("linear_before_reset", 1);
  if (op.cell == Rnn::Cell::Lstm && op.coupled_gates) attributes.emplace_back("input_forget", 1);
  add_activations(op.activations, attributes);

  const auto half = [&](size_t index) {
    return site.in(index) ? site.in(index)
                          : site.scalar(0, site.dtype()).expand({op.directions(), hidden * op.gates()});
  };
  const Expr bias =
      site.in(Rnn::WBias) || site.in(Rnn::RBias) ? concat({half(Rnn::WBias), half(Rnn::RBias)}, 1) : Expr();
  const Expr lengths = site.in(Rnn::Lengths) ? site.in(Rnn::Lengths).cast(DType::Int32) : Expr();
  ir::Types types = site.outputs();
  types[0].shape = permuted(site.shape(), Axes{0, 2, 1, 3});
  Values outputs = site.emit(types,
                             op.cell == Rnn::Cell::Lstm  ? "LSTM"
                             : op.cell == Rnn::Cell::Gru ? "GRU"
                                                         : "RNN",
                             {site.in(Rnn::X), site.in(Rnn::W), site.in(Rnn::R), bias, lengths,
                              site.in(Rnn::H0), site.in(Rnn::C0), site.in(Rnn::Peepholes)},
                             attributes);
  outputs[0] = site.wrap(outputs[0]).swapaxes(1, 2);
  return outputs;
}

constexpr Rule kLayerRules[] = {rule<multiply>(), rule<attention>(), rule<rotary>(),
                                rule<softmax>(),  rule<norm>(),      rule<recur>()};

}  // namespace

std::span<const Rule> layer_rules() { return kLayerRules; }

}  // namespace axil::onnx
