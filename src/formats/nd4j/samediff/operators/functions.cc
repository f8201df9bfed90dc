// Functions of one element, activations and normalisations.
#include <cmath>

#include "formats/nd4j/samediff/operators.h"

namespace axil::nd4j::samediff {
namespace {

using enum UnaryKind;

constexpr std::pair<const char*, UnaryKind> kFloatFunctions[] = {
    {"acos", Acos},         {"acosh", Acosh}, {"asin", Asin},   {"asinh", Asinh},
    {"atan", Atan},         {"atanh", Atanh}, {"cos", Cos},     {"cosh", Cosh},
    {"erf", Erf},           {"exp", Exp},     {"expm1", Expm1}, {"isinf", IsInf},
    {"isnan", IsNaN},       {"log", Log},     {"log1p", Log1p}, {"Reciprocal", Reciprocal},
    {"sigmoid", Sigmoid},   {"sin", Sin},     {"sinh", Sinh},   {"softplus", Softplus},
    {"softsign", Softsign}, {"sqrt", Sqrt},   {"swish", Silu},  {"tan", Tan},
    {"tanh", Tanh},
};

/// Halves go away from zero.
Expr round_outwards(const Expr& x) {
  const Expr whole = x.apply(Trunc);
  return where((x - whole).apply(Abs) >= 0.5, whole + x.apply(Sign), whole);
}

/// The number that a legacy activation keeps as its scalar, and a custom one as its first real.
double setting(const SameDiffOp& op, double fallback) {
  if (op.count() > 1) return op.in(1).load().item<double>();
  return op.node.scalar ? op.node.scalar->load().item<double>() : op.real(0, fallback);
}

Expr relu(const SameDiffOp& op) {
  const double cutoff = setting(op, 0);
  return cutoff == 0 ? op.in().apply(Relu) : maximum(op.in(), cutoff);
}

Expr parametric_relu(const SameDiffOp& op) {
  Dims shape = sizes_between(op.in().shape(), 1, op.in().rank());
  for (const int64_t shared : op.integers()) {
    const int axis = normalize_axis(shared, op.in().rank());
    check(axis > 0, "the batch axis cannot be shared");
    shape[axis - 1] = 1;
  }
  return Expr::combine(BinaryKind::PRelu, op.in(), op.in(1).cast(op.in().dtype()).reshape(shape));
}

Expr clip_by_value(const SameDiffOp& op) {
  const Expr x = op.in();
  if (op.count() > 1) return clamp(x, op.in(1).cast(x.dtype()), op.in(2).cast(x.dtype()));
  return is_float(x.dtype()) ? x.apply(Clip, op.real(0), op.real(1)) : clamp(x, op.real(0), op.real(1));
}

Expr clip_by_norm(const SameDiffOp& op) {
  const Expr x = op.in();
  const Expr limit = op.operand();
  const Expr norm = (x * x).sum(axes_or_all(op.integers(), x.rank())).apply(Sqrt);
  return x * where(norm > limit, limit / norm, 1.0);
}

Expr layer_norm(const SameDiffOp& op) {
  const int rank = op.in().rank();
  const int channels = op.boolean(0, true) ? 1 : -1;
  const Expr scaled =
      standardize(op.in(), axes_or_all(op.integers(), rank)) * op.in(1).along_axis(channels, rank);
  return op.count() > 2 ? scaled + op.in(2).along_axis(channels, rank) : scaled;
}

Expr batch_norm(const SameDiffOp& op) {
  const Expr x = op.in();
  const Integers axes = axes_or_all(op.node.integers.size() > 2 ? op.integers(2) : Integers{-1}, x.rank());
  // With several axes, the parameters already have the input's rank.
  const auto placed = [&](const Expr& vector) {
    return (axes.size() == 1 ? vector.along_axis(static_cast<int>(axes[0]), x.rank()) : vector)
        .cast(x.dtype());
  };
  const bool has_scale = op.integer(0) != 0;
  Expr factor = 1.0 / (op.in(2).widened() + op.real(0)).apply(Sqrt);
  if (has_scale) factor = factor * op.in(3).widened();
  Expr shift = -(op.in(1).widened() * factor);
  if (op.integer(1) != 0) shift = shift + op.in(has_scale ? 4 : 3).widened();
  const Expr scaled = x * placed(factor);
  return scaled + placed(shift);
}

}  // namespace

void add_functions(Translations& t) {
  const auto of_float = [&](std::string_view names, Expr (*function)(const Expr&)) {
    t.add(names, [function](const SameDiffOp& op) { return function(as_float(op.in())); });
  };
  const auto rounding = [&](std::string_view names, Expr (*function)(const Expr&)) {
    t.add(names, [function](const SameDiffOp& op) {
      return is_float(op.in().dtype()) ? function(op.in()) : op.in();
    });
  };
  for (const auto& [name, kind] : kFloatFunctions) {
    t.add(name, [kind = kind](const SameDiffOp& op) { return as_float(op.in()).apply(kind); });
  }
  t.add("abs", [](const SameDiffOp& op) { return op.in().apply(Abs); });
  t.add("neg", [](const SameDiffOp& op) { return -op.in(); });
  t.add("sign", [](const SameDiffOp& op) { return op.in().apply(Sign); });
  t.add("square", [](const SameDiffOp& op) { return op.in() * op.in(); });
  t.add("cube", [](const SameDiffOp& op) { return op.in() * op.in() * op.in(); });
  t.add("oneminus", [](const SameDiffOp& op) { return 1.0 - op.in(); });
  rounding("ceil", [](const Expr& x) { return x.apply(Ceil); });
  rounding("floor", [](const Expr& x) { return x.apply(Floor); });
  rounding("round", round_outwards);
  of_float("rsqrt", [](const Expr& x) { return x.apply(Sqrt).apply(Reciprocal); });
  of_float("erfc", [](const Expr& x) { return 1.0 - x.apply(Erf); });
  of_float("isfinite", [](const Expr& x) { return x.apply(Abs) < kInfinity; });
  t.add("log_x",
        [](const SameDiffOp& op) { return as_float(op.in()).apply(Log) / std::log(setting(op, 0)); });
  t.add("cast", [](const SameDiffOp& op) { return op.in().cast(op.result_type()); });

  t.add("relu", relu);
  t.add("relu6", [](const SameDiffOp& op) { return as_float(op.in()).apply(Clip, setting(op, 0), 6); });
  t.add("leakyrelu", [](const SameDiffOp& op) { return op.in().apply(LeakyRelu, setting(op, 0.01)); });
  t.add("elu", [](const SameDiffOp& op) { return op.in().apply(Elu, setting(op, 1)); });
  t.add("step", [](const SameDiffOp& op) { return (op.in() > setting(op, 0)).cast(op.in().dtype()); });
  t.add("prelu", parametric_relu);
  t.add("crelu", [](const SameDiffOp& op) { return concat({op.in(), -op.in()}, -1).apply(Relu); });
  of_float("selu", [](const Expr& x) { return selu(x); });
  of_float("mish", mish);
  of_float("rational_tanh", rational_tanh);
  of_float("rectified_tanh", [](const Expr& x) { return x.apply(Tanh).apply(Relu); });
  of_float("gelu", [](const Expr& x) { return gelu(x, false); });
  of_float("precise_gelu", [](const Expr& x) { return gelu(x, true); });
  of_float("hard_sigmoid", [](const Expr& x) { return x.apply(HardSigmoid, 0.2, 0.5); });
  of_float("hardtanh", [](const Expr& x) { return x.apply(Clip, -1, 1); });
  of_float("logsigmoid", [](const Expr& x) { return -(-x).apply(Softplus); });
  t.add("softmax", [](const SameDiffOp& op) { return softmax(op.in(), op.axis(0, -1)); });
  t.add("log_softmax", [](const SameDiffOp& op) { return softmax(op.in(), op.axis(0, -1), true); });

  t.add("ClipByValue clipbyvalue", clip_by_value);
  t.add("clipbynorm", clip_by_norm);
  t.add("standardize", [](const SameDiffOp& op) {
    return standardize(op.in(), axes_or_all(op.integers_in(1), op.in().rank()));
  });
  t.add("layer_norm", layer_norm);
  t.add("batchnorm", batch_norm);
  t.add("lrn", [](const SameDiffOp& op) {
    check(op.integer(0) >= 0 && op.integer(0) < INT32_MAX, "the depth cannot be {}", op.integer(0));
    return local_response_norm(op.in(), -1, 2 * op.integer(0) + 1, op.real(0), op.real(1), op.real(2));
  });
}

}  // namespace axil::nd4j::samediff
