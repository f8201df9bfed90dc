#include "axil/verify.h"

#include "api/inputs.h"
#include "api/state.h"
#include "axil/samples.h"
#include "base/error.h"
#include "base/watch.h"
#include "report/comparison.h"
#include "report/samples.h"
#include "report/verification.h"

namespace axil {
namespace {

using Check = FunctionRef<Verification(const VerifyOptions&)>;

Verification run_check(const Graph& graph, VerifyOptions options, const Interrupt& interrupt, Check work) {
  graph.check_supported();
  return watched(interrupt, [&] {
    return classified(ErrorKind::Input, [&] {
      check(options.tolerance.value_or(0) >= 0, "a tolerance cannot be {}", options.tolerance.value_or(0));
      options.threads = api::thread_count(options.threads);
      options.inputs = api::arranged(graph.inputs(), options.inputs);
      return work(options);
    });
  });
}

}  // namespace

bool Verification::agree() const { return report::first_mismatch(outputs) == nullptr; }

Verification verify(const Graph& graph, const VerifyOptions& options, const Interrupt& interrupt) {
  const Graph fitted = api::fitted_to(graph, options.inputs);
  return run_check(fitted, options, interrupt, [&](const VerifyOptions& checked) {
    return report::verify_optimizer(fitted.state().named(), fitted.inputs(), checked);
  });
}

Verification verify(const Graph& graph, const Graph& other, const VerifyOptions& options,
                    const Interrupt& interrupt) {
  other.check_supported();
  const Graph first = api::fitted_to(graph, options.inputs);
  const Graph second = api::fitted_to(other, options.inputs);
  return run_check(first, options, interrupt, [&](const VerifyOptions& checked) {
    return report::verify_pair(first.state().named(), second.state().named(), first.inputs(), checked);
  });
}

Verification api::verify_outputs(const Graph& graph, const ir::Graph& other, const VerifyOptions& options) {
  return run_check(graph, options, {}, [&](const VerifyOptions& checked) {
    return report::verify_pair(graph.state().graph, other, graph.inputs(), checked);
  });
}

Inputs sample_inputs(const Graph& graph, Inputs given) {
  classified(ErrorKind::Input, [&] {
    const std::vector<Value>& declared = graph.inputs();
    const Bindings known = sizes_of(declared, api::arranged(declared, given));
    const Bindings sizes = report::sample_sizes(graph.state().graph, declared, known);
    for (const Value& input : declared) {
      if (input.optional || given.contains(input.name)) continue;
      given.emplace(input.name, report::random_input(input, sizes, static_cast<uint32_t>(given.size())));
    }
  });
  return given;
}

}  // namespace axil
