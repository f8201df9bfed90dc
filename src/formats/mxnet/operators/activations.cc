// Activations, softmax, and the heads of training graphs.
#include "formats/mxnet/operators/families.h"

namespace axil::mxnet {
namespace {

using enum UnaryKind;

Expr activation(MxnetOp& op) {
  const std::string_view kind = op.choice("act_type", {"relu", "sigmoid", "tanh", "softrelu", "softsign"});
  if (kind == "relu") return op.in().apply(Relu);
  if (kind == "sigmoid") return op.in().apply(Sigmoid);
  if (kind == "tanh") return op.in().apply(Tanh);
  return op.in().apply(kind == "softrelu" ? Softplus : Softsign);
}

/// A vector of slopes lies along axis 1, and a matrix along axes 0 and 1.
Expr parametric_relu(MxnetOp& op) {
  const int axis = op.rank() > 1 ? 1 : 0;
  const bool per_channel = op.is_open(1) || (op.rank(1) == 1 && op.shape(1)[0] != 1);
  const Expr slopes = per_channel ? op.per_channel(1, op.in().dim(axis)) : op.weight(1, op.shape(1));
  Dims shape = slopes.shape();
  check(std::ssize(shape) <= axis + 1, "gamma is {}, which is too many axes", shape);
  shape.insert(shape.begin(), axis + 1 - shape.size(), 1);
  shape.resize(op.rank(), 1);
  return Expr::combine(BinaryKind::PRelu, op.in(), slopes.reshape(shape));
}

Expr leaky_relu(MxnetOp& op) {
  const std::string_view kind = op.choice("act_type", {"leaky", "prelu", "rrelu", "elu", "selu", "gelu"});
  if (kind == "prelu") return parametric_relu(op);
  if (kind == "rrelu") return op.in().apply(LeakyRelu, (op.real("lower_bound") + op.real("upper_bound")) / 2);
  if (kind == "selu") return selu(op.in());
  if (kind == "gelu") return op.in().apply(Gelu);
  return op.in().apply(kind == "elu" ? Elu : LeakyRelu, op.real("slope"));
}

/// Elements past each line's length count for nothing, and are 0 in the result.
Expr masked_softmax(MxnetOp& op, const Expr& x) {
  const int axis = op.axis();
  Dims lines = op.shape();
  lines.erase(lines.begin() + axis);
  op.require_shape(op.in(1), lines.empty() ? Dims{1} : lines, "length");
  const Expr lengths = op.in(1).cast(DType::Int64).reshape(lines).unsqueeze({axis});
  const Expr inside = iota(op.b, x.dim(axis)).along_axis(axis, op.rank()) < lengths;
  const Expr masked = where(inside, x, -kInfinity);
  return where(inside, softmax(masked, axis), 0);
}

Expr general_softmax(MxnetOp& op, bool log, bool negated) {
  Expr x = op.in().cast(op.dtype("dtype", op.in().dtype()));
  if (negated) x = -x;
  if (op.has("temperature")) x = x / op.real("temperature");
  if (!op.has("use_length") || !op.flag("use_length")) return softmax(x, op.axis(), log);
  if (log || negated) op.refuse("use_length");
  return masked_softmax(op, x);
}

Expr softmax_output(MxnetOp& op) {
  if (op.flag("multi_output")) return softmax(op.in(), 1);
  if (op.flag("preserve_shape")) return softmax(op.in(), -1);
  return softmax(op.in().flatten(1), 1).reshape(op.shape());
}

}  // namespace

void add_activations(Translations& t) {
  t.add("Activation", activation);
  t.add("LeakyReLU", leaky_relu);
  t.add("hard_sigmoid",
        [](MxnetOp& op) { return op.in().apply(HardSigmoid, op.real("alpha"), op.real("beta")); });
  t.add("softmax", [](MxnetOp& op) { return general_softmax(op, false, false); });
  t.add("log_softmax", [](MxnetOp& op) { return general_softmax(op, true, false); });
  t.add("softmin", [](MxnetOp& op) { return general_softmax(op, false, true); });
  t.add("SoftmaxActivation", [](MxnetOp& op) {
    return softmax(op.in(), op.choice("mode", {"instance", "channel"}) == "channel" ? 1 : -1);
  });
  t.add("SoftmaxOutput", softmax_output);
  t.add("WarpCTC", [](MxnetOp& op) { return softmax(op.in(0, 2), 1); });
  t.add("LogisticRegressionOutput", [](MxnetOp& op) { return op.in().apply(Sigmoid); });
  t.add("LinearRegressionOutput MAERegressionOutput SVMOutput MakeLoss", [](MxnetOp& op) { return op.in(); });
}

}  // namespace axil::mxnet
