#include "formats/onnx/operators/activations.h"

#include "formats/onnx/operators.h"
#include "ops/layers/normalize.h"

namespace axil::onnx {
namespace {

Expr thresholded(const Expr& x, double threshold) { return where(x > threshold, x, 0); }

template <UnaryKind kKind>
Values plain(OnnxNode& node) {
  return {node.in().apply(kKind)};
}

Values leaky_relu(OnnxNode& node) {
  return {node.in().apply(UnaryKind::LeakyRelu, node.real("alpha", 0.01F))};
}

Values elu(OnnxNode& node) { return {node.in().apply(UnaryKind::Elu, node.real("alpha", 1))}; }

Values selu(OnnxNode& node) {
  const bool is_rounded = node.opset() < 6;
  return {expr::selu(node.in(), node.real("alpha", is_rounded ? 1.6732F : 1.67326324F),
                     node.real("gamma", is_rounded ? 1.0507F : 1.05070099F))};
}

Values celu(OnnxNode& node) {
  const Expr x = node.in().widened();
  const double alpha = node.real("alpha", 1);
  return {where(x > 0, x, (x / alpha).apply(UnaryKind::Expm1) * alpha).cast(node.in().dtype())};
}

Values hard_sigmoid(OnnxNode& node) {
  return {node.in().apply(UnaryKind::HardSigmoid, node.real("alpha", 0.2F), node.real("beta", 0.5F))};
}

Values thresholded_relu(OnnxNode& node) { return {thresholded(node.in(), node.real("alpha", 1))}; }

Values shrink(OnnxNode& node) {
  const DType dtype = node.in().dtype();
  const Expr x = is_float(dtype) ? node.in() : node.in().cast(DType::Float64);
  const double bias = node.real("bias", 0);
  const double threshold = node.real("lambd", 0.5F);
  return {where(x < -threshold, x + bias, where(x > threshold, x - bias, 0)).cast(dtype)};
}

Values mish(OnnxNode& node) {
  return {node.in() * node.in().apply(UnaryKind::Softplus).apply(UnaryKind::Tanh)};
}

Expr gelu_of(OnnxNode& node, const Expr& x) {
  return x.apply(
      node.choice<UnaryKind>("approximate", {{"none", UnaryKind::Gelu}, {"tanh", UnaryKind::GeluTanh}}));
}

Expr swish_of(OnnxNode& node, const Expr& x) {
  const double alpha = node.real("alpha", 1);
  return alpha == 1 ? x.apply(UnaryKind::Silu) : x * (x * alpha).apply(UnaryKind::Sigmoid);
}

template <Expr (*kActivation)(OnnxNode&, const Expr&)>
Values activate(OnnxNode& node) {
  return {kActivation(node, node.in())};
}

template <Expr (*kActivation)(OnnxNode&, const Expr&)>
Values gate(OnnxNode& node) {
  return {(kActivation(node, node.in().widened()) * node.in(1).widened()).cast(node.in().dtype())};
}

Values prelu(OnnxNode& node) {
  const Expr x = node.in();
  Expr slope = node.in(1);
  // Before there was broadcasting, a vector held one slope for each channel.
  if (node.opset() < 7 && slope.rank() == 1 && x.rank() > 1) slope = slope.along_axis(1, x.rank());
  return {Expr::combine(BinaryKind::PRelu, x, slope)};
}

/// Before opset 13, these work on all the axes from `axis` on, as if they were one.
template <Expr (*kAlong)(OnnxNode&, const Expr&, int)>
Values along_axis(OnnxNode& node) {
  const Expr x = node.in();
  const int axis = node.axis(x.rank(), node.opset() < 13 ? 1 : -1);
  if (node.opset() >= 13) return {kAlong(node, x, axis)};
  const Dims shape = x.shape();
  const Dims rows = joined(sizes_between(shape, 0, axis), {product(sizes_between(shape, axis, x.rank()))});
  return {kAlong(node, x.reshape(rows), axis).reshape(shape)};
}

Expr softmax(OnnxNode& /*node*/, const Expr& x, int axis) { return x.apply(ops::Softmax{axis}); }

Expr log_softmax(OnnxNode& /*node*/, const Expr& x, int axis) { return x.apply(ops::Softmax{axis, true}); }

Expr hardmax(OnnxNode& node, const Expr& x, int axis) {
  const Expr first = expr::top_k(x, axis, 1)[1];
  return equal(first, node.iota(x.dim(axis)).along_axis(axis, x.rank())).cast(x.dtype());
}

}  // namespace

Expr named_activation(std::string_view name, const Expr& x, FunctionRef<double(std::string_view)> parameter) {
  using enum UnaryKind;
  if (name == "Clip") return clamp(x, parameter("alpha"), parameter("beta"));
  if (name == "Elu") return x.apply(Elu, parameter("alpha"));
  if (name == "HardSigmoid") return x.apply(HardSigmoid, parameter("alpha"), parameter("beta"));
  if (name == "HardSwish") return x.apply(HardSwish);
  if (name == "LeakyRelu") return x.apply(LeakyRelu, parameter("alpha"));
  if (name == "ParametricSoftplus") return (x * parameter("beta")).apply(Softplus) * parameter("alpha");
  if (name == "Relu") return x.apply(Relu);
  if (name == "ScaledTanh") return (x * parameter("beta")).apply(Tanh) * parameter("alpha");
  if (name == "Selu") return expr::selu(x, parameter("alpha"), parameter("gamma"));
  if (name == "Sigmoid") return x.apply(Sigmoid);
  if (name == "Softplus") return x.apply(Softplus);
  if (name == "Softsign") return x.apply(Softsign);
  if (name == "Tanh") return x.apply(Tanh);
  if (name == "ThresholdedRelu") return thresholded(x, parameter("alpha"));
  refuse("activation {}", quote(name));
}

void add_activation_operators(Operators& operators) {
  operators.add({
      {"Celu", celu, Keeps::Shape},
      {"Elu", elu, Keeps::Shape},
      {"GeGLU", gate<gelu_of>, Keeps::Shape},
      {"Gelu", activate<gelu_of>, Keeps::Shape},
      {"HardSigmoid", hard_sigmoid, Keeps::Shape},
      {"HardSwish", plain<UnaryKind::HardSwish>, Keeps::Shape},
      {"Hardmax", along_axis<hardmax>, Keeps::Shape},
      {"LeakyRelu", leaky_relu, Keeps::Shape},
      {"LogSoftmax", along_axis<log_softmax>, Keeps::Shape},
      {"Mish", mish, Keeps::Shape},
      {"PRelu", prelu, Keeps::DType},
      {"Relu", plain<UnaryKind::Relu>, Keeps::Shape},
      {"Selu", selu, Keeps::Shape},
      {"Shrink", shrink, Keeps::Shape},
      {"Sigmoid", plain<UnaryKind::Sigmoid>, Keeps::Shape},
      {"Softmax", along_axis<softmax>, Keeps::Shape},
      {"Softplus", plain<UnaryKind::Softplus>, Keeps::Shape},
      {"Softsign", plain<UnaryKind::Softsign>, Keeps::Shape},
      {"SwiGLU", gate<swish_of>, Keeps::Shape},
      {"Swish", activate<swish_of>, Keeps::Shape},
      {"Tanh", plain<UnaryKind::Tanh>, Keeps::Shape},
      {"ThresholdedRelu", thresholded_relu, Keeps::Shape},
  });
}

}  // namespace axil::onnx
