#include "report/verification.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "axil/samples.h"
#include "base/error.h"
#include "graph/analysis.h"
#include "report/bisection.h"
#include "report/comparison.h"
#include "report/samples.h"
#include "report/tolerance.h"
#include "report/trials.h"

namespace axil::report {
namespace {

std::vector<Comparison> compare_all(const NamedValues& tensors, const std::vector<Datum>& got,
                                    const std::vector<Datum>& expected,
                                    const std::vector<double>& tolerances) {
  std::vector<Comparison> comparisons;
  comparisons.reserve(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i)
    comparisons.push_back(compare(tensors[i].name, got[i], expected[i], tolerances[i]));
  return comparisons;
}

void raise_to(std::vector<double>& tolerances, const std::vector<double>& others) {
  for (size_t i = 0; i < tolerances.size(); ++i) tolerances[i] = std::max(tolerances[i], others[i]);
}

/// Compares again, allowing for how far rounding moves the reference. Some models are chaotic, as vocoders
/// are through their phases: rounding moves them further than any useful tolerance. Such an output passes
/// only if it is within that noise, and also matches the reference when both are optimised, and so round
/// alike.
std::vector<Comparison> compare_within_noise(const Reference& reference, const Trial& trial,
                                             const std::vector<Datum>& got,
                                             const std::vector<double>& usual) {
  const ir::Graph& graph = reference.graph;
  const int threads = reference.options.threads;
  std::vector<double> tolerances = measured_tolerances(graph, trial.inputs, threads);
  raise_to(tolerances, usual);
  std::vector<Datum> optimized;
  std::vector<Comparison> found;
  for (size_t i = 0; i < got.size(); ++i) {
    const std::string& name = graph.outputs[i].name;
    found.push_back(compare(name, got[i], trial.expected[i], std::min(tolerances[i], kLargestTolerance)));
    if (found[i].agrees() || found[i].difference > tolerances[i]) continue;
    if (optimized.empty()) optimized = compute(graph, graph.outputs, trial.inputs, {threads});
    if (compare(name, got[i], optimized[i], usual[i]).agrees())
      found[i] = compare(name, got[i], trial.expected[i], tolerances[i]);
  }
  return found;
}

/// Compares the outputs of `candidate`, optimised, with those that the trial expects.
std::vector<Comparison> judge(const Reference& reference, const ir::Graph& candidate, const Trial& trial,
                              std::optional<double> tolerance) {
  const NamedValues& outputs = reference.graph.outputs;
  std::vector<Datum> got;
  try {
    got = compute(candidate, candidate.outputs, trial.inputs, {reference.options.threads});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::MemoryLimit) throw;
    std::vector<Comparison> failures;
    for (const ir::NamedValue& output : outputs)
      failures.push_back(
          {.name = output.name, .difference = HUGE_VAL, .mismatch = str("fails: {}", error.what())});
    return failures;
  }

  std::vector<double> tolerances = usual_tolerances(reference.graph);
  raise_to(tolerances, usual_tolerances(candidate));
  if (tolerance) std::ranges::fill(tolerances, *tolerance);
  std::vector<Comparison> found = compare_all(outputs, got, trial.expected, tolerances);
  if (!tolerance && first_mismatch(found) != nullptr)
    found = compare_within_noise(reference, trial, got, tolerances);
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i].agrees() || !is_void(trial.expected[i])) continue;
    found[i].difference = NAN;
    found[i].top1_agreement.reset();
    found[i].mismatch = "all NaN or infinite, so nothing could be compared";
  }
  return found;
}

bool is_worse(const Comparison& a, const Comparison& b) {
  return a.agrees() != b.agrees() ? b.agrees() : a.difference > b.difference;
}

bool is_empty(const Datum& datum) {
  return datum.is_absent() || (datum.is_tensor() ? datum.tensor().size() == 0 : datum.sequence().empty());
}

/// In a few words however many there are, since a decoder has two for each layer.
std::string name_outputs(const std::vector<std::string>& names) {
  if (names.size() == 1) return str("output {}", quote(names[0]));
  if (names.size() == 2) return str("outputs {} and {}", quote(names[0]), quote(names[1]));
  return str("outputs {}, {} and {} more", quote(names[0]), quote(names[1]), names.size() - 2);
}

/// Fills in `report`, and returns the trial to look into: the first that fails, or else the first.
Trial run_trials(const Reference& reference, const ir::Graph& candidate, Trials plan,
                 std::optional<double> tolerance, Verification& report) {
  const Trial* failed = nullptr;
  for (const Trial& trial : plan.trials) {
    const std::vector<Comparison> found = judge(reference, candidate, trial, tolerance);
    if (failed == nullptr && first_mismatch(found) != nullptr) failed = &trial;
    if (report.outputs.empty()) report.outputs = found;
    for (size_t i = 0; i < found.size(); ++i) {
      if (is_worse(found[i], report.outputs[i])) report.outputs[i] = found[i];
    }
    report.samples.push_back(failed == &trial && plan.trials.size() > 1
                                 ? trial.description + " (the first to differ)"
                                 : trial.description);
  }
  report.never_ran = std::move(plan.never_ran);
  std::vector<std::string> empty;
  std::vector<std::string> unsteady;
  for (size_t i = 0; i < report.outputs.size(); ++i) {
    if (std::ranges::all_of(plan.trials, [&](const Trial& trial) { return is_empty(trial.expected[i]); }))
      empty.push_back(report.outputs[i].name);
    if (!tolerance && report.outputs[i].tolerance > kLargestTolerance)
      unsteady.push_back(report.outputs[i].name);
  }
  if (!empty.empty())
    report.never_ran.push_back(str("what fills {}, which stayed empty", name_outputs(empty)));
  if (!unsteady.empty()) {
    report.never_ran.push_back(
        str("a close check of the optimiser on {}, which rounding alone changes", name_outputs(unsteady)));
  }
  return failed != nullptr ? *failed : plan.trials.front();
}

/// For each of `first`, its counterpart among `second`.
NamedValues paired(const NamedValues& first, const NamedValues& second, std::string_view what) {
  check(first.size() == second.size(), "one model has {} {} and the other {}", first.size(), what,
        second.size());
  NamedValues by_name;
  for (const ir::NamedValue& named : first) {
    const auto found = std::ranges::find(second, named.name, &ir::NamedValue::name);
    if (found == second.end()) return second;
    by_name.push_back(*found);
  }
  return by_name;
}

/// Adds the symbols of `declared` for which the inputs of `second` have numbers.
Bindings with_sizes_fixed_by(const ir::Graph& second, const std::vector<Value>& declared, Bindings sizes) {
  for (size_t i = 0; i < declared.size(); ++i) {
    const Dims ours = declared[i].shape.value_or(Dims());
    const Dims theirs = second[second.inputs[i].value].type.shape.value_or(Dims());
    for (size_t axis = 0; ours.size() == theirs.size() && axis < ours.size(); ++axis) {
      const std::string* symbol = ours[axis].as_symbol();
      if (symbol != nullptr && theirs[axis].is_constant() && !sizes.find(*symbol))
        sizes.set(*symbol, theirs[axis].value());
    }
  }
  return sizes;
}

/// Plain kernels if they are quick enough, and otherwise fast ones. Neither way makes a rewrite.
runtime::Options as_written(const ir::Graph& graph, const Bindings& sizes, int threads) {
  constexpr int64_t kMostPlainFlops = 1'000'000'000;
  const Dim flops = ir::count_flops(graph).substitute(sizes);
  const bool is_quick = flops.is_constant() && flops.value() <= kMostPlainFlops;
  return {.threads = threads, .optimize = !is_quick, .simplify = false};
}

std::vector<Comparison> compare_named_tensors(const Reference& first, const ir::Graph& second,
                                              const std::vector<Datum>& inputs, double tolerance) try {
  std::unordered_map<std::string_view, const ir::NamedValue*> others;
  for (const ir::NamedValue& named : second.names) others.emplace(named.name, &named);
  for (const auto* list : {&first.graph.inputs, &first.graph.outputs}) {
    for (const ir::NamedValue& named : *list) others.erase(named.name);
  }
  NamedValues ours;
  NamedValues theirs;
  for (const ir::NamedValue& named : first.graph.names) {
    const auto other = others.find(named.name);
    // Weights would all be in memory at once, and one that differs shows in what is computed from it.
    if (other == others.end() || first.graph.producer(named.value) == nullptr) continue;
    ours.push_back(named);
    theirs.push_back(*other->second);
  }
  if (ours.empty()) return {};
  return compare_all(ours, compute(second, theirs, inputs, {first.options.threads}),
                     compute(first.graph, ours, inputs, first.options), std::vector(ours.size(), tolerance));
} catch (const Error&) {
  return {};  // The second fails on these inputs, as the report on its outputs says.
}

}  // namespace

Verification verify_optimizer(const ir::Graph& graph, const std::vector<Value>& declared,
                              const VerifyOptions& options) {
  const int threads = options.threads.value_or(1);
  const Reference plain{graph, declared, {.threads = threads, .optimize = false}};
  Trials plan = find_trials(plain, nullptr, options.inputs, sizes_of(declared, options.inputs));
  Verification report;
  const Trial trial = run_trials(plain, graph, std::move(plan), options.tolerance, report);
  if (const Comparison* wrong = first_mismatch(report.outputs); wrong != nullptr && wrong->difference > 0)
    report.culprit = find_culprit(graph, trial.inputs, threads, wrong->tolerance);
  return report;
}

Verification verify_pair(const ir::Graph& first, ir::Graph second, const std::vector<Value>& declared,
                         const VerifyOptions& options) {
  second.inputs = paired(first.inputs, second.inputs, "inputs");
  second.outputs = paired(first.outputs, second.outputs, "outputs");
  const Bindings fixed = with_sizes_fixed_by(second, declared, sizes_of(declared, options.inputs));
  const int threads = options.threads.value_or(1);
  const Reference reference{first, declared,
                            as_written(first, sample_sizes(first, declared, fixed), threads)};
  Trials plan = find_trials(reference, &second, options.inputs, fixed);
  Verification report;
  const Trial trial = run_trials(reference, second, std::move(plan), options.tolerance, report);
  double loosest = 0;
  for (const Comparison& output : report.outputs) loosest = std::max(loosest, output.tolerance);
  report.tensors = compare_named_tensors(reference, second, trial.inputs, loosest);
  return report;
}

}  // namespace axil::report
