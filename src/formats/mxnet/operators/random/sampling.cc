// Operators that draw random numbers. MXNet spells each distribution in up to four ways, which differ in
// where the parameters and the result's shape come from.
#include "formats/mxnet/operators/random/distributions.h"
#include "formats/mxnet/text.h"

namespace axil::mxnet {
namespace {

using enum UnaryKind;

/// The parameters are float64, and have the result's shape. The second is absent if there is only one.
using Distribution = Expr (*)(const Expr& first, const Expr& second);

Expr uniform_like(const Expr& x) { return draw_uniform(x.builder(), x.shape()); }
Expr exponential_like(const Expr& x) { return draw_exponential(x.builder(), x.shape()); }

Expr uniform(const Expr& low, const Expr& high) { return low + (high - low) * uniform_like(low); }

Expr normal(const Expr& mean, const Expr& deviation) {
  return mean + deviation * draw_normal(mean.builder(), mean.shape());
}

Expr scaled_gamma(const Expr& concentration, const Expr& scale) { return draw_gamma(concentration) * scale; }

Expr negative_binomial(const Expr& successes, const Expr& probability) {
  return draw_poisson(scaled_gamma(successes, (1 - probability) / probability));
}

Expr overdispersed_poisson(const Expr& mean, const Expr& dispersion) {
  const Expr rate = scaled_gamma(1 / dispersion, dispersion * mean);
  return draw_poisson(where(is_nonzero(dispersion), rate, mean));
}

Expr logistic(const Expr& location, const Expr& scale) {
  const Expr probability = uniform_like(location);
  return location + scale * (probability / (1 - probability)).apply(Log);
}

Expr drawn(Distribution distribution, Exprs parameters, const Dims& shape) {
  for (Expr& parameter : parameters) parameter = parameter.cast(DType::Float64).expand(shape);
  parameters.resize(2);
  return distribution(parameters[0], parameters[1]);
}

/// `names` has a space between the parameters.
Exprs given_numbers(MxnetOp& op, std::string_view names) {
  Exprs parameters;
  for (const std::string_view name : split_text(names, ' '))
    parameters.push_back(scalar(op.b, op.real(name), DType::Float64));
  return parameters;
}

Dims given_shape(const MxnetOp& op) {
  const Dims shape = to_dims(op.ints("shape"));
  return shape.empty() ? Dims{1} : shape;
}

/// Each element of the inputs has a distribution of its own, from which `shape` values are drawn.
Expr drawn_for_each(MxnetOp& op, Distribution distribution) {
  const Dims draws = to_dims(op.ints("shape"));
  Exprs parameters;
  for (size_t index = 0; index < op.op().inputs.size(); ++index) {
    op.require_shape(op.in(index), op.shape(), "each parameter");
    parameters.push_back(op.in(index).reshape(joined(op.shape(), Dims(draws.size(), 1))));
  }
  return drawn(distribution, parameters, joined(op.shape(), draws)).cast(op.dtype("dtype"));
}

void add_classic(Translations& t, const std::string& name, const char* names, Distribution distribution) {
  t.add("random_" + name, [=](MxnetOp& op) {
    return drawn(distribution, given_numbers(op, names), given_shape(op)).cast(op.dtype("dtype"));
  });
  t.add("_random_" + name + "_like", [=](MxnetOp& op) {
    return drawn(distribution, given_numbers(op, names), op.shape()).cast(op.in().dtype());
  });
  t.add("sample_" + name, [=](MxnetOp& op) { return drawn_for_each(op, distribution); });
}

/// A parameter that is None comes from the next input. With `repeats`, size goes before the parameters'
/// shape.
Expr drawn_as_in_numpy(MxnetOp& op, std::string_view names, Distribution distribution, bool repeats = false) {
  Exprs parameters;
  Dims shape;
  size_t next_input = 0;
  for (const std::string_view name : split_text(names, ' ')) {
    parameters.push_back(op.has(name) ? scalar(op.b, op.real(name), DType::Float64) : op.in(next_input++));
    shape = op.b.broadcast(shape, parameters.back().shape());
  }
  if (op.has("size")) shape = joined(to_dims(op.ints("size")), repeats ? shape : Dims{});
  const DType dtype = op.takes("dtype") ? op.dtype("dtype") : DType::Float32;
  return drawn(distribution, parameters, shape).cast(dtype);
}

void add_numpy(Translations& t, const std::string& name, const char* names, Distribution distribution) {
  t.add("_npi_" + name, [=](MxnetOp& op) { return drawn_as_in_numpy(op, names, distribution); });
}

Expr bernoulli(MxnetOp& op) {
  if (op.flag("is_logit")) {
    return drawn_as_in_numpy(op, "logit", [](const Expr& logit, const Expr&) {
      return uniform_like(logit) < logit.apply(Sigmoid);
    });
  }
  return drawn_as_in_numpy(op, "prob", [](const Expr& probability, const Expr&) {
    return uniform_like(probability) < probability;
  });
}

Expr random_integers(MxnetOp& op) {
  check(op.real("low") < op.real("high"), "low must be less than high");
  const Expr draws = drawn(uniform, given_numbers(op, "low high"), given_shape(op));
  return draws.apply(Floor).cast(op.dtype("dtype", DType::Int32));
}

Exprs categorical(MxnetOp& op) {
  const Expr probabilities = op.in_at_least(0, 1);
  const Dims draws = to_dims(op.ints("shape"));
  const Dims shape = joined(sizes_between(op.shape(), 0, op.rank() - 1), draws);
  const Expr positions = draw_positions(probabilities.cast(DType::Float64), product(draws));
  const Expr classes = at_least_vector(positions.reshape(shape)).cast(op.dtype("dtype"));
  if (!op.flag("get_prob")) return {classes};
  const Expr chosen = take_along(probabilities, positions, op.rank() - 1);
  return {classes, chosen.apply(Log).reshape(classes.shape())};
}

/// How often each outcome comes up in n trials.
Expr multinomial_counts(MxnetOp& op) {
  const Expr weights =
      op.has("pvals") ? numbers(op.b, op.reals("pvals"), DType::Float64) : op.in(0, 1).cast(DType::Float64);
  const Dim outcomes = weights.dim(0);
  // The last outcome gets whatever probability is left.
  const Expr others = weights.slice(0, 0, outcomes - 1);
  const Expr completed = concat({others, 1 - others.sum({0})}, 0);
  const Dims shape = joined(to_dims(op.ints("size")), {op.integer("n")});
  const Expr trials = draw_positions(completed, product(shape)).reshape(shape);
  return one_hot(trials, outcomes).cast(DType::Int64).sum({-2}).squeeze({-2});
}

/// Without replacement, the winners are the first of as many exponential clocks to ring.
Expr first_to_ring(const Expr& rates, const Dim& count) {
  return top_k(exponential_like(rates) / rates, 0, count, false)[1];
}

Expr choice(MxnetOp& op) {
  const Dim population = op.has("a") ? Dim(op.positive("a")) : op.in(0, 1).dim(0);
  const Dims shape = to_dims(op.ints("size"));
  if (op.flag("replace") && !op.flag("weighted"))
    return (draw_uniform(op.b, shape) * population).cast(DType::Int64);
  const Expr weights = op.flag("weighted") ? op.in(op.has("a") ? 0 : 1).cast(DType::Float64)
                                           : full(op.b, {population}, 1, DType::Float64);
  op.require_shape(weights, {population}, "the probabilities");
  const auto draw = op.flag("replace") ? draw_positions : first_to_ring;
  return draw(weights, product(shape)).reshape(shape);
}

Expr shuffle(MxnetOp& op) {
  const Dim rows = op.in_at_least(0, 1).dim(0);
  return op.in().gather(first_to_ring(full(op.b, {rows}, 1, DType::Float64), rows), 0);
}

/// Only the mode "always" drops anything when a model predicts. All positions on `axes` share their fate.
Expr dropout(MxnetOp& op) {
  const double share = op.real("p");
  if (op.choice("mode", {"training", "always"}) == "training" || share == 0) return op.in();
  Dims shape = op.shape();
  for (const int64_t axis : op.ints("axes")) shape[normalize_axis(axis, op.rank())] = 1;
  return where(draw_uniform(op.b, shape) < share, 0, op.in() / (1 - share));
}

}  // namespace

void add_sampling(Translations& t) {
  add_classic(t, "uniform", "low high", uniform);
  add_classic(t, "normal", "loc scale", normal);
  add_classic(t, "gamma", "alpha beta", scaled_gamma);
  add_classic(t, "exponential", "lam",
              [](const Expr& rate, const Expr&) { return exponential_like(rate) / rate; });
  add_classic(t, "poisson", "lam", [](const Expr& rate, const Expr&) { return draw_poisson(rate); });
  add_classic(t, "negative_binomial", "k p", negative_binomial);
  add_classic(t, "generalized_negative_binomial", "mu alpha", overdispersed_poisson);
  t.add("random_randint", random_integers);
  t.add("sample_multinomial", categorical);
  t.add("shuffle", shuffle);
  t.add("Dropout", dropout);

  add_numpy(t, "uniform", "low high", uniform);
  add_numpy(t, "normal", "loc scale", normal);
  add_numpy(t, "gamma", "shape scale", scaled_gamma);
  add_numpy(t, "logistic", "loc scale", logistic);
  add_numpy(t, "gumbel", "loc scale", [](const Expr& location, const Expr& scale) {
    return location - scale * exponential_like(scale).apply(Log);
  });
  add_numpy(t, "exponential", "scale",
            [](const Expr& scale, const Expr&) { return scale * exponential_like(scale); });
  add_numpy(t, "rayleigh", "scale",
            [](const Expr& scale, const Expr&) { return scale * (2 * exponential_like(scale)).apply(Sqrt); });
  add_numpy(t, "weibull", "a", [](const Expr& a, const Expr&) { return power(exponential_like(a), 1 / a); });
  add_numpy(t, "pareto", "a",
            [](const Expr& a, const Expr&) { return (exponential_like(a) / a).apply(Expm1); });
  add_numpy(t, "powerd", "a", [](const Expr& a, const Expr&) { return power(uniform_like(a), 1 / a); });
  t.add("_npi_uniform_n", [](MxnetOp& op) { return drawn_as_in_numpy(op, "low high", uniform, true); });
  t.add("_npi_normal_n", [](MxnetOp& op) { return drawn_as_in_numpy(op, "loc scale", normal, true); });
  t.add("_npi_bernoulli", bernoulli);
  t.add("_npi_multinomial", multinomial_counts);
  t.add("_npi_choice", choice);
}

}  // namespace axil::mxnet
