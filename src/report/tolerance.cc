#include "report/tolerance.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/analysis.h"
#include "ops/elementwise/quantize.h"
#include "report/comparison.h"
#include "simplify/rewriter.h"

namespace axil::report {
namespace {

constexpr double kFloat32Tolerance = 1e-4;
constexpr double kFloat16Tolerance = 1e-2;

double tolerance_of(DType dtype) {
  if (!is_float(dtype) || bits_of(dtype) > 16) return kFloat32Tolerance;
  return dtype == DType::Float16 ? kFloat16Tolerance : kLargestTolerance;
}

double tolerance_of(const ir::Graph& graph, const ir::Node& node) {
  double tolerance = node.op.as<ops::Quantize>() != nullptr ? kLargestTolerance : kFloat32Tolerance;
  for (const ir::Value output : node.outputs)
    tolerance = std::max(tolerance, tolerance_of(graph[output].type.dtype));
  for (const ir::Body& body : node.op->bodies()) {
    for (const double inner : usual_tolerances(*body)) tolerance = std::max(tolerance, inner);
  }
  return tolerance;
}

/// Moves each float about as far as a long sum's rounding does. Whole numbers may be counts or indices, and
/// stay.
Tensor jittered(const Tensor& tensor, uint32_t seed) {
  constexpr float kShare = 1e-6F;
  std::minstd_rand generator(seed);
  std::uniform_real_distribution<float> share(-kShare, kShare);
  Tensor copy = tensor.clone();
  for (float& value : std::span(copy.data<float>(), copy.size())) {
    if (value != std::trunc(value)) value += value * share(generator);
  }
  return copy;
}

/// Small constants stay, as they are settings such as a Resize's scales.
void jitter_weights(ir::Graph& graph, std::mt19937& seeds) {
  for (ir::ValueInfo& value : graph.values) {
    const ir::ConstantPtr weight = value.constant;
    if (!weight || weight->dtype() != DType::Float32 || weight->size() <= ir::Constant::kSmall) continue;
    value.constant = ir::Constant::computed(
        DType::Float32, weight->shape(), [weight, seed = seeds()] { return jittered(weight->load(), seed); });
  }
  simplify::rewrite_bodies(graph, [&](ir::Graph& body) { jitter_weights(body, seeds); });
}

std::vector<Datum> jittered_results(ir::Graph graph, std::vector<Datum> inputs,
                                    const runtime::Options& options, std::mt19937& seeds) {
  jitter_weights(graph, seeds);
  for (Datum& input : inputs) {
    if (input.is_tensor() && input.tensor().dtype() == DType::Float32)
      input = jittered(input.tensor(), seeds());
  }
  return compute(graph, graph.outputs, inputs, options);
}

}  // namespace

std::vector<double> usual_tolerances(const ir::Graph& graph) {
  std::vector<double> by_value(graph.values.size(), kFloat32Tolerance);
  for (const ir::Node& node : graph.nodes) {
    double tolerance = tolerance_of(graph, node);
    for (const ir::Value input : node.inputs) {
      if (input) tolerance = std::max(tolerance, by_value[input.id]);
    }
    for (const ir::Value output : node.outputs) by_value[output.id] = tolerance;
  }
  std::vector<double> tolerances;
  tolerances.reserve(graph.outputs.size());
  for (const ir::NamedValue& output : graph.outputs) tolerances.push_back(by_value[output.value.id]);
  return tolerances;
}

std::vector<double> measured_tolerances(const ir::Graph& graph, const std::vector<Datum>& inputs,
                                        int threads) {
  constexpr int kDraws = 3;
  constexpr double kMargin = 4;
  std::vector<double> tolerances = usual_tolerances(graph);
  // Plain kernels would not show how sums round. A fast one that is wrong is so in each of these runs alike.
  const runtime::Options options{.threads = threads, .simplify = false};
  const std::vector<Datum> expected = compute(graph, graph.outputs, inputs, options);
  std::mt19937 seeds;  // NOLINT(cert-msc32-c,cert-msc51-cpp): a verdict must not change from run to run
  for (int draw = 0; draw < kDraws; ++draw) {
    const std::vector<Datum> results = jittered_results(graph, inputs, options, seeds);
    for (size_t i = 0; i < results.size(); ++i) {
      const double noise = compare({}, results[i], expected[i], 0).difference;
      if (std::isfinite(noise)) tolerances[i] = std::max(kMargin * noise, tolerances[i]);
    }
  }
  return tolerances;
}

}  // namespace axil::report
